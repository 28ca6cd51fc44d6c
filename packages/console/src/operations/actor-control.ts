import { checkName, quote, receiptId, ServerConnError, systemClock } from '#base';
import { checkEvent, Codec, describeWork, entryFor } from '#durable';
import { append, deleteActor, pauseActor, resumeActor } from '#store';
import { statesOf, takes } from '../text/statechart.js';
import { notFound, type Context } from './context.js';
import { findActor, nameOf, requireActor, type Address } from './find-actor.js';
import { liveProcesses } from './overview.js';

/** A runtime's default limit. */
export const maxEventBytes = 4 * 1024 * 1024;

const failedPrecondition = (message: string) => new ServerConnError('FAILED_PRECONDITION', message);

async function hostWarning(context: Context, type: string): Promise<string> {
  const { serving } = await liveProcesses(context);
  return serving(type) > 0 ? '' : ` Nothing will happen until a process hosts ${quote(type)}.`;
}

/** A suspended actor can be paused too, which stops it from being tried again. */
export async function pause(context: Context, target: Address) {
  const { address, row } = await requireActor(context, target);
  if (row?.hold === 'paused') return { message: `${nameOf(target)} is already paused.` };
  await pauseActor(context.sql, address, systemClock.now());
  return { message: `Paused ${nameOf(target)}. Its events wait until it is resumed.` };
}

export async function resume(context: Context, target: Address & { skip?: boolean | undefined }) {
  const { address, row, skippable } = await requireActor(context, target);
  const { skip = false } = target;
  if (skip && !skippable) {
    const why = row?.error
      ? 'is stopped by its snapshot, which cannot be skipped'
      : 'is failing at nothing';
    throw new ServerConnError(
      'NOTHING_TO_SKIP',
      `${nameOf(target)} ${why}. Resume it without skipping.`,
    );
  }
  const unhosted = await hostWarning(context, target.type);
  if (!(await resumeActor(context.sql, address, { skip })))
    return { message: `${nameOf(target)} is neither paused nor suspended.` };
  const { fault } = row ?? {};
  const skipped =
    fault?.kind === 'event'
      ? ' The skipped event is a dead letter.'
      : ` It goes on without ${fault && describeWork(fault)}.`;
  return { message: `Resumed ${nameOf(target)}.${skip ? skipped : ''}${unhosted}` };
}

export async function remove(context: Context, target: Address) {
  const { address } = await requireActor(context, target);
  await deleteActor(context.sql, address, systemClock.now());
  return { message: `Deleted ${nameOf(target)}.` };
}

export interface Sending extends Address {
  event: unknown;
  /** A repeated id is dropped. */
  id?: string | undefined;
  /** Without it, a mistyped key is an error and not a new actor. */
  create?: boolean | undefined;
}

export async function send(context: Context, { event, id, create, ...target }: Sending) {
  checkEvent(event);
  if (id !== undefined) checkName('id', id);
  const body = new Codec().encode(event, 'the event');
  if (Buffer.byteLength(body) > maxEventBytes)
    throw new ServerConnError(
      'TOO_LARGE',
      `The event is over the limit of ${maxEventBytes} bytes.`,
    );

  const { address, machine, exists, row } = await findActor(context, target);
  if (!exists && !create)
    throw notFound(`There is no actor ${nameOf(target)}. Check its key, or pass --create.`);
  if (row?.status === 'done' || row?.status === 'retired')
    throw failedPrecondition(`${nameOf(target)} has finished, and takes no more events.`);
  const transitions = statesOf(machine.structure).flatMap((state) => state.transitions);
  if (!transitions.some((transition) => takes(transition, event.type)))
    throw failedPrecondition(
      `No state of ${quote(target.type)} takes ${quote(event.type)}. Check its spelling.`,
    );

  // Asked first, so that no failure is reported for an event that was stored.
  const unhosted = await hostWarning(context, target.type);
  const { sql } = context;
  const entry = entryFor(address, 'event', body, { id: id === undefined ? null : receiptId(id) });
  await append(sql, 'appended', entry);
  const held = row?.hold ? ` It waits while the actor is ${row.hold}.` : '';
  return { message: `Stored ${quote(event.type)} for ${nameOf(target)}.${held}${unhosted}` };
}
