import {
  clampTime,
  entryFor,
  withTrace,
  type ActorAddress,
  type ActorType,
  type EntryKind,
  type Host,
  type Result,
  type SavedSnapshot,
  type Watcher,
} from '#durable';
import {
  callListener,
  checkName,
  checkOptionNames,
  deferred,
  ServerConnError,
  telemetry,
} from '#protocol';
import {
  appendIn,
  cancelDelayed,
  deleteActor,
  isFirstCreate,
  pauseActor,
  readHistory,
  receiptId,
  resumeActor,
  shardOf,
  topics,
  type Sql,
  type Store,
} from '#store';
import type { AnyStateMachine, EventObject, StateValue, Subscription } from 'xstate';
import type { InboxGauge } from '../mail/inbox-gauge.js';
import { bounded } from '../waiting.js';
import type {
  Abortable,
  ActorHandle,
  Committed,
  HistoryEntry,
  SendOptions,
  WaitOptions,
} from './types.js';

type Snapshot = Committed<AnyStateMachine>;

export interface HandleContext {
  type: ActorType;
  host: Host;
  store: Store;
  inbox: InboxGauge;
}

const sendOptions = ['id', 'delayMs', 'transaction', 'signal'];
const createOptions = ['transaction', 'timeoutMs', 'signal'];
/** No `transaction`: the step that it waits for could not begin before that had committed. */
const applyOptions = ['id', 'timeoutMs', 'signal'];

function idOf(id: string | undefined): string | null {
  if (id === undefined) return null;
  if (typeof id === 'string' && id !== '') return receiptId(id);
  throw new ServerConnError('INVALID_ARGUMENT', 'An id must be a string that is not empty.');
}

function checkFunction(given: unknown, form: string): void {
  if (typeof given !== 'function')
    throw new ServerConnError('INVALID_ARGUMENT', `Expected a function, as in ${form}.`);
}

export class Handle implements ActorHandle<AnyStateMachine> {
  readonly #context: HandleContext;
  readonly #address: ActorAddress;

  constructor(
    context: HandleContext,
    readonly key: string,
  ) {
    checkName('key', key);
    this.#context = context;
    this.#address = { actor: context.type.name, key };
  }

  async create(input: object = {}, options?: SendOptions & WaitOptions) {
    const { type, store } = this.#context;
    checkOptionNames('create', options, createOptions);
    if (typeof input !== 'object') {
      const message = 'The input of create must be an object. The key goes in get(key).';
      throw new ServerConnError('INVALID_ARGUMENT', message);
    }
    const body = type.saveInput(input);
    const transaction = options?.transaction;
    if (!transaction) return { created: (await this.#ask('create', body, null, options)).created! };
    return this.#wait(options, async () => {
      await store.opened;
      const created = await isFirstCreate(
        store.sql,
        transaction,
        this.#address,
        type.settings.autoCreate,
      );
      const entry = withTrace(
        entryFor(this.#address, 'create', body),
        telemetry()?.activeTraceparent(),
      );
      if (created) await appendIn(store.sql, transaction, 'appended', entry);
      return { created };
    });
  }

  async send(
    event: EventObject,
    options?: SendOptions & { delayMs?: number | undefined },
  ): Promise<void> {
    const { type, host, store, inbox } = this.#context;
    checkOptionNames('send', options, sendOptions);
    const body = type.saveEvent(event);
    const id = idOf(options?.id);
    const { delayMs, transaction } = options ?? {};
    inbox.admit();
    if (transaction) inbox.added(1);
    const sending = telemetry()?.sendToActor('send', this.#address);
    const stored = this.#wait(options, () => {
      if (delayMs !== undefined) {
        const row = {
          ...this.#address,
          shard: shardOf(this.key),
          id,
          body,
          dueAt: this.#after(delayMs),
        };
        if (!transaction) return store.writer.commit({ delayed: [row] });
        return store.opened.then(() => appendIn(store.sql, transaction, 'delayed', row));
      }
      const entry = withTrace(entryFor(this.#address, 'event', body, { id }), sending?.traceparent);
      if (!transaction) return host.submit(entry);
      return store.opened.then(() => appendIn(store.sql, transaction, 'appended', entry));
    });
    sending?.endWith(stored);
    await stored;
  }

  async apply(
    event: EventObject,
    options?: Pick<SendOptions, 'id'> & WaitOptions,
  ): Promise<Snapshot> {
    const { type } = this.#context;
    checkOptionNames('apply', options, applyOptions);
    const { saved } = await this.#ask('event', type.saveEvent(event), idOf(options?.id), options);
    if (saved) return this.#view(saved);
    throw new ServerConnError(
      'NOT_FOUND',
      `${type.describe(this.key)} took this id before, and no longer exists.`,
      { outcome: 'failed' },
    );
  }

  async cancel(id: string, options?: Abortable): Promise<boolean> {
    const { store, type } = this.#context;
    const stored = idOf(id ?? '')!;
    return this.#wait(options, async () => {
      // A delayed send that is still on its way to the database must get there first.
      await store.writer.commit({});
      return store.query((sql) => cancelDelayed(sql, type.name, this.key, stored));
    });
  }

  async getSnapshot(options?: Abortable): Promise<Snapshot | undefined> {
    const { row } = await this.#wait(options, () => this.#context.store.readActor(this.#address));
    return row?.snapshot
      ? this.#view({ snapshot: row.snapshot, machineVersion: row.machineVersion })
      : undefined;
  }

