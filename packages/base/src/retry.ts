import type { Clock } from './clock.js';
import { sleep } from './deadline.js';
import { stoppedError } from './errors.js';

export interface Backoff {
  retryBaseMs: number;
  retryMaxMs: number;
}

export interface Retry extends Backoff {
  /** Tries in all, the first included. */
  attempts: number;
}

export const defaultBackoff: Backoff = { retryBaseMs: 200, retryMaxMs: 30_000 };

/** The wait after failed attempt number `attempt`, from 1: doubling, capped, and jittered. */
export function backoffMs(attempt: number, { retryBaseMs, retryMaxMs }: Backoff): number {
  const longest = Math.min(retryBaseMs * 2 ** (attempt - 1), retryMaxMs);
  return Math.floor(longest * (0.5 + Math.random() / 2));
}

export interface Retrying {
  clock: Clock;
  backoff: Backoff;
  /** Ends the tries, with a `STOPPED` error. */
  signal: AbortSignal;
  /** Hears of each failure, and ends the tries by throwing. */
  failed?(error: unknown, attempt: number): void;
}

/** Runs the work until it succeeds, with a backoff after each failure. */
export async function keepTrying<T>(retrying: Retrying, work: () => Promise<T>): Promise<T> {
  const { clock, backoff, signal } = retrying;
  for (let attempt = 1; !signal.aborted; attempt++) {
    try {
      return await work();
    } catch (error) {
      retrying.failed?.(error, attempt);
    }
    await sleep(clock, backoffMs(attempt, backoff), signal);
  }
  throw stoppedError();
}

/** Counts the failures in a row of work that cannot be awaited in a loop, and calls it again after each one's backoff. */
export class RetryTimer {
  failures = 0;
  #timer: unknown;

  constructor(
    private readonly clock: Clock,
    private readonly backoff: Backoff,
  ) {}

  get isPending(): boolean {
    return this.#timer !== undefined;
  }

  schedule(tryAgain: () => void): void {
    const failures = this.failures + 1;
    this.reset();
    this.failures = failures;
    const fire = () => {
      this.#timer = undefined;
      tryAgain();
    };
    this.#timer = this.clock.setTimeout(fire, backoffMs(failures, this.backoff));
  }

  reset(): void {
    if (this.isPending) this.clock.clearTimeout(this.#timer);
    this.#timer = undefined;
    this.failures = 0;
  }
}
