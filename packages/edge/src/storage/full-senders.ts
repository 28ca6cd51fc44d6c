import type { Clock } from '#base';
import type { HotQuery, Queryable, Sql } from '#store';
import { sql } from 'kysely';
import type { Addressed } from './mailboxes.js';

/** For one sender in all mailboxes together. */
export interface SenderLimits {
  maxSenderEnvelopes: number;
  maxSenderBytes: number;
}

const overLimit: HotQuery<{ sender: string }> = (at) => sql`
  select sender from ${at('backlogs')} where envelopes > 0 group by sender
  having sum(envelopes) >= $1::int8 or sum(bytes) >= $2::int8`;

/** An edge measures again once it has stored this much of a limit, and so may overshoot by as much. */
const shareBetweenMeasures = 1 / 16;
const shortestRestMs = 1000;

/**
 * Knows which senders are over their limit in all mailboxes together. The sum has a row for each of
 * a server's clients, which is too much for every commit, so it is measured now and then.
 */
export class FullSenders {
  names: ReadonlySet<string> = new Set();
  /** The share of a limit that this edge has stored since it measured. It starts not knowing. */
  #stored = Infinity;
  #restUntil = 0;

  constructor(
    private readonly queries: Sql,
    private readonly clock: Clock,
    private readonly limits: SenderLimits,
  ) {}

  /** A full sender who is still trying may have been given room by an ack, on any edge. */
  isStaleFor(envelopes: readonly Addressed[]): boolean {
    if (envelopes.length > 0 && this.#stored >= shareBetweenMeasures) return true;
    return (
      this.names.size > 0 &&
      this.clock.now() >= this.#restUntil &&
      envelopes.some(({ sender }) => this.names.has(sender))
    );
  }

  async measure(on: Queryable): Promise<void> {
    const { maxSenderEnvelopes, maxSenderBytes } = this.limits;
    const began = this.clock.now();
    const rows = await this.queries.run(overLimit, [maxSenderEnvelopes, maxSenderBytes], on);
    this.names = new Set(rows.map(({ sender }) => sender));
    this.#stored = 0;
    // Mail waits while this runs, so it gets a twentieth of the time at most.
    this.#restUntil = this.clock.now() + shortestRestMs + 20 * (this.clock.now() - began);
  }

  count({ bytes }: Addressed): void {
    const { maxSenderEnvelopes, maxSenderBytes } = this.limits;
    this.#stored += Math.max(1 / maxSenderEnvelopes, bytes.length / maxSenderBytes);
  }
}
