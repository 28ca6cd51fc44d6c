import { ChurningMap, decodeEnvelope, replyAddress } from '#protocol';
import type { Envelope, Incoming, ServerConnError } from '#protocol';
import type { Parcels } from '../egress/parcels.js';
import type { Environment } from '../environment.js';
import type { Deadlines } from '../primitives/deadlines.js';
import { Recent } from '../primitives/recent.js';
import { closedError } from './call-errors.js';
import type { Call, CallHost } from './call.js';

const maxUnclaimed = 10_000;

const keyOf = (sender: string, correlationId: string) => JSON.stringify([sender, correlationId]);

/** The pending calls, and the responses that came before anybody waited. */
export class Waiters implements CallHost {
  readonly env: Environment;
  readonly parcels: Parcels;
  readonly deadlines: Deadlines;
  replyTo: string;
  polling = false;
  closedBy: ServerConnError | undefined;
  readonly #expect: () => void;
  readonly #calls = new ChurningMap<string, Call>();
  /** Whom each `sendRequest` asked. */
  readonly #asked: Recent<string>;
  /** Apart from the strays, so that no stranger can crowd them out. */
  readonly #early: Recent<Uint8Array>;
  readonly #strays: Recent<Uint8Array>;

  constructor(env: Environment, parcels: Parcels, deadlines: Deadlines, expect: () => void) {
    const { mailbox, instanceId, waiterTtlMs } = env.settings;
    this.env = env;
    this.parcels = parcels;
    this.deadlines = deadlines;
    this.replyTo = replyAddress(mailbox, instanceId);
    this.#expect = expect;
    this.#asked = new Recent(env.clock, maxUnclaimed, waiterTtlMs);
    this.#early = new Recent(env.clock, maxUnclaimed, waiterTtlMs);
    this.#strays = new Recent(env.clock, maxUnclaimed, waiterTtlMs);
  }

  get pending(): number {
    return this.#calls.size;
  }

  get unclaimed(): number {
    return this.#early.size + this.#strays.size;
  }

  get needsReplyAddressPolled(): boolean {
    return this.polling && this.#calls.size > 0 && this.replyTo !== this.env.settings.mailbox;
  }

  get(correlationId: string): Call | undefined {
    return this.#calls.get(correlationId);
  }

  add(call: Call): void {
    this.#calls.set(call.correlationId, call);
    if (call.sender) this.#asked.set(call.correlationId, call.from);
    if (this.#calls.size === 1 && this.needsReplyAddressPolled) this.#expect();
  }

  forget(call: Call): void {
    this.#calls.delete(call.correlationId);
  }

  whoWasAsked(correlationId: string): string | undefined {
    return this.#asked.get(correlationId);
  }

  /** Takes a response that is already here. */
  claim(from: string, correlationId: string): Envelope | undefined {
    const key = keyOf(from, correlationId);
    const bytes = this.#early.get(key) ?? this.#strays.get(key);
    this.#early.delete(key);
    this.#strays.delete(key);
    return bytes && decodeEnvelope(bytes);
  }

  receive({ envelope, bytes }: Incoming): void {
    const { sender, rpc } = envelope;
    const correlationId = rpc?.correlationId ?? '';
    const call = this.#calls.get(correlationId);
    if (call && (call.from !== sender || !call.receive(envelope) || call.receiver)) return;
    const kept = this.#asked.get(correlationId) === sender ? this.#early : this.#strays;
    // A copy, since the bytes are a view of their whole batch.
    kept.set(keyOf(sender, correlationId), new Uint8Array(bytes), bytes.length);
  }

  /**
   * Only the reader of a mailbox can use it as its reply address. It does so when polling, since
   * another edge knows nothing of ours.
   */
  address(polling: boolean, reading: boolean, reconnected: boolean): void {
    const { mailbox, instanceId } = this.env.settings;
    const replyTo = polling && reading ? mailbox : replyAddress(mailbox, instanceId);
    if (!reconnected && replyTo === this.replyTo) return;
    this.polling = polling;
    this.replyTo = replyTo;
    for (const call of this.#calls.values()) call.resend();
    if (this.needsReplyAddressPolled) this.#expect();
  }

  close(reason: ServerConnError): void {
    this.closedBy ??= reason;
    for (const call of this.#calls.values()) call.fail(closedError(this.closedBy, call.sent));
  }
}
