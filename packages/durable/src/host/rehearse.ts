import type { StoredActor } from '#store';
import type { Links } from '../codec/codec.js';
import type { Step } from '../tree/contract.js';
import { isMisfit } from '../tree/refusals.js';
import { readTree } from '../tree/saved.js';
import type { ActorType } from './actor-type.js';

const nothing = () => {};
const noLinks: Links = { reduce: () => undefined, revive: nothing };

/** For trying a step on a copy of an actor. What it sends is dropped. */
export function stepWithoutEffects({ name, environment }: ActorType, key: string): Step {
  const now = Math.floor(environment.store.clock.now());
  return {
    address: { actor: name, key },
    now,
    readClock: () => now,
    runsEffects: false,
    services: environment.services,
    post: nothing,
    tell: nothing,
    answer: nothing,
    emit: nothing,
  };
}

/**
 * Takes a stored actor as far as a host would on loading it, and throws what would hold it there.
 * What its first step sends is dropped, and its effects are never taken.
 */
export function rehearse(type: ActorType, stored: StoredActor): void {
  const { codec } = type.environment;
  const { key, snapshot, machineVersion, previous } = stored;
  const tree = type.definition.restore(snapshot, machineVersion, { submit: nothing }, previous);
  if (tree.changedByRestore) tree.step({ kind: 'recover' }, stepWithoutEffects(type, key));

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
    tree.step({ kind: 'visit' }, stepWithoutEffects(type, key));
  } catch (error) {
    // Other errors do not count, because the deploy may never visit this actor.
    if (isMisfit(error)) throw error;
  }
}
