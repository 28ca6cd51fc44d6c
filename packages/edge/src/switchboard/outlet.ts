import { deferred, type Deferred } from '#base';
import type { Duplex, OutgoingFrame } from '../duplex.js';
import type { EdgeLimits } from '../limits.js';
import { inVersion } from '../mail/versions.js';

const congestedAtBytes = 2 * 1024 * 1024;
/** What an envelope weighs in memory beside its bytes. */
const entryBytes = 128;

const weigh = (envelopes: Uint8Array[]) =>
  envelopes.reduce((sum, { length }) => sum + length + entryBytes, 0);

/** Writes envelopes to one stream, and knows when its reader has fallen behind. */
export class Outlet {
  /** The application version of the reader, from its Hello. */
  appVersion: number | undefined;
  #unflushedBytes = 0;
  #direct: Uint8Array[] = [];
  #directBytes = 0;
  #relief: Deferred<void> | undefined;

  constructor(
    private readonly write: Duplex['write'],
    private readonly limits: EdgeLimits,
  ) {}

  get congested(): boolean {
    return this.#unflushedBytes + this.#directBytes >= congestedAtBytes;
  }

  /** Never resolves if the stream ends first. */
  async whenClear(): Promise<void> {
    while (this.congested) await (this.#relief ??= deferred()).promise;
  }

  mail(readId: number, page: Uint8Array[]): void {
    const envelopes = page.map((bytes) => inVersion(bytes, this.appVersion));
    void this.#write({ case: 'mail', value: { readId, envelopes } }, weigh(envelopes));
  }

  /** Resolves when they have left this process. */
  direct(passed: Uint8Array[]): Promise<void> {
    const envelopes = passed.map((bytes) => inVersion(bytes, this.appVersion));
    return this.#write({ case: 'direct', value: { envelopes } }, weigh(envelopes));
  }

  /** Envelopes passed in one go share a frame. */
  pass(bytes: Uint8Array): void {
    const { maxBatchBytes, maxBatchEnvelopes } = this.limits;
    const weight = bytes.length + entryBytes;
    if (this.#directBytes + weight > maxBatchBytes || this.#direct.length === maxBatchEnvelopes) {
      this.#flushDirect();
    }
    if (this.#direct.push(bytes) === 1) queueMicrotask(() => this.#flushDirect());
    this.#directBytes += weight;
  }

  #flushDirect() {
    const envelopes = this.#direct;
    this.#direct = [];
    this.#directBytes = 0;
    if (envelopes.length > 0) void this.direct(envelopes);
  }

  async #write(frame: OutgoingFrame, bytes: number): Promise<void> {
    this.#unflushedBytes += bytes;
    await new Promise<void>((flushed) => this.write(frame, flushed));
    this.#unflushedBytes -= bytes;
    this.#relief?.resolve();
    this.#relief = undefined;
  }
}