  async waitFor(
    predicate: (snapshot: Snapshot) => boolean,
    options?: WaitOptions,
  ): Promise<Snapshot> {
    checkFunction(predicate, "waitFor((snapshot) => snapshot.matches('paid'))");
    checkOptionNames('waitFor', options, ['timeoutMs', 'signal']);
    const { store, type } = this.#context;
    const { promise, resolve, reject } = deferred<Snapshot>();
    const finished = (state: unknown) => {
      const message = `${type.describe(this.key)} finished in state ${String(state)}, which is not what was waited for.`;
      reject(new ServerConnError('ACTOR_FINISHED', message, { outcome: 'failed' }));
    };
    const consider = (saved: SavedSnapshot) => {
      const snapshot = this.#view(saved);
      if (predicate(snapshot)) resolve(snapshot);
      else if (snapshot.status !== 'active') finished(JSON.stringify(snapshot.value));
    };
    // Updates wait for the first read, which may show an end that came after one of them.
    let early: SavedSnapshot[] | undefined = [];
    const begin = async () => {
      const { row } = await store.readActor(this.#address);
      for (const saved of early!.splice(0)) consider(saved);
      early = undefined;
      if (row?.snapshot) consider({ snapshot: row.snapshot, machineVersion: row.machineVersion });
      if (row?.status === 'retired') finished(row.state);
    };
    const watching = this.#watch({
      update(update) {
        if ('saved' in update)
          callListener(() => (early ? early.push(update.saved) : consider(update.saved)), reject);
      },
      end: reject,
    });
    try {
      return await this.#wait(options, () => {
        begin().catch(reject);
        return promise;
      });
    } finally {
      watching.unsubscribe();
    }
  }

  subscribe(listener: (snapshot: Snapshot) => void): Subscription {
    checkFunction(listener, 'subscribe((snapshot) => {})');
    return this.#watch({
      update: (update) => 'saved' in update && listener(this.#view(update.saved)),
    });
  }

  on(type: string, listener: (event: never) => void): Subscription {
    checkFunction(listener, "on('paid', (event) => {})");
    return this.#watch({
      update: (update) =>
        'emitted' in update &&
        (type === '*' || type === update.emitted.type) &&
        listener(update.emitted as never),
    });
  }

  async history(options?: Abortable): Promise<HistoryEntry[]> {
    const { store, type } = this.#context;
    const rows = await this.#wait(options, () =>
      store.query((sql) => readHistory(sql, type.name, this.key)),
    );
    return rows.map(({ at, state, accepted, event, ...row }) => ({
      at: new Date(at),
      type: row.type,
      value: JSON.parse(state) as StateValue,
      accepted,
      ...(event !== null && { event: type.definition.loadEvent(event) }),
    }));
  }

  pause(options?: Abortable): Promise<void> {
    return this.#control(options, (sql, now) => pauseActor(sql, this.#address, now));
  }

  resume(options?: Abortable & { skip?: boolean }): Promise<void> {
    return this.#control(options, (sql) =>
      resumeActor(sql, this.#address, { skip: options?.skip }),
    );
  }

  delete(options?: Abortable): Promise<void> {
    return this.#control(options, (sql, now) => deleteActor(sql, this.#address, now));
  }

  async #control(
    options: Abortable | undefined,
    change: (sql: Sql, now: number) => Promise<unknown>,
  ): Promise<void> {
    const { host, store, type } = this.#context;
    await this.#wait(options, async () => {
      await host.flush(this.#address);
      await store.query((sql) => change(sql, Math.floor(store.clock.now())));
      store.hints.announce(topics.control(type.name), this.key);
      await host.flush(this.#address);
    });
  }

  /** Submits an entry and waits for its result, from whichever process hosts the actor. */
  async #ask(
    kind: EntryKind,
    body: string,
    id: string | null,
    options: WaitOptions | undefined,
  ): Promise<Result> {
    const { host, inbox } = this.#context;
    inbox.admit();
    const { ticket, result } = host.feed.issueTicket();
    const sending = telemetry()?.sendToActor(kind === 'create' ? kind : 'apply', this.#address);
    const entry = withTrace(
      entryFor(this.#address, kind, body, { id, ticket }),
      sending?.traceparent,
    );
    try {
      const outcome = await this.#wait(options, () => host.submit(entry).then(() => result));
      if (outcome.failure) throw outcome.failure.error;
      return outcome;
    } catch (error) {
      sending?.fail(error);
      throw error;
    } finally {
      sending?.end();
      host.feed.settle({ ticket });
    }
  }

  #wait<T>(options: WaitOptions | undefined, work: () => Promise<T>): Promise<T> {
    const { store, type } = this.#context;
    store.assertUsable();
    return bounded(
      store.clock,
      options,
      options?.timeoutMs === undefined ? '' : `The wait on ${type.describe(this.key)}`,
      work,
    );
  }

  #watch(watcher: Watcher): Subscription {
    return { unsubscribe: this.#context.host.feed.watch(this.#address, watcher) };
  }

  #view({ snapshot, machineVersion }: SavedSnapshot): Snapshot {
    return this.#context.type.definition.view(snapshot, machineVersion) as Snapshot;
  }

  #after(delayMs: number): number {
    if (typeof delayMs === 'number' && delayMs >= 0)
      return clampTime(this.#context.store.clock.now() + delayMs);
    throw new ServerConnError('INVALID_ARGUMENT', 'delayMs must be a number, zero or more.');
  }
}
