import { checkOptionNames, receiptId, ServerConnError, telemetry, waitOptions } from '#base';
import { entryFor, shardOf, storableTime, withTrace, type EntryKind, type Reply } from '#durable';
import { appendIn, cancelDelayed, checkTransaction, isFirstCreate } from '#store';
import type { EventObject } from 'xstate';
import type { Snapshot, Target } from './target.js';
import type { Abortable, SendOptions, WaitOptions } from './types.js';

const sendOptions = ['id', 'delayMs', 'transaction', 'signal'];
const createOptions = ['transaction', 'timeoutMs', 'signal'];
/** No `transaction`: the step that it waits for could not begin before that had committed. */
const applyOptions = ['id', 'timeoutMs', 'signal'];

function idOf(id: string | undefined): string | null {
  if (id === undefined) return null;
  if (typeof id === 'string' && id !== '') return receiptId(id);
  throw new ServerConnError('INVALID_ARGUMENT', 'An id must be a string that is not empty.');
}

export async function create(
  target: Target,
  input: object = {},
  options?: SendOptions & WaitOptions,
) {
  const { type, store } = target.context;
  checkOptionNames('create', options, createOptions);
  const body = type.saveInput(target.address.key, input);
  const transaction = options?.transaction;
  if (transaction === undefined)
    return { created: (await ask(target, 'create', body, null, options)).created! };
  return target.wait(options, async () => {
    await store.opened;
    await checkTransaction(store.sql, transaction);
    const created = await isFirstCreate(
      store.sql,
      transaction,
      target.address,
      type.settings.autoCreate,
    );
    const entry = withTrace(
      entryFor(target.address, 'create', body),
      telemetry()?.activeTraceparent(),
    );
    if (created) await appendIn(store.sql, transaction, 'appended', entry);
    return { created };
  });
}

export async function send(
  target: Target,
  event: EventObject,
  options?: SendOptions & { delayMs?: number | undefined },
): Promise<void> {
  const { type, host, store, inbox } = target.context;
  checkOptionNames('send', options, sendOptions);
  const body = type.saveEvent(event);
  const id = idOf(options?.id);
  const { delayMs, transaction } = options ?? {};
  inbox.admit(target.address);
  if (transaction !== undefined) inbox.added(1);
  const sending = telemetry()?.sendToActor('send', target.address);
  const stored = target.wait(options, () => {
    if (delayMs !== undefined) {
      const row = {
        ...target.address,
        shard: shardOf(target.address.key),
        id,
        body,
        dueAt: after(target, delayMs),
      };
      if (transaction === undefined) return store.writer.commit({ delayed: [row] });
      return store.opened.then(() => appendIn(store.sql, transaction, 'delayed', row));
    }
    const entry = withTrace(entryFor(target.address, 'event', body, { id }), sending?.traceparent);
    if (transaction === undefined) return host.submit(entry);
    return store.opened.then(() => appendIn(store.sql, transaction, 'appended', entry));
  });
  sending?.endWith(stored);
  await stored;
}

export async function apply(
  target: Target,
  event: EventObject,
  options?: Pick<SendOptions, 'id'> & WaitOptions,
): Promise<Snapshot> {
  const { type } = target.context;
  checkOptionNames('apply', options, applyOptions);
  const { saved } = await ask(target, 'event', type.saveEvent(event), idOf(options?.id), options);
  if (saved) return target.view(saved);
  throw new ServerConnError(
    'NOT_FOUND',
    `${target.name} took this id before, and no longer exists.`,
    { outcome: 'failed' },
  );
}

export async function cancel(target: Target, id: string, options?: Abortable): Promise<boolean> {
  const { store, type } = target.context;
  checkOptionNames('cancel', options, waitOptions);
  const stored = idOf(id ?? '')!;
  return target.wait(options, async () => {
    // A delayed send that is still on its way to the database must get there first.
    await store.writer.commit({});
    return store.query((sql) => cancelDelayed(sql, type.name, target.address.key, stored));
  });
}

/** Submits an entry and waits for its result, from whichever process hosts the actor. */
async function ask(
  target: Target,
  kind: EntryKind,
  body: string,
  id: string | null,
  options: WaitOptions | undefined,
): Promise<Reply> {
  const { host, inbox } = target.context;
  inbox.admit(target.address);
  const { ticket, result } = host.subscriptions.issueTicket();
  const sending = telemetry()?.sendToActor(kind === 'create' ? kind : 'apply', target.address);
  const entry = withTrace(
    entryFor(target.address, kind, body, { id, ticket }),
    sending?.traceparent,
  );
  try {
    const outcome = await target.wait(options, () => host.submit(entry).then(() => result));
    if (outcome.failure) throw outcome.failure.error;
    return outcome;
  } catch (error) {
    sending?.fail(error);
    throw error;
  } finally {
    sending?.end();
    host.subscriptions.settle({ ticket });
  }
}

function after(target: Target, delayMs: number): number {
  if (typeof delayMs === 'number' && delayMs >= 0)
    return storableTime(target.context.store.clock.now() + delayMs);
  throw new ServerConnError('INVALID_ARGUMENT', 'delayMs must be a number, zero or more.');
}
