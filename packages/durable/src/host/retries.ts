import { backoffMs, type Backoff, type Clock } from '#protocol';

/** An actor's turns in a row that could not be stored, and the wait before the next. */
export class Retries {
  cause: string | undefined;
  #failures = 0;
  #timer: unknown;

  constructor(
    private readonly clock: Clock,
    private readonly backoff: Backoff,
  ) {}

  get waiting(): boolean {
    return this.#timer !== undefined;
  }

  later(cause: string, retry: () => void): void {
    this.cause = cause;
    this.#cancel();
    const ring = () => {
      this.#timer = undefined;
      retry();
    };
    this.#timer = this.clock.setTimeout(ring, backoffMs(++this.#failures, this.backoff));
  }

  reset(): void {
    this.#cancel();
    this.cause = undefined;
    this.#failures = 0;
  }

  #cancel(): void {
    if (this.waiting) this.clock.clearTimeout(this.#timer);
    this.#timer = undefined;
  }
}
