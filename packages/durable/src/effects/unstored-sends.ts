import { ServerConnError } from '#base';

/** About what a send costs in memory besides its own text. */
const overheadBytes = 512;

/**
 * What has been sent to an actor from its own effects, and that the database does not have yet.
 * `send` cannot be made to wait, so in an outage only refusing it keeps memory bounded.
 */
export class UnstoredSends {
  /** One has been refused. Any later one would arrive after a gap. */
  overflowed = false;
  #bytes = 0;

  constructor(
    private readonly maxBytes: number,
    /** The two halves of a refusal's message that depend on the sender. */
    private readonly consequence: string,
    private readonly cure: string,
  ) {}

  /** Counts one in, and returns what counts it out. Throws if the limit has been reached. */
  add(text: string): () => void {
    if (this.#bytes >= this.maxBytes) {
      this.overflowed = true;
      throw new ServerConnError(
        'TOO_MANY_UNSTORED_SENDS',
        `${this.consequence}, because its sends that wait for the database have reached limits.maxUnstoredBytes (${this.maxBytes}). ${this.cure} or raise the limit.`,
      );
    }
    const bytes = text.length + overheadBytes;
    this.#bytes += bytes;
    return () => (this.#bytes -= bytes);
  }
}
