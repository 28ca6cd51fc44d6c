import {
  checkName,
  digest,
  mailboxProblem,
  parseOptions,
  quote,
  receiptId,
  ServerConnError,
  StatusError,
} from '#base';
import { correlationIdOption, durableCorrelationPrefix } from '#connection';
import type { ConnectionSettings, RequestRef, Route } from '#connection';
import { requestIdOf, type ActorAddress, type NamedCall, type Posted, type Wire } from '#durable';
import {
  askAgain,
  buildEvent,
  buildRequest,
  buildResponse,
  failureAnswer,
  mintEventId,
  packBody,
  successAnswer,
} from '#wire';
import type { Answer, Asker, Built, MethodInfo, Outgoing } from '#wire';
import * as v from 'valibot';
import { CallIds } from './call-ids.js';

export interface EventOptions {
  to?: string | readonly string[] | undefined;
  id?: string | undefined;
  headers?: Record<string, string> | undefined;
}

/** One call of `fromRpc`. */
export interface CallOptions {
  /** The recipient. Default: `remote`. */
  to?: string | undefined;
  /** Default: `requestTimeoutMs`. */
  timeoutMs?: number | undefined;
  /** Calls with one key run the handler once. Default: a new one on each entry into the state. */
  idempotencyKey?: string | undefined;
  /** Pairs the response with this call, so no other actor may use it. Default: a new one. */
  correlationId?: string | undefined;
  headers?: Record<string, string> | undefined;
}

const chosenId = v.object({ correlationId: correlationIdOption });

/** Requests are told apart by their method too, and must not be taken for an event of the same id. */
export const requestReceiptId = (route: string, idempotencyKey: string) =>
  receiptId(`${route} ${idempotencyKey}`);

export const requestIdFor = ({ sender, route, idempotencyKey }: RequestRef) =>
  requestIdOf(sender, requestReceiptId(route, idempotencyKey));

export const noConnection = () =>
  new ServerConnError(
    'NO_CONNECTION',
    'This runtime has no connection. Give createRuntime the "connection" option.',
  );

/** A call is always sent from the mailbox that made it, whichever process hosts its actor by then. */
const postedCall = (request: Outgoing, call: NamedCall): Posted => ({
  ...request,
  sender: call.mailbox,
  namedCall:
    call.correlationId === call.sealed
      ? undefined
      : { ...call, expiresAt: Math.ceil(call.expiresAt) },
});

/** Writes this runtime's outgoing mail, without sending it. It does no I/O, so a step may use it. */
export class EnvelopeMaker implements Wire {
  readonly callIds = new CallIds();

  constructor(
    private readonly connection: ConnectionSettings | undefined,
    private readonly routes: ReadonlyMap<string, Route>,
  ) {}

  get #settings(): ConnectionSettings {
    if (!this.connection) throw noConnection();
    return this.connection;
  }

  events(
    method: MethodInfo,
    message: unknown,
    { to, id = mintEventId(), headers }: EventOptions,
    now: number,
  ): Built[] {
    checkName('id', id);
    const body = packBody(method.input, message);
    const recipients = Array.isArray(to) ? (to as string[]) : [to as string | undefined];
    return recipients.map((recipient) =>
      buildEvent(this.#settings, {
        method,
        to: this.#recipient(recipient),
        body,
        id,
        headers,
        now,
      }),
    );
  }

  request(
    method: MethodInfo,
    message: unknown,
    options: CallOptions,
    caller: { address: ActorAddress; callId: string; now: number },
  ) {
    const { mailbox, requestTimeoutMs } = this.#settings;
    const {
      timeoutMs = requestTimeoutMs,
      idempotencyKey = digest(caller.callId),
      headers,
    } = options;
    checkName('idempotency key', idempotencyKey);
    if (!(timeoutMs > 0 && timeoutMs < 1e15)) {
      throw new ServerConnError(
        'INVALID_ARGUMENT',
        'timeoutMs must be a finite number above zero.',
      );
    }
    const expiresAt = caller.now + timeoutMs;
    const sealed = this.callIds.seal(caller.address, caller.callId);
    const { correlationId = sealed } = parseOptions('fromRpc', chosenId, options);
    const request = buildRequest(this.#settings, {
      method,
      to: this.#recipient(options.to),
      body: packBody(method.input, message),
      headers,
      now: caller.now,
      expiresAtMs: expiresAt,
      idempotencyKey,
      messageId: sealed,
      correlationId,
      replyTo: mailbox,
    });
    const call = { mailbox, correlationId, callId: caller.callId, sealed, expiresAt };
    return { request: postedCall(request, call), expiresAt };
  }

  /** A request that `request` has made, to be sent again from now on. */
  renew(
    request: Uint8Array,
    caller: { address: ActorAddress; callId: string; newId: string; now: number },
  ) {
    const { address, callId, newId, now } = caller;
    const sealed = this.callIds.seal(address, newId);
    let call!: NamedCall;
    const renewed = askAgain(request, (envelope) => {
      const { sender: mailbox, rpc } = envelope;
      envelope.expiresAtUnixMs += BigInt(now) - envelope.createdAtUnixMs;
      envelope.createdAtUnixMs = BigInt(now);
      if (rpc!.correlationId.startsWith(durableCorrelationPrefix)) rpc!.correlationId = sealed;
      if (envelope.idempotencyKey === digest(callId)) envelope.idempotencyKey = digest(newId);
      const expiresAt = Number(envelope.expiresAtUnixMs);
      call = { mailbox, correlationId: rpc!.correlationId, callId: newId, sealed, expiresAt };
    });
    return { request: postedCall(renewed, call), expiresAt: call.expiresAt };
  }

  answer(request: RequestRef, message: unknown): Answer {
    if (message instanceof StatusError) return failureAnswer(message);
    const route = this.routes.get(request.route);
    if (route) return successAnswer(route.method.output, message);
    throw new ServerConnError(
      'UNKNOWN_ROUTE',
      `reply needs the route of ${quote(request.route)}, which this runtime lacks. Keep a route until its requests are answered.`,
    );
  }

  respond(asker: string, answer: Answer, now: number): Built {
    return buildResponse(this.#settings, JSON.parse(asker) as Asker, answer, now);
  }

  #recipient(to = this.#settings.remote): string {
    if (to === undefined) {
      throw new ServerConnError(
        'NO_RECIPIENT',
        'This message has no recipient. Pass "to", or set connection.remote.',
      );
    }
    checkName('recipient', to, mailboxProblem);
    return to;
  }
}
