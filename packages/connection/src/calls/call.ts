import { toBinary, type Message } from '@bufbuild/protobuf';
import {
  backoffMs,
  decodeEnvelope,
  EnvelopeSchema,
  mintIdempotencyKey,
  quote,
  readResponse,
  RequestTimeoutError,
  routeName,
  statusOf,
} from '#protocol';
import type { Deferred, Envelope, MethodInfo, Refusal, ServerConnError } from '#protocol';
import { EmptySchema } from '@bufbuild/protobuf/wkt';
import type { Parcel, Parcels } from '../egress/parcels.js';
import type { Environment } from '../environment.js';
import type { Deadlines, Timed } from '../primitives/deadlines.js';
import { onAbort } from '../primitives/on-abort.js';
import { abortedError, refusedError } from './call-errors.js';
import { markReceived } from './received.js';

const maxPushbacks = 3;
const longestPushbackMs = 5_000;
const shortestPatienceMs = 10_000;
const longestPatienceMs = 60_000;

export interface CallHost {
  env: Environment;
  parcels: Parcels;
  deadlines: Deadlines;
  /** Where responses are to go now. */
  replyTo: string;
  /** False until it is known that a response can be read there. Requests are held back meanwhile. */
  readonly canBeAnswered: boolean;
  /** Set once it is known that none can. */
  readonly refusal: ServerConnError | undefined;
  forget(call: Call): void;
}

/** Returns the response's message, or throws its failure. */
export function messageIn({ output }: MethodInfo, response: Envelope): Message {
  try {
    return readResponse(output ?? EmptySchema, response);
  } catch (error) {
    throw markReceived(error);
  }
}

/** One pending call: its request, until that is answered, and whoever waits. */
export class Call implements Timed {
  readonly correlationId: string;
  /** The mailbox that was asked. */
  readonly from: string;
  dueAtMs = Infinity;
  /** Waits for the edge to confirm the request. */
  sender: Deferred<void> | undefined;
  /** Waits for the response. */
  receiver: Deferred<Message> | undefined;
  readonly #host: CallHost;
  readonly #method: MethodInfo;
  readonly #madeAtMs: number;
  #request: { bytes: Uint8Array; replyTo: string } | undefined;
  #parcel: Parcel | undefined;
  #confirmed = false;
  #earlierTries = 0;
  #busyAnswers = 0;
  #pushbacks = 0;
  #pushedBack = false;
  #timeoutMs = 0;
  #expiresAtMs = Infinity;
  #forgetSignal: (() => void) | undefined;

  constructor(host: CallHost, method: MethodInfo, correlationId: string, from: string) {
    this.#host = host;
    this.#method = method;
    this.#madeAtMs = host.env.clock.now();
    this.correlationId = correlationId;
    this.from = from;
  }

  /** A call without a request of its own waits for one that was sent elsewhere. */
  get sent(): boolean {
    return !this.#request || this.#tries > 0;
  }

