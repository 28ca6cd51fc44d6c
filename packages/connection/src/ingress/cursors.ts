import type { Checkpoint } from '../seams/intake.js';

const max = (a: bigint, b: bigint) => (a > b ? a : b);
const min = (a: bigint, b: bigint) => (a < b ? a : b);

const origin: Checkpoint = { pull: 0n, committed: 0n, ackTarget: 0n, confirmed: 0n };

/** The four cursors, and a fifth for looking ahead, which is never stored. Each change makes a new value. */
export class Cursors {
  readonly #checkpoint: Checkpoint;
  readonly #lookAhead: bigint;

  constructor({ committed, ackTarget, confirmed }: Checkpoint = origin, lookAhead = 0n) {
    // Whatever was pulled and not committed has to be pulled again.
    this.#checkpoint = { pull: committed, committed, ackTarget, confirmed };
    this.#lookAhead = max(lookAhead, committed);
  }

  get checkpoint(): Checkpoint {
    return this.#checkpoint;
  }

  /** Every response below it has been taken, by a commit or by looking ahead. */
  get lookAhead(): bigint {
    return this.#lookAhead;
  }

  get ackIsDue(): boolean {
    return this.#checkpoint.ackTarget > this.#checkpoint.confirmed;
  }

  committedTo(cursor: bigint): Cursors {
    const committed = max(cursor, this.#checkpoint.committed);
    return new Cursors({ ...this.#checkpoint, committed, ackTarget: committed }, this.#lookAhead);
  }

  lookedAheadTo(cursor: bigint): Cursors {
    return new Cursors(this.#checkpoint, max(cursor, this.#lookAhead));
  }

  /** What an edge has confirmed does not count on a new connection: it may have been restored since. */
  unconfirmed(): Cursors {
    return new Cursors({ ...this.#checkpoint, confirmed: 0n }, this.#lookAhead);
  }

  confirmedTo(cursor: bigint): Cursors {
    const { confirmed, ackTarget } = this.#checkpoint;
    const reached = max(confirmed, min(cursor, ackTarget));
    return new Cursors({ ...this.#checkpoint, confirmed: reached }, this.#lookAhead);
  }

  /** Inspectors serialize context, and JSON has no bigint. */
  toJSON(): Record<string, string> {
    const cursors = Object.entries({ ...this.#checkpoint, lookAhead: this.#lookAhead });
    return Object.fromEntries(cursors.map(([name, cursor]) => [name, String(cursor)]));
  }
}
