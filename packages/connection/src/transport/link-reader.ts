import { onAbort } from '#base';
import type { Incoming, link } from '#wire';
import { EdgeError } from '../errors/edge-error.js';
import { cursorAfter, inSequence, readArrival } from './incoming.js';
import type { LinkSession } from './link-session.js';

/** Mail frames that may wait here while a batch commits. */
const credit = 8;

/** Turns pushed mail into pulls. Credit goes back as mail is pulled, which bounds what waits. */
export class LinkReader {
  #readId = 0;
  /** The cursor that the frames in hand go on from, if a Read is open. */
  #position: bigint | undefined;
  #frames: { envelopes: Uint8Array[]; arrivedAtMs: number }[] = [];
  #wake = () => {};

  constructor(private readonly session: LinkSession) {}

  /** Throws if the edge has outrun its credit. */
  receive({ readId, envelopes }: link.Mail, arrivedAtMs: number): void {
    if (readId !== this.#readId || this.#position === undefined) return;
    if (this.#frames.push({ envelopes, arrivedAtMs }) > credit) {
      throw new EdgeError('EDGE_PROTOCOL', 'The edge pushed more mail than it had credit for.');
    }
    this.#wake();
  }

  async pull(cursor: bigint, signal: AbortSignal): Promise<Incoming[]> {
    if (cursor !== this.#position) this.#read(cursor);
    if (this.#frames.length === 0) await this.#arrival(signal);
    signal.throwIfAborted();
    const frames = this.#frames.splice(0);
    if (frames.length === 0) return [];
    this.#position = undefined;
    const received = frames.flatMap(({ envelopes, arrivedAtMs }) =>
      envelopes.map((bytes) => readArrival(bytes, arrivedAtMs)),
    );
    const incoming = inSequence(received, cursor);
    this.#position = cursorAfter(incoming, cursor);
    this.session.write({ case: 'credit', value: { readId: this.#readId, credit: frames.length } });
    return incoming;
  }

  close(): void {
    this.#wake();
  }

  #read(cursor: bigint): void {
    this.#position = cursor;
    this.#frames = [];
    this.session.write({ case: 'read', value: { readId: ++this.#readId, cursor, credit } });
  }

  async #arrival(signal: AbortSignal): Promise<void> {
    const arrived = new Promise<void>((resolve) => (this.#wake = resolve));
    const forget = onAbort(signal, () => {
      this.#position = undefined;
      this.session.write({ case: 'read', value: { readId: 0 } });
      this.#wake();
    });
    await arrived;
    forget();
  }
}
