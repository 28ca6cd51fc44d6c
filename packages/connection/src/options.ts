import { randomUUID } from 'node:crypto';
import {
  countOption,
  defaultBackoff,
  durationOption,
  functionOption,
  hostOf,
  mailboxOption,
  maxNameBytes,
  methodsOption,
  nameProblem,
  pemOption,
  replyAddress,
} from '#base';
import type {
  AckUpToRequest,
  AckUpToResponseSchema,
  PullRequest,
  PullResponseSchema,
  SendRequest,
  SendResponseSchema,
} from '#wire';
import * as v from 'valibot';
import type { DescMessage, MessageInitShape } from '@bufbuild/protobuf';

type Unary<Request, Response extends DescMessage> = (
  request: Request,
  options: { signal: AbortSignal; headers: Record<string, string> },
) => Promise<MessageInitShape<Response> | void>;

/** Your own client of `mailbox.v1.MailboxService`. Its responses may be plain objects. */
export interface MailboxClient {
  send: Unary<SendRequest, typeof SendResponseSchema>;
  pull: Unary<PullRequest, typeof PullResponseSchema>;
  ackUpTo: Unary<AckUpToRequest, typeof AckUpToResponseSchema>;
}

/** Certificates and keys, as PEM. */
export interface TlsOptions {
  /** The authorities to trust, in place of the system's. */
  ca?: string | Uint8Array | undefined;
  /** Our certificate chain, for an edge that asks for one. Needs `key`. */
  cert?: string | Uint8Array | undefined;
  key?: string | Uint8Array | undefined;
  /** The name to expect in the edge's certificate, where it is not the host's. */
  serverName?: string | undefined;
}

type Sourced<T> = T | Promise<T>;

/** How a runtime reaches its edge, and whom it listens to. */
export interface ConnectionOptions {
  /** `host:port`, a list of them to try in turn, or your own client. */
  edge: string | readonly string[] | MailboxClient;
  /** Our mailbox. */
  mailbox: string;
  /** The default recipient. */
  remote?: string | undefined;
  /** Senders whose events and requests are accepted. Default: `remote` if set, else anyone. */
  acceptFrom?: readonly string[] | ((sender: string) => boolean) | undefined;
  /** The application's version, stamped on every envelope. Default 1. */
  appVersion?: number | undefined;
  /** Versions to read besides `appVersion`. */
  acceptAppVersions?: readonly number[] | undefined;
  /** A bearer token. A function is asked again on every reconnect. */
  token?: string | (() => Sourced<string>) | undefined;
  /** Default: on for any address but loopback. */
  tls?: boolean | TlsOptions | undefined;
  /**
   * Extra envelope headers and gRPC metadata, asked for at the time of sending. For a call that
   * carries no envelope, `recipient` is our own mailbox.
   */
  headers?: ((call: { recipient: string }) => Sourced<Record<string, string>>) | undefined;
  /** Default `'auto'`: the link, or polling where the edge has none. */
  transport?: 'auto' | 'link' | 'poll' | undefined;
  /** Tells this process from the others of its mailbox. Default: random. */
  instanceId?: string | undefined;
  /** With false, no event or request is taken before `enable()`. Default true. */
  autoEnable?: boolean | undefined;
  /** Offered to the edge in the link's handshake. */
  capabilities?: readonly string[] | undefined;
  /** For each of connect, handshake and registration. Default 5,000. */
  handshakeTimeoutMs?: number | undefined;
  /** How long the edge may take to confirm a send or an ack. Default 30,000. */
  sendTimeoutMs?: number | undefined;
  /** A heartbeat goes to `remote` after this long without a send. Default 30,000; zero for none. */
  heartbeatIntervalMs?: number | undefined;
  /** An idle link is pinged this often. Default 15,000. */
  pingIntervalMs?: number | undefined;
  /** A link that is silent for this long is given up. Default 45,000. */
  pingTimeoutMs?: number | undefined;
  /** Handlers that run at once; the rest wait. Default 256. */
  maxConcurrentHandlers?: number | undefined;
  /** Requests remembered in memory, waiting, running or answered. Default 10,000. */
  replayCacheSize?: number | undefined;
  /** How long an answer stays in memory. Default 300,000. */
  replayTtlMs?: number | undefined;
  /** Calls pending at once; more are refused. Default 2,048; zero for no limit. */
  maxInFlightRequests?: number | undefined;
  /** The default `timeoutMs` of a call. Default 30,000. */
  requestTimeoutMs?: number | undefined;
  /** Envelopes in one pull, when polling. Default 50. */
  pullMaxEnvelopes?: number | undefined;
  /** How long an empty pull waits, when polling. Default 5,000. */
  pullWaitMs?: number | undefined;
  /** The first wait after a failure. It doubles each time. Default 200. */
  retryBaseMs?: number | undefined;
  /** The longest wait after a failure. Default 30,000. */
  retryMaxMs?: number | undefined;
  /** The longest life of a waiter, or of a response that nobody has claimed. Default 600,000. */
  waiterTtlMs?: number | undefined;
}

