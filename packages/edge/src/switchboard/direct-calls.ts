import { extendEnvelope } from '#wire';
import type { Labelled } from '../mail/label.js';

const maxBytes = 16 * 1024 * 1024;

const keyOf = (replyTo: string, correlationId: string) => `${replyTo}\0${correlationId}`;

/** The calls that were passed to one stream and that it has not answered. */
export class DirectCalls {
  readonly #calls = new Map<string, Labelled>();
  #bytes = 0;

  constructor(private readonly maxCalls: number) {}

  get full(): boolean {
    return this.#calls.size >= this.maxCalls || this.#bytes >= maxBytes;
  }

  /**
   * Returns the bytes to pass on, which say how much time is left. They are a copy, since the call's
   * own are a view that would keep its whole batch alive.
   */
  remember(call: Labelled, expiresAtMs: number, now: number): Uint8Array {
    const key = keyOf(call.replyTo, call.correlationId);
    const bytes = extendEnvelope(call.bytes, { timeLeftMs: expiresAtMs - now });
    this.#forget(key);
    this.#calls.set(key, { ...call, bytes, expiresAtMs });
    this.#bytes += bytes.length;
    return bytes;
  }

  answered({ recipient, correlationId }: Labelled): void {
    if (this.#calls.size > 0) this.#forget(keyOf(recipient, correlationId));
  }

  dropExpired(now: number): void {
    for (const [key, call] of this.#calls) if (call.expiresAtMs <= now) this.#forget(key);
  }

  takeAll(): Labelled[] {
    const calls = [...this.#calls.values()];
    this.#calls.clear();
    this.#bytes = 0;
    return calls;
  }

  #forget(key: string) {
    this.#bytes -= this.#calls.get(key)?.bytes.length ?? 0;
    this.#calls.delete(key);
  }
}
