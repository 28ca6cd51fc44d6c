import type { Refusal } from '#wire';
import { describeLimit, type EdgeLimits } from './limits.js';
import { temporary } from './refusals.js';

/** Holds links, or waiting pulls, to `maxStreams` and `maxStreamsPerMailbox`. */
export class StreamCount {
  /** The count of the whole edge is under `undefined`. */
  readonly #counts = new Map<string | undefined, number>();

  constructor(private readonly limits: EdgeLimits) {}

  /** Counts one more for the mailbox, or for the edge, unless that is one too many. */
  enter(mailbox?: string): Refusal | undefined {
    const limit = mailbox === undefined ? 'maxStreams' : 'maxStreamsPerMailbox';
    const count = this.#counts.get(mailbox) ?? 0;
    if (count < this.limits[limit]) return void this.#counts.set(mailbox, count + 1);
    return temporary(
      'TOO_MANY_STREAMS',
      `One more would pass ${describeLimit(this.limits, limit)}.`,
    );
  }

  leave(mailbox?: string): void {
    const count = this.#counts.get(mailbox)! - 1;
    if (count > 0) this.#counts.set(mailbox, count);
    else this.#counts.delete(mailbox);
  }
}