const uint32 = v.pipe(countOption(), v.maxValue(2 ** 32 - 1, 'must fit in 32 bits'));

const isAddress = (text: unknown) =>
  typeof text === 'string' && hostOf(text) !== undefined && !/:0+$/.test(text);

const mailboxClient = methodsOption<MailboxClient>('send', 'pull', 'ackUpTo');

const edge = v.custom<ConnectionOptions['edge']>(
  (value) =>
    Array.isArray(value)
      ? value.length > 0 && value.every(isAddress)
      : isAddress(value) || v.is(mailboxClient, value),
  'must be "host:port" with no scheme, a list of those, or an object with the methods send, pull, ackUpTo',
);

const pem = v.optional(pemOption);

const tlsOptions = v.pipe(
  v.strictObject({ ca: pem, cert: pem, key: pem, serverName: v.optional(v.string()) }),
  v.check(({ cert, key }) => !cert === !key, 'must have both cert and key, or neither'),
);

const tls = v.lazy((value) => (typeof value === 'object' ? tlsOptions : v.boolean()));

const acceptFrom = v.lazy((value) =>
  typeof value === 'function'
    ? functionOption<(sender: string) => boolean>()
    : v.array(mailboxOption, 'must be a list of mailboxes, or a function'),
);

const token = v.custom<NonNullable<ConnectionOptions['token']>>(
  (value) => typeof value === 'function' || (typeof value === 'string' && value !== ''),
  'must be a string that is not empty, or a function that gives one',
);

export const connectionOptions = v.pipe(
  v.strictObject({
    edge,
    mailbox: mailboxOption,
    remote: v.optional(mailboxOption),
    acceptFrom: v.optional(acceptFrom),
    appVersion: v.optional(uint32, 1),
    acceptAppVersions: v.optional(v.array(uint32), []),
    token: v.optional(token),
    tls: v.optional(tls),
    headers: v.optional(functionOption<NonNullable<ConnectionOptions['headers']>>()),
    transport: v.optional(v.picklist(['auto', 'link', 'poll']), 'auto'),
    instanceId: v.optional(mailboxOption, () => randomUUID()),
    autoEnable: v.optional(v.boolean(), true),
    capabilities: v.optional(v.array(v.string()), []),
    handshakeTimeoutMs: v.optional(durationOption, 5_000),
    sendTimeoutMs: v.optional(durationOption, 30_000),
    heartbeatIntervalMs: v.optional(
      v.lazy((value) => (value === 0 ? v.number() : durationOption)),
      30_000,
    ),
    pingIntervalMs: v.optional(durationOption, 15_000),
    pingTimeoutMs: v.optional(durationOption, 45_000),
    maxConcurrentHandlers: v.optional(countOption(), 256),
    replayCacheSize: v.optional(countOption(), 10_000),
    replayTtlMs: v.optional(durationOption, 300_000),
    maxInFlightRequests: v.optional(countOption(0), 2048),
    requestTimeoutMs: v.optional(durationOption, 30_000),
    pullMaxEnvelopes: v.optional(uint32, 50),
    pullWaitMs: v.optional(v.pipe(durationOption, v.integer('must be a whole number')), 5_000),
    retryBaseMs: v.optional(durationOption, defaultBackoff.retryBaseMs),
    retryMaxMs: v.optional(durationOption, defaultBackoff.retryMaxMs),
    waiterTtlMs: v.optional(durationOption, 600_000),
  }),
  v.forward(
    v.check(
      ({ edge, transport }) => transport !== 'link' || !v.is(mailboxClient, edge),
      'cannot be "link" when edge is your own client, which can only poll',
    ),
    ['transport'],
  ),
  v.forward(
    v.check(
      ({ pingIntervalMs, pingTimeoutMs }) => pingTimeoutMs > pingIntervalMs,
      'must be longer than pingIntervalMs',
    ),
    ['pingTimeoutMs'],
  ),
  v.forward(
    v.check(
      ({ mailbox, instanceId }) => nameProblem(replyAddress(mailbox, instanceId)) === undefined,
      `must leave room for "#" and the instanceId within ${maxNameBytes} bytes`,
    ),
    ['mailbox'],
  ),
);

/** `ConnectionOptions`, checked and with its defaults. */
export type ConnectionSettings = v.InferOutput<typeof connectionOptions>;
