import { keepTrying, messageOf, type Clock, type Logger } from '#base';

/** Trouble that is over sooner than this is a blip, and nobody is told of it. */
const blipMs = 3000;
const repeatLogMs = 60_000;

export const outageBackoff = { retryBaseMs: 25, retryMaxMs: 1000 };

/** The failures in a row of one piece of work. */
export interface Stall {
  /** An attempt that began at `triedAt` has failed, and there will be another. */
  failed(error: unknown, triedAt: number): void;
  /** The work has got through, or is no longer wanted. */
  end(): void;
  /** For work that only others can try again: ends the stall if nothing has failed for this long. */
  endIfQuiet(quietMs: number): void;
}

interface Outage {
  trouble: string | undefined;
  signal: AbortSignal;
  giveUp?: (error: unknown, afterMs: number) => boolean;
}

/** Knows which work the database keeps refusing, and logs why. Such work goes on by itself later. */
export class Stalls {
  readonly #causes = new Map<Stall, string>();
  readonly #logged = new Set<string>();
  #loggedSince = 0;

  constructor(
    private readonly clock: Clock,
    private readonly logger: Logger,
    /** Called when the first work stalls, and when the last goes on. */
    private readonly onChange = () => {},
  ) {}

  /** Why the work that has waited longest cannot go on. */
  get cause(): string | undefined {
    return this.#causes.values().next().value;
  }

  /** `trouble` begins the sentence that the database's reason ends, as in "Nothing can be committed". */
  track(trouble: string): Stall {
    let since: number | undefined;
    let failedAt = 0;
    const stall: Stall = {
      failed: (error, triedAt) => {
        since ??= triedAt;
        failedAt = this.clock.now();
        if (failedAt - since < blipMs) return;
        const first = this.#causes.size === 0;
        this.#causes.set(stall, `${trouble}: ${messageOf(error)}`);
        this.warn(error, `${trouble}. Work waits, and is tried again.`);
        if (first) this.onChange();
      },
      end: () => {
        since = undefined;
        if (this.#causes.delete(stall) && this.#causes.size === 0) this.onChange();
      },
      endIfQuiet: (quietMs) => {
        if (this.clock.now() - failedAt >= quietMs) stall.end();
      },
    };
    return stall;
  }

  /** Runs the work until it succeeds or `giveUp` says so. Meanwhile it is a stall, if `trouble` is given. */
  async keepTrying<T>({ trouble, signal, giveUp }: Outage, work: () => Promise<T>): Promise<T> {
    const { clock } = this;
    const began = clock.now();
    let stall: Stall | undefined;
    const failed = (error: unknown) => {
      if (giveUp?.(error, clock.now() - began)) throw error;
      if (trouble && !signal.aborted) (stall ??= this.track(trouble)).failed(error, began);
    };
    try {
      return await keepTrying({ clock, backoff: outageBackoff, signal, failed }, work);
    } finally {
      stall?.end();
    }
  }

  /** Logs each reason once a minute at most, however much work it stops. */
  warn(error: unknown, message: string): void {
    const now = this.clock.now();
    if (now - this.#loggedSince >= repeatLogMs) this.#logged.clear();
    if (this.#logged.size === 0) this.#loggedSince = now;
    const reason = messageOf(error);
    if (this.#logged.has(reason)) return;
    this.#logged.add(reason);
    this.logger.warn({ error: reason }, message);
  }
}
