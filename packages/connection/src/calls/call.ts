import { backoffMs, onAbort, quote, RequestTimeoutError } from '#base';
import type { Deferred, ServerConnError } from '#base';
import { afterBusyAnswer, answersAnother, askAgain, isBusy, readResponse, statusOf } from '#wire';
import type { Envelope, MethodInfo, Refusal } from '#wire';
import type { Message } from '@bufbuild/protobuf';
import { EmptySchema } from '@bufbuild/protobuf/wkt';
import type { MemoryItem, MemoryOutbox } from '../egress/memory-outbox.js';
import type { Environment } from '../environment.js';
import { abortedError, refusedError } from '../errors/call-errors.js';
import type { Deadlines, Timed } from '../primitives/deadlines.js';

const longestPushbackMs = 5_000;
const shortestSilenceMs = 10_000;
const longestSilenceMs = 60_000;

export interface CallHost {
  env: Environment;
  memoryOutbox: MemoryOutbox;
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
export const messageIn = ({ output }: MethodInfo, response: Envelope): Message =>
  readResponse(output ?? EmptySchema, response);

/** One pending call: its request, until that is answered, and whoever waits. */
export class Call implements Timed {
  dueAtMs = Infinity;
  /** Waits for the edge to confirm the request. */
  sender: Deferred<void> | undefined;
  /** Waits for the response. */
  receiver: Deferred<Message> | undefined;
  readonly #madeAtMs: number;
  #request: { bytes: Uint8Array; replyTo: string } | undefined;
  #item: MemoryItem | undefined;
  #confirmed = false;
  #earlierTries = 0;
  #busyAnswers = 0;
  #pushbacks = 0;
  #pushedBack = false;
  #timeoutMs = 0;
  #expiresAtMs = Infinity;
  #forgetSignal: (() => void) | undefined;

  constructor(
    private readonly host: CallHost,
    private readonly method: MethodInfo,
    readonly correlationId: string,
    /** The mailbox that was asked. */
    readonly from: string,
  ) {
    this.#madeAtMs = host.env.clock.now();
  }

  /** A call without a request of its own waits for one that was sent elsewhere. */
  get sent(): boolean {
    return !this.#request || this.#tries > 0;
  }

  get #tries(): number {
    return this.#earlierTries + (this.#item?.tries ?? 0);
  }

  limit(timeoutMs: number, signal: AbortSignal | undefined): void {
    this.#timeoutMs = timeoutMs;
    this.#expiresAtMs = this.host.env.clock.now() + timeoutMs;
    if (this.#pushedBack) this.#wakeAt(this.dueAtMs);
    else this.#awaitResponse();
    this.#forgetSignal?.();
    this.#forgetSignal =
      signal && onAbort(signal, () => this.fail(abortedError(signal, this.sent)));
  }

  send(bytes: Uint8Array): void {
    this.#request = { bytes, replyTo: this.host.replyTo };
    this.#post();
  }

  /** For when the request or its response may have been lost, or the reply address has changed. */
  resend(): void {
    if (!this.#request || this.#pushedBack) return;
    if (this.#request.replyTo !== this.host.replyTo) this.#renew();
    this.#post();
    this.#awaitResponse();
  }

  /** Returns whether the response ends the call. */
  receive(response: Envelope): boolean {
    if (answersAnother(response, this.method.name)) return false;
    if (isBusy(statusOf(response)) && this.#outlastsBusyAnswer()) return false;
    this.#end();
    this.sender?.resolve();
    try {
      this.receiver?.resolve(messageIn(this.method, response));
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
    if (this.host.env.clock.now() >= this.#expiresAtMs) {
      const { refusal } = this.host;
      if (refusal && !this.sent) return this.fail(refusal);
      const asked = `${quote(this.from)} did not answer ${this.method.name}`;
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
    const now = this.host.env.clock.now();
    const silenceMs = Math.max(now - this.#madeAtMs, shortestSilenceMs);
    this.#wakeAt(now + Math.min(silenceMs, longestSilenceMs));
  }

  #wakeAt(atMs: number): void {
    this.dueAtMs = Math.min(atMs, this.#expiresAtMs);
    this.host.deadlines.add(this);
  }

  #outlastsBusyAnswer(): boolean {
    const { clock, settings } = this.host.env;
    const pushbacks = this.#pushbacks;
    const atMs = clock.now() + Math.min(backoffMs(pushbacks + 1, settings), longestPushbackMs);
    const next = afterBusyAnswer(
      {
        copies: this.#tries,
        busyAnswers: ++this.#busyAnswers,
        pushbacks,
        isPausing: this.#pushedBack,
      },
      this.#request !== undefined && atMs < this.#expiresAtMs,
    );
    if (next === 'ask again') {
      this.#pushbacks++;
      this.#pushedBack = true;
      this.#wakeAt(atMs);
    }
    return next !== 'give up';
  }

  #renew(): void {
    const { replyTo } = this.host;
    const { bytes } = askAgain(this.#request!.bytes, ({ rpc }) => (rpc!.replyTo = replyTo));
    this.#request = { bytes, replyTo };
  }

  #post(): void {
    const { memoryOutbox } = this.host;
    this.#earlierTries = this.#tries;
    this.#confirmed = false;
    if (this.#item) memoryOutbox.withdraw(this.#item);
    this.#item = undefined;
    if (!this.host.canBeAnswered) return;
    const outgoing = { recipient: this.from, bytes: this.#request!.bytes };
    this.#item = memoryOutbox.post(outgoing, (refusal) => this.#settled(refusal));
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
    this.host.forget(this);
    this.host.deadlines.delete(this);
    if (this.#item) this.host.memoryOutbox.withdraw(this.#item);
    this.#forgetSignal?.();
  }
}
