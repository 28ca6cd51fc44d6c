import { backoffMs, sleep, type Clock } from '#base';
import { outageBackoff, type Session, type Stalls } from '#store';

const healthyAfterMs = 1000;

export interface SessionHooks {
  /** Opens a session and readies it. */
  open(): Promise<Session>;
  onAvailable(available: boolean): void;
}

/** Keeps the one connection on which an edge reads, writes and listens, until `stopped` aborts. */
export class EdgeSession {
  /** Pending while connecting, and rejected between attempts, so that nothing piles up. */
  current!: Promise<Session>;

  constructor(
    private readonly clock: Clock,
    private readonly stalls: Stalls,
    private readonly stopped: AbortSignal,
    private readonly hooks: SessionHooks,
  ) {}

  async start(): Promise<void> {
    const session = await (this.current = this.hooks.open());
    this.#keep(session).catch(() => {});
  }

  async #keep(session: Session) {
    const { clock, hooks, stopped: signal } = this;
    for (let shortLived = 0; !signal.aborted;) {
      const since = clock.now();
      hooks.onAvailable(true);
      await session.ended;
      if (signal.aborted) return;
      hooks.onAvailable(false);
      // A database that accepts connections and drops them at once is not called in a tight loop.
      shortLived = clock.now() - since < healthyAfterMs ? shortLived + 1 : 0;
      if (shortLived > 1) await sleep(clock, backoffMs(shortLived, outageBackoff), signal);
      const outage = { trouble: 'The database is unavailable', signal };
      session = await this.stalls.keepTrying(outage, () => (this.current = hooks.open()));
    }
  }
}
