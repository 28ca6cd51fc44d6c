import {
  checkName,
  deferred,
  parseOptions,
  quote,
  ServerConnError,
  TooManyPendingRequestsError,
} from '#base';
import { buildEvent, buildRequest, mintIdempotencyKey, packBody, traceSend } from '#wire';
import type { MethodInfo } from '#wire';
import type { Message } from '@bufbuild/protobuf';
import type { AwaitOptions, NotifyOptions, RequestOptions, SentRequest } from '../contract.js';
import type { LiveSender } from '../egress/live-sender.js';
import type { Environment } from '../environment.js';
import { abortedError, closedError } from '../errors/call-errors.js';
import { Call, messageIn } from './call.js';
import { awaitOptions, notifyOptions, requestOptions } from './call-options.js';
import type { PendingCalls } from './pending-calls.js';

/** The calls and notifications that a process makes. Every failure is a rejection. */
export class Caller {
  readonly #limitReached: () => void;
  #notifying = 0;

  constructor(
    private readonly env: Environment,
    private readonly calls: PendingCalls,
    private readonly liveSender: LiveSender,
  ) {
    const reached = `Calls are refused, since connection.maxInFlightRequests (${env.settings.maxInFlightRequests}) are pending.`;
    this.#limitReached = env.limitWatch.add(() =>
      this.#hasRoom(Math.max(calls.pending, this.#notifying)) ? [] : [reached],
    );
  }

  async request(method: MethodInfo, message: unknown, options?: RequestOptions): Promise<Message> {
    const receiver = deferred<Message>();
    this.#call('request', method, message, options, { receiver });
    return receiver.promise;
  }

  async sendRequest(method: MethodInfo, message: unknown, options?: RequestOptions) {
    const sender = deferred();
    const sent = this.#call('sendRequest', method, message, options, { sender });
    await sender.promise;
    return sent;
  }

  async awaitResponse(method: MethodInfo, correlationId: string, options: AwaitOptions = {}) {
    const { from, timeoutMs, signal } = parseOptions('awaitResponse', awaitOptions, options);
    checkName('correlation id', correlationId);
    const calls = this.calls;
    let call = calls.get(correlationId);
    if (call?.receiver) {
      const message = `Something already waits for the response ${quote(correlationId)}.`;
      throw new ServerConnError('INVALID_ARGUMENT', message, { outcome: 'unknown' });
    }
    if (!call) {
      const asked = calls.whoWasAsked(correlationId) ?? this.#mailbox(from, 'from');
      const response = calls.claim(asked, correlationId);
      if (response) return messageIn(method, response);
      if (calls.closedBy) throw closedError(calls.closedBy, true);
      call = new Call(calls, method, correlationId, asked);
      calls.add(call);
    }
    const { promise } = (call.receiver = deferred<Message>());
    call.limit(this.#timeout(timeoutMs), signal);
    return promise;
  }

  async notify(method: MethodInfo, message: unknown, options: NotifyOptions = {}): Promise<void> {
    const { to, id, headers, timeoutMs, signal } = parseOptions('notify', notifyOptions, options);
    this.#admit(this.#notifying, signal);
    const { clock, settings } = this.env;
    const now = clock.now();
    const body = packBody(method.input, message);
    const event = buildEvent(settings, { method, to: this.#mailbox(to), body, headers, now, id });
    const sending = traceSend(event);
    this.#notifying++;
    try {
      const delivered = this.liveSender.deliver(event, now + this.#timeout(timeoutMs), signal);
      sending?.endWith(delivered);
      await delivered;
    } finally {
      this.#notifying--;
    }
  }

  #call(
    name: string,
    method: MethodInfo,
    message: unknown,
    given: RequestOptions | undefined,
    { sender, receiver }: Partial<Pick<Call, 'sender' | 'receiver'>>,
  ): SentRequest {
    const options = given === undefined ? {} : parseOptions(name, requestOptions, given);
    const calls = this.calls;
    this.#admit(calls.pending, options.signal);
    const messageId = mintIdempotencyKey();
    const { idempotencyKey = messageId, correlationId = messageId, headers } = options;
    const to = this.#mailbox(options.to);
    if (options.correlationId !== undefined) this.#takeOver(correlationId, to);
    const timeoutMs = this.#timeout(options.timeoutMs);
    const now = this.env.clock.now();
    const request = buildRequest(this.env.settings, {
      method,
      to,
      body: packBody(method.input, message),
      headers,
      now,
      expiresAtMs: now + timeoutMs,
      messageId,
      idempotencyKey,
      correlationId,
      replyTo: calls.replyTo,
    });
    traceSend(request)?.endWith((receiver ?? sender)!.promise);
    const call = new Call(calls, method, correlationId, to);
    call.sender = sender;
    call.receiver = receiver;
    calls.add(call);
    call.send(request.bytes);
    call.limit(timeoutMs, options.signal);
    return { correlationId, idempotencyKey };
  }

  /** An id that its caller chose may have been used before, and an old response is not this call's. */
  #takeOver(correlationId: string, to: string): void {
    if (this.calls.get(correlationId)) {
      const message = `A call with the correlationId ${quote(correlationId)} is still pending. Nothing was sent.`;
      throw new ServerConnError('INVALID_ARGUMENT', message);
    }
    this.calls.claim(to, correlationId);
  }

  #admit(pending: number, signal: AbortSignal | undefined): void {
    if (this.calls.closedBy) throw closedError(this.calls.closedBy, false);
    if (signal?.aborted) throw abortedError(signal, false);
    if (this.#hasRoom(pending)) return;
    this.#limitReached();
    throw new TooManyPendingRequestsError(
      `${pending} calls are pending, the limit of connection.maxInFlightRequests. Nothing was sent: try again, or raise the limit.`,
    );
  }

  #hasRoom(pending: number): boolean {
    const limit = this.env.settings.maxInFlightRequests;
    return limit === 0 || pending < limit;
  }

  #timeout(timeoutMs = this.env.settings.requestTimeoutMs): number {
    return Math.min(timeoutMs, this.env.settings.waiterTtlMs);
  }

  #mailbox(given = this.env.settings.remote, option = 'to'): string {
    if (given !== undefined) return given;
    const message = `No mailbox is named. Pass \`${option}\`, or set connection.remote.`;
    throw new ServerConnError('NO_RECIPIENT', message);
  }
}
