import { deferred, type Deferred } from '#base';

const smallestBytes = 16 * 1024;

/**
 * A proxy may cut a stream at some size, and what is unconfirmed then is sent again on the next one.
 * So a stream has no more bytes unconfirmed than it has had confirmed, and each gets some through.
 */
export class SendWindow {
  sentBytes = 0;
  #confirmedBytes = 0;
  #unconfirmedBytes = 0;
  #room: Deferred<void> | undefined;

  get bytes(): number {
    return Math.max(smallestBytes, this.#confirmedBytes);
  }

  /** Enough has been sent that a limit on size may have been met. */
  get hasFilled(): boolean {
    return this.sentBytes >= smallestBytes;
  }

  /** The stream has carried a good deal, so it is worth opening the next one at once. */
  get hasGrown(): boolean {
    return this.#confirmedBytes >= smallestBytes / 2;
  }

  /** A frame that is larger than the window goes alone. */
  async pass<T>(bytes: number, send: () => Promise<T>): Promise<T> {
    while (this.#unconfirmedBytes > 0 && this.#unconfirmedBytes + bytes > this.bytes)
      await (this.#room ??= deferred()).promise;
    this.#unconfirmedBytes += bytes;
    this.sentBytes += bytes;
    try {
      const result = await send();
      this.#confirmedBytes += bytes;
      return result;
    } finally {
      this.#unconfirmedBytes -= bytes;
      this.#room?.resolve();
      this.#room = undefined;
    }
  }
}
