import { checkName, quote } from '#base';
import type { ActorAddress } from '#durable';
import { inspection } from '#store';
import { mostCounted } from '../text/format.js';
import { notFound, type Context } from './context.js';
import { machineOf } from './machines.js';

export interface Address {
  type: string;
  key: string;
}

export const nameOf = ({ type, key }: Address) => `${quote(type)} ${quote(key)}`;

/** An actor counts as there once it is held, or has an event waiting. */
export async function findActor(context: Context, { type, key }: Address) {
  checkName('key', key);
  const address: ActorAddress = { actor: type, key };
  const [machine, row, inbox, delayed] = await Promise.all([
    machineOf(context, type),
    inspection.inspectActor(context.sql, address),
    inspection.readWaiting(context.sql, address, mostCounted),
    inspection.readDelayed(context.sql, address),
  ]);
  const exists =
    (row !== undefined && (row.status !== 'absent' || row.hold !== null)) ||
    inbox.entries.some(({ kind }) => kind === 'event' || kind === 'create') ||
    delayed.length > 0;
  const skippable = !!row?.fault && row.fault.kind !== 'snapshot';
  return { address, machine, row, inbox, delayed, exists, skippable };
}

export const lettersFor = ({ sql }: Context, { type, key }: Address) =>
  inspection.readLettersFor(sql, { actor: type, key });

export const letterNote = ({ id, reason }: { id: string; reason: string }) =>
  `An event for it is the dead letter ${id} (${reason}).`;

export async function requireActor(context: Context, address: Address) {
  const found = await findActor(context, address);
  if (found.exists) return found;
  const [letter] = await lettersFor(context, address);
  const hint = letter ? letterNote(letter) : 'Check its key.';
  throw notFound(`There is no actor ${nameOf(address)}. ${hint}`);
}
