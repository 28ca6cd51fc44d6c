import type { Links } from '../codec/codec.js';
import { isMisfit } from '../machine/refusals.js';
import { readTree } from '../machine/saved.js';
import type { ActorRow } from '../records.js';
import { noRow, restoreTree } from './actor-state.js';
import type { ActorType } from './actor-type.js';
import { Turn } from './turn.js';

// Trials on a copy of an actor, for deploys. Their results are never committed, so nothing happens.

const nothing = () => {};
const never = () => false;
const noLinks: Links = { reduce: () => undefined, revive: nothing };

type Stored = Pick<ActorRow, 'machineVersion' | 'previous'> & { key: string; snapshot: string };

function copyOf(type: ActorType, { key, ...stored }: Stored, now: number) {
  const [row, port] = [{ ...noRow(), ...stored }, { submit: nothing }];
  const tree = restoreTree(type, row, port)!;
  const address = { actor: type.name, key };
  const actor = {
    type,
    address,
    row,
    tree,
    port,
    runsEffects: false,
    isAccountedFor: never,
    hasLeft: never,
  };
  return { tree, turn: new Turn(actor, tree, () => now) };
}

/** Whether a visit would change the actor. A migration of the context alone is left for its next step. */
export function visitWouldChange(
  type: ActorType,
  key: string,
  row: ActorRow,
  now: number,
): boolean {
  if (row.snapshot === null) return false;
  try {
    const { tree, turn } = copyOf(type, { ...row, key, snapshot: row.snapshot }, now);
    const before = tree.save();
    tree.step({ kind: 'visit' }, turn);
    return JSON.stringify(tree.value) !== row.state || tree.save() !== before;
  } catch {
    // The real turn fails in the same way, and shows that. A finished actor needs no turn.
    return row.status === 'active';
  }
}

/** Takes a stored actor as far as a host would on loading it, and throws what would hold it there. */
export function rehearse(type: ActorType, stored: Stored, now: number): void {
  const { codec } = type.application;
  const { snapshot } = stored;
  const { tree, turn } = copyOf(type, stored, now);
  if (tree.changedByRestore) tree.step({ kind: 'recover' }, turn);

  // A host decodes timers' events and pending actions only when they are due. Find a missing codec now.
  const { timers, actions, deliveries } = readTree(
    tree.changedByRestore ? type.saveTree(tree) : snapshot,
  );
  const texts = [
    ...[...timers, ...deliveries].map(({ event }) => event),
    ...actions.flatMap(({ context, event, params }) => [context, event, params]),
  ];
  for (const text of new Set(texts)) if (text) codec.decode(text, noLinks);

  // A guarded `always` that a deploy has added is taken by the visit, and may replace an invoke.
  try {
    tree.step({ kind: 'visit' }, turn);
  } catch (error) {
    // Other errors do not count, because the deploy may never visit this actor.
    if (isMisfit(error)) throw error;
  }
}
