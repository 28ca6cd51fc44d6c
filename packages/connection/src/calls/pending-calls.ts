import { ChurningMap, messageOf, replyAddress, ServerConnError, serverOf, speaksFor } from '#base';
import { decodeEnvelope, type Envelope, type Incoming } from '#wire';
import type { MemoryOutbox } from '../egress/memory-outbox.js';
import type { Environment } from '../environment.js';
import { closedError } from '../errors/call-errors.js';
import type { Deadlines } from '../primitives/deadlines.js';
import { Recent } from '../primitives/recent.js';
import type { Call, CallHost } from './call.js';

const maxUnclaimed = 10_000;

const keyOf = (sender: string, correlationId: string) => JSON.stringify([sender, correlationId]);

/** The pending calls, and the responses that came before anybody waited. */
export class PendingCalls implements CallHost {
  replyTo: string;
  polling = false;
  /** Why the edge will not let us read our reply address, if it has said so. */
  #refusal: ServerConnError | undefined;
  #addressIsAccepted = false;
  closedBy: ServerConnError | undefined;
  readonly #calls = new ChurningMap<string, Call>();
  /** Whom each `sendRequest` asked. */
  readonly #asked: Recent<string>;
  /** Apart from the strays, so that no stranger can crowd them out. */
  readonly #early: Recent<Uint8Array>;
  readonly #strays: Recent<Uint8Array>;

  constructor(
    readonly env: Environment,
    readonly memoryOutbox: MemoryOutbox,
    readonly deadlines: Deadlines,
    private readonly expect: () => void,
  ) {
    const { mailbox, instanceId, waiterTtlMs } = env.settings;
    this.replyTo = replyAddress(mailbox, instanceId);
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

  get canBeAnswered(): boolean {
    return !this.polling || this.replyTo === this.env.settings.mailbox || this.#addressIsAccepted;
  }

  get refusal(): ServerConnError | undefined {
    return this.canBeAnswered ? undefined : this.#refusal;
  }

  knows(correlationId: string): boolean {
    return (this.#calls.get(correlationId) ?? this.#asked.get(correlationId)) !== undefined;
  }

  get(correlationId: string): Call | undefined {
    return this.#calls.get(correlationId);
  }

  add(call: Call): void {
    this.#calls.set(call.correlationId, call);
    if (call.sender) this.#asked.set(call.correlationId, call.from);
    if (this.#calls.size === 1 && this.needsReplyAddressPolled) this.expect();
  }

  forget(call: Call): void {
    this.#calls.delete(call.correlationId);
  }

  whoWasAsked(correlationId: string): string | undefined {
    return this.#asked.get(correlationId);
  }

  /** Takes a response that is already here. */
  claim(from: string, correlationId: string): Envelope | undefined {
    let bytes: Uint8Array | undefined;
    for (const sender of [from, serverOf(from, this.env.settings.mailbox)]) {
      const key = keyOf(sender, correlationId);
      bytes ??= this.#early.get(key) ?? this.#strays.get(key);
      this.#early.delete(key);
      this.#strays.delete(key);
    }
    return bytes && decodeEnvelope(bytes);
  }

  receive({ envelope, bytes }: Incoming): void {
    const { sender, rpc } = envelope;
    const correlationId = rpc?.correlationId ?? '';
    const call = this.#calls.get(correlationId);
    const isFrom = (asked: string | undefined) =>
      asked !== undefined && speaksFor(sender, asked, this.env.settings.mailbox);
    if (call && (!isFrom(call.from) || !call.receive(envelope) || call.receiver)) return;
    const kept = isFrom(this.#asked.get(correlationId)) ? this.#early : this.#strays;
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
    if (reconnected) [this.#addressIsAccepted, this.#refusal] = [false, undefined];
    this.polling = polling;
    this.replyTo = replyTo;
    for (const call of this.#calls.values()) call.resend();
    if (this.needsReplyAddressPolled) this.expect();
  }

  addressAccepted(): void {
    const werePosted = this.canBeAnswered;
    this.#addressIsAccepted = true;
    if (!werePosted) for (const call of this.#calls.values()) call.resend();
  }

  addressRefused(cause: unknown): void {
    this.#refusal = new ServerConnError(
      'NO_REPLY_ADDRESS',
      `This edge has no reply addresses, and another process reads the mailbox, so an answer could not reach this one. Nothing was sent. Call through fromRpc in a durable actor, which works from any process. ${messageOf(cause)}`,
      { cause },
    );
  }

  failUnsent(): void {
    const { refusal } = this;
    for (const call of this.#calls.values()) if (refusal && !call.sent) call.fail(refusal);
  }

  close(reason: ServerConnError): void {
    this.closedBy ??= reason;
    for (const call of this.#calls.values()) call.fail(closedError(this.closedBy, call.sent));
  }
}
