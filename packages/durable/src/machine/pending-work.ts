import type { SavedAction, SavedDelivery } from './saved.js';
import { shareContext, sizeOf } from './shared-contexts.js';

const maxCount = 1000;
/** Every commit of the actor writes this much again. */
const maxStoredChars = 256 * 1024;
/** In memory, each action has the whole of its context. */
const maxHeldChars = 32 * 1024 * 1024;

/** The actions, and the events for callbacks, that a tree has recorded and that have not yet run. */
export class PendingWork {
  readonly actions: SavedAction[] = [];
  readonly deliveries: SavedDelivery[] = [];
  // The newest of each is left out, so that one alone never holds up its actor, whatever its size.
  #storedChars = 0;
  #heldChars = 0;

  constructor(actions: readonly SavedAction[] = [], deliveries: readonly SavedDelivery[] = []) {
    for (const action of actions) this.addAction(action);
    for (const delivery of deliveries) this.addDelivery(delivery);
  }

  get count(): number {
    return this.actions.length + this.deliveries.length;
  }

  /** The actor should take no more events until some of these have run. */
  get full(): boolean {
    return (
      this.count >= maxCount ||
      this.#storedChars >= maxStoredChars ||
      this.#heldChars >= maxHeldChars
    );
  }

  addAction(action: SavedAction): void {
    const last = this.actions.at(-1);
    this.actions.push(action);
    if (!last) return;
    // Equal contexts become one string.
    if (last.context === action.context) action.context = last.context;
    else this.#heldChars += last.context.length;
    const context = sizeOf(shareContext(last, action.context));
    this.#storedChars += context + last.event.length + (last.params?.length ?? 0);
  }

  addDelivery(delivery: SavedDelivery): void {
    this.#storedChars += this.deliveries.at(-1)?.event.length ?? 0;
    this.deliveries.push(delivery);
  }

  without(numbers: readonly number[]): PendingWork {
    const done = new Set(numbers);
    const isPending = ({ n }: { n: number }) => !done.has(n);
    return new PendingWork(this.actions.filter(isPending), this.deliveries.filter(isPending));
  }
}