  get #tries(): number {
    return this.#earlierTries + (this.#parcel?.tries ?? 0);
  }

  limit(timeoutMs: number, signal: AbortSignal | undefined): void {
    this.#timeoutMs = timeoutMs;
    this.#expiresAtMs = this.#host.env.clock.now() + timeoutMs;
    if (this.#pushedBack) this.#wakeAt(this.dueAtMs);
    else this.#awaitResponse();
    this.#forgetSignal?.();
    this.#forgetSignal =
      signal && onAbort(signal, () => this.fail(abortedError(signal, this.sent)));
  }

  send(bytes: Uint8Array): void {
    this.#request = { bytes, replyTo: this.#host.replyTo };
    this.#post();
  }

  /** For when the request or its response may have been lost, or the reply address has changed. */
  resend(): void {
    if (!this.#request || this.#pushedBack) return;
    if (this.#request.replyTo !== this.#host.replyTo) this.#renew();
    this.#post();
    this.#awaitResponse();
  }

  /** Returns whether the response ends the call. */
  receive(response: Envelope): boolean {
    // A correlation id that its caller chose may have served for another method before.
    const { service, method } = response.rpc ?? {};
    if (service && method && routeName(service, method) !== this.#method.name) return false;
    const status = statusOf(response);
    if (status?.code === 'RESOURCE_EXHAUSTED') {
      // It speaks for one copy of the request. Another process may be running another.
      const inDoubt = this.#tries > ++this.#busyAnswers;
      if (this.#retryLater() || inDoubt) return false;
    }
    this.#end();
    this.sender?.resolve();
    try {
      this.receiver?.resolve(messageIn(this.#method, response));
    } catch (error) {
      this.receiver?.reject(error);
    }
    return true;
  }

  fail(error: ServerConnError): void {
    this.#end();
    this.sender?.reject(error);
    this.receiver?.reject(error);
  }

  due(): void {
    if (this.#host.env.clock.now() >= this.#expiresAtMs) {
      const { refusal } = this.#host;
      if (refusal && !this.sent) return this.fail(refusal);
      const asked = `${quote(this.from)} did not answer ${this.#method.name}`;
      return this.fail(
        new RequestTimeoutError(
          `${asked} within ${this.#timeoutMs} ms. The work may have been done: retry only with the same idempotencyKey.`,
        ),
      );
    }
    if (!this.#confirmed && !this.#pushedBack) return this.#awaitResponse();
    this.#pushedBack = false;
    this.#renew();
    this.resend();
  }

  /**
   * A request or response can be lost while this connection stays up: on another's half-open stream,
   * or to another process of this mailbox. So a call asks again each time its age has doubled.
   */
  #awaitResponse(): void {
    const now = this.#host.env.clock.now();
    const patienceMs = Math.max(now - this.#madeAtMs, shortestPatienceMs);
    this.#wakeAt(now + Math.min(patienceMs, longestPatienceMs));
  }

  #wakeAt(atMs: number): void {
    this.dueAtMs = Math.min(atMs, this.#expiresAtMs);
    this.#host.deadlines.add(this);
  }

  #retryLater(): boolean {
    if (this.#pushedBack) return true;
    if (!this.#request || this.#pushbacks >= maxPushbacks) return false;
    const { clock, settings } = this.#host.env;
    const atMs = clock.now() + Math.min(backoffMs(++this.#pushbacks, settings), longestPushbackMs);
    if (atMs >= this.#expiresAtMs) return false;
    this.#pushedBack = true;
    this.#wakeAt(atMs);
    return true;
  }

  /** A new `msg_id`, or an edge that drops repeats would drop this. The key stays. */
  #renew(): void {
    const { replyTo } = this.#host;
    const envelope = decodeEnvelope(this.#request!.bytes);
    envelope.msgId = mintIdempotencyKey();
    envelope.rpc!.replyTo = replyTo;
    this.#request = { bytes: toBinary(EnvelopeSchema, envelope), replyTo };
  }

  #post(): void {
    const { parcels } = this.#host;
    this.#earlierTries = this.#tries;
    this.#confirmed = false;
    if (this.#parcel) parcels.withdraw(this.#parcel);
    this.#parcel = undefined;
    if (!this.#host.canBeAnswered) return;
    const outgoing = { recipient: this.from, bytes: this.#request!.bytes };
    this.#parcel = parcels.post(outgoing, (refusal) => this.#settled(refusal));
  }

  #settled(refusal: Refusal | undefined): void {
    if (refusal) return this.fail(refusedError(refusal, this.#tries > 1));
    this.#confirmed = true;
    if (!this.sender) return;
    // The signal of `sendRequest` covers only the sending.
    this.#forgetSignal?.();
    this.sender.resolve();
    this.sender = undefined;
  }

  #end(): void {
    this.#host.forget(this);
    this.#host.deadlines.delete(this);
    if (this.#parcel) this.#host.parcels.withdraw(this.#parcel);
    this.#forgetSignal?.();
  }
}
