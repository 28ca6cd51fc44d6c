import { ServerConnError, type Clock } from '#base';

interface Timer {
  dueAt: number;
  callback: () => void;
}

/** Time that moves only when it is told to. A timer of under a millisecond needs no telling. */
export class VirtualClock implements Clock {
  #now: number;
  /** Times are whole milliseconds, so what an advance has beyond them is kept for the next. */
  #fractionMs = 0;
  /** By due time, and then by age. */
  readonly #timers: Timer[] = [];

  constructor(now = Date.now()) {
    this.#now = Math.floor(now);
  }

  get nextDueAt(): number {
    return this.#timers[0]?.dueAt ?? Infinity;
  }

  now(): number {
    return this.#now;
  }

  /** The time that `advance(ms)` is to reach. */
  after(ms: number): number {
    if (!Number.isFinite(ms) || ms < 0)
      throw new ServerConnError('INVALID_ARGUMENT', 'advance takes milliseconds, zero or more.');
    const exactMs = this.#fractionMs + ms;
    this.#fractionMs = exactMs % 1;
    return this.#now + Math.floor(exactMs);
  }

  setTimeout(callback: () => void, delayMs: number): unknown {
    const timer = { dueAt: this.#now + Math.max(0, Math.floor(delayMs)), callback };
    this.#timers.splice(
      this.#timers.findLastIndex(({ dueAt }) => dueAt <= timer.dueAt) + 1,
      0,
      timer,
    );
    if (timer.dueAt === this.#now) setImmediate(() => this.moveTo(this.#now));
    return timer;
  }

  clearTimeout(timer: unknown): void {
    const index = this.#timers.indexOf(timer as Timer);
    if (index >= 0) this.#timers.splice(index, 1);
  }

  /** Sets the time, and fires the timers that were due by then. */
  moveTo(time: number): void {
    this.#now = time;
    for (const timer of this.#timers.filter(({ dueAt }) => dueAt <= time)) {
      if (!this.#timers.includes(timer)) continue;
      this.clearTimeout(timer);
      timer.callback();
    }
  }
}
