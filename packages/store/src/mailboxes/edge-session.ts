import { backoffMs, sleep, type Clock, type Session } from '#protocol';
import type { Stall } from '../work/stalls.js';

const backoff = { retryBaseMs: 50, retryMaxMs: 1000 };
const healthyAfterMs = 1000;

export interface SessionHooks {
  /** Opens a session and readies it. */
  open(): Promise<Session>;
  onAvailable(available: boolean): void;
}

/** Keeps the one connection on which an edge reads, writes and listens. */
export class EdgeSession {
  /** Pending while connecting, and rejected between attempts, so that nothing piles up. */
  current!: Promise<Session>;
  readonly #stop = new AbortController();

  constructor(
    private readonly clock: Clock,
    private readonly stall: Stall,
    private readonly hooks: SessionHooks,
  ) {}

  async start(): Promise<void> {
    this.current = this.hooks.open();
    await this.current;
    void this.#keep();
  }

  /** Stops reconnecting. The session itself ends when its database is closed. */
  stop(): void {
    this.#stop.abort();
  }

  async #keep() {
    const { signal } = this.#stop;
    for (let failures = 0; ;) {
      const since = this.clock.now();
      try {
        const session = await this.current;
        if (signal.aborted) return;
        this.stall.end();
        this.hooks.onAvailable(true);
        await session.ended;
        failures = this.clock.now() - since >= healthyAfterMs ? 0 : failures + 1;
      } catch (error) {
        failures++;
        if (!signal.aborted) this.stall.failed(error, since);
      }
      if (signal.aborted) return;
      this.hooks.onAvailable(false);
      if (failures > 1) await sleep(this.clock, backoffMs(failures, backoff), signal);
      if (signal.aborted) return;
      this.current = this.hooks.open();
    }
  }
}
