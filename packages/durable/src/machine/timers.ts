import type { AnyEventObject } from 'xstate';
import { deliver } from './internals.js';
import type { SavedTimer } from './saved.js';
import type { TreeState } from './tree-state.js';

const endOfYear9999 = 253_402_300_799_000;

/** A whole number that JSON and Postgres can hold, and that is not early. */
export const storableTime = (ms: number) => Math.min(Math.ceil(ms), endOfYear9999);

export function schedule(
  tree: TreeState,
  { from, to, id }: Pick<SavedTimer, 'from' | 'to' | 'id'>,
  event: AnyEventObject,
  delayMs: number,
): void {
  const step = tree.step!;
  // One without delay may fire in this very turn.
  const due = storableTime(delayMs > 0 ? step.readClock() + delayMs : step.now);
  const timer: SavedTimer = { due, from, to, id };
  if (event.type !== id || !id.startsWith('xstate.after.')) {
    timer.event = tree.keep(event, 'a delayed event');
  }
  loosen(tree, timer);
  tree.timers.splice(tree.timers.findLastIndex((other) => other.due <= due) + 1, 0, timer);
}

/** Cancels one timer of a node, or all of them. */
export function cancel(tree: TreeState, from: number, id?: string): void {
  tree.timers = tree.timers.filter(
    (timer) => timer.from !== from || timer.loose || (id !== undefined && timer.id !== id),
  );
}

export function fireFirstTimer(tree: TreeState): void {
  const timer = tree.timers.shift()!;
  loosen(tree, timer);
  const target = tree.running(timer.to);
  if (!target) return;
  const event = timer.event ? tree.decode(timer.event) : { type: timer.id };
  deliver(target.actor, event as AnyEventObject);
}

/** XState keeps one handle per id, and drops it whenever a timer with that id is set or fires. */
function loosen(tree: TreeState, { from, id }: SavedTimer): void {
  if (id === undefined) return;
  for (const timer of tree.timers) if (timer.from === from && timer.id === id) timer.loose = true;
}
