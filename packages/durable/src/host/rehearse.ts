import type { StoredActor } from '#store';
import type { Links } from '../codec/codec.js';
import type { Step } from '../tree/contract.js';
import { readTree } from '../tree/saved.js';
import type { ActorType } from './actor-type.js';

const nothing = () => {};
const noLinks: Links = { reduce: () => undefined, revive: nothing };

/**
 * Takes a stored actor as far as a host would on loading it, and throws what would hold it there.
 * What its first step sends is dropped, and its effects are never taken.
 */
export function rehearse(type: ActorType, stored: StoredActor): void {
  const { codec, services, store } = type.environment;
  const { key, snapshot, machineVersion, previous } = stored;
  const tree = type.definition.restore(snapshot, machineVersion, { submit: nothing }, previous);
  if (tree.changedByRestore) {
    const step: Step = {
      address: { actor: type.name, key },
      now: Math.floor(store.clock.now()),
      readClock: () => step.now,
      runsEffects: false,
      services,
      post: nothing,
      tell: nothing,
      answer: nothing,
      emit: nothing,
    };
    tree.step({ kind: 'recover' }, step);
  }

  // A host decodes these only when their time comes, and would miss a codec then.
  const { timers, actions, deliveries } = readTree(
    tree.changedByRestore ? type.saveTree(tree) : snapshot,
  );
  const texts = [
    ...[...timers, ...deliveries].map(({ event }) => event),
    ...actions.flatMap(({ context, event, params }) => [context, event, params]),
  ];
  for (const text of new Set(texts)) if (text) codec.decode(text, noLinks);
}
