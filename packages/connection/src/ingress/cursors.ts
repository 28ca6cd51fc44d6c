import type { Checkpoint } from '#protocol';

const max = (a: bigint, b: bigint) => (a > b ? a : b);
const min = (a: bigint, b: bigint) => (a < b ? a : b);

const origin: Checkpoint = { pull: 0n, committed: 0n, ackTarget: 0n, confirmed: 0n };

/** The four cursors, and a scratch one that is never stored. Each change makes a new value. */
export class Cursors {
  readonly #checkpoint: Checkpoint;
  readonly #scratch: bigint;

  constructor({ committed, ackTarget, confirmed }: Checkpoint = origin, scratch = 0n) {
    // Whatever was pulled and not committed has to be pulled again.
    this.#checkpoint = { pull: committed, committed, ackTarget, confirmed };
    this.#scratch = max(scratch, committed);
  }

  get checkpoint(): Checkpoint {
    return this.#checkpoint;
  }

  /** Every response below it has been taken, by a commit or by looking ahead. */
  get scratch(): bigint {
    return this.#scratch;
  }

  get ackIsDue(): boolean {
    return this.#checkpoint.ackTarget > this.#checkpoint.confirmed;
  }

  committedTo(cursor: bigint): Cursors {
    const committed = max(cursor, this.#checkpoint.committed);
    return new Cursors({ ...this.#checkpoint, committed, ackTarget: committed }, this.#scratch);
  }

  lookedAheadTo(cursor: bigint): Cursors {
    return new Cursors(this.#checkpoint, max(cursor, this.#scratch));
  }

  /** What an edge has confirmed does not count on a new connection: it may have been restored since. */
  unconfirmed(): Cursors {
    return new Cursors({ ...this.#checkpoint, confirmed: 0n }, this.#scratch);
  }

  confirmedTo(cursor: bigint): Cursors {
    const { confirmed, ackTarget } = this.#checkpoint;
    const reached = max(confirmed, min(cursor, ackTarget));
    return new Cursors({ ...this.#checkpoint, confirmed: reached }, this.#scratch);
  }

  /** Inspectors serialize context, and JSON has no bigint. */
  toJSON(): Record<string, string> {
    const cursors = Object.entries({ ...this.#checkpoint, scratch: this.#scratch });
    return Object.fromEntries(cursors.map(([name, cursor]) => [name, String(cursor)]));
  }
}
