import { actorKeys, handledKey } from '../application.js';
import { below, chance, oneOf, someOf } from '../random.js';

/**
 * A simulated process hears nothing until all the work in its memory is done, though a real one does
 * between slices. Effects pile up there, so theirs must add up to less than a lease.
 */
const longestEffectMs = 20;

/** Many events at once, whose code is slow. At its slowest, they add up to more than a lease. */
export function backlog({ world, players, costMs = oneOf([4, 14, 40, 400]) }) {
  const places = someOf(['step', 'action', 'sink', 'handler']);
  const keys = [...someOf(actorKeys), ...(places.includes('handler') ? [handledKey] : [])];
  const slow = new Set();
  world.note(`a backlog for ${keys.join()} takes ${costMs} ms in each ${places.join()}`);
  const slot = oneOf(world.awake('client', 'web'));
  for (let left = slot ? 30 + below(20) : 0; left > 0; left--) {
    const key = oneOf(keys);
    const napMs = key !== handledKey && chance(0.05) ? below(5000) : undefined;
    slow.add(players.sendFrom(slot, { key, napMs }).n);
  }
  return {
    meet(place, { n }, process) {
      if (!slow.has(n) || !places.includes(place)) return;
      const isStep = place === 'step' || place === 'sink';
      process.compute(isStep ? costMs : Math.min(costMs, longestEffectMs));
    },
  };
}
