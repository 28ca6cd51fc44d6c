import type { Clock } from './clock.js';

/** A turn that begins at the end of a slice may take as long again, so the event loop waits for two. */
export const sliceMs = 15;

/**
 * Shares the event loop with the application and with our own heartbeat. Work that runs users' code
 * goes through here. Once such work has used up a slice of time, the rest waits for the next round
 * of the loop.
 */
export class TimeSlices {
  #beganAt: number | undefined;
  #lengthyFirst = false;
  #inside = false;
  readonly #waiting: (() => void)[] = [];
  /** Work that has filled a slice before. It gives way, so that a backlog does not hold up the rest. */
  readonly #lengthy: (() => void)[] = [];

  constructor(private readonly clock: Clock) {}

  /** Runs the work at once if it can. Work of the same sort keeps its order, and what it sets off has had its wait. */
  run<T>(work: () => T, lengthy = false): T | Promise<T> {
    const isNext = this.#inside || this.#waiting.length + this.#lengthy.length === 0;
    if (isNext && !this.#isSpent()) return this.#enter(work);
    const queue = lengthy ? this.#lengthy : this.#waiting;
    return new Promise<void>((resolve) => queue.push(resolve)).then(() => this.#enter(work));
  }

  #enter<T>(work: () => T): T {
    const wasInside = this.#inside;
    this.#inside = true;
    try {
      return work();
    } finally {
      this.#inside = wasInside;
    }
  }

  /** Begins a slice if none is under way. */
  #isSpent(): boolean {
    // A clock that is set back must end the slice too.
    if (this.#beganAt !== undefined) return Math.abs(this.clock.now() - this.#beganAt) >= sliceMs;
    this.#beganAt = this.clock.now();
    // An immediate follows an I/O callback with no look at timers or sockets in between. So after
    // a slice that was used up, only a second immediate is sure to have let them run.
    setImmediate(() => (this.#isSpent() ? setImmediate(this.#next) : this.#next()));
    return false;
  }

  readonly #next = () => void this.#nextSlice();

  async #nextSlice(): Promise<void> {
    this.#beganAt = undefined;
    // The two sorts take turns at going first, so that neither starves the other.
    this.#lengthyFirst = !this.#lengthyFirst;
    const [first, second] = this.#lengthyFirst
      ? [this.#lengthy, this.#waiting]
      : [this.#waiting, this.#lengthy];
    while (first.length + second.length > 0 && !this.#isSpent()) {
      const queue = first.length > 0 ? first : second;
      queue[0]!();
      // The work runs in the promise callback that is queued before this one. It keeps its place
      // until then, or newer work would find nothing waiting, and go first.
      await Promise.resolve();
      queue.shift();
    }
  }
}
