import type { Clock, LimitWatch, Logger, Notice, ServerConnError } from '#base';
import type { Answer, Incoming, link, MethodInfo, Presence } from '#wire';
import type { Message } from '@bufbuild/protobuf';
import type {
  ActorRef,
  AnyActorRef,
  EventObject,
  InspectionEvent,
  Observer,
  Snapshot,
} from 'xstate';
import type { ConnectionSettings } from './options.js';
import type { Meta, RequestRef, Route } from './route.js';
import type { Claims } from './seams/claims.js';
import type { Decision, Intake } from './seams/intake.js';
import type { Outbox } from './seams/outbox.js';

export type { Presence };

/** The states of a connection. */
export type ConnectionState =
  | 'initial'
  | 'connecting'
  | 'handshaking'
  | 'registering'
  | 'ready'
  | 'reconnecting'
  | 'closing'
  | 'closed';

/** What a connection shows of itself. */
export interface ConnectionStatus {
  /** The edge in use, or being tried. */
  address: string;
  transport: 'link' | 'poll';
  /** Failures since it was last healthy. */
  attempt: number;
  enabled: boolean;
  /** Those that both we and the edge have. */
  capabilities: readonly string[];
  /** Why it is reconnecting, or why it closed without `stop`. */
  error: ServerConnError | undefined;
}

/** A snapshot of the connection's machine. */
export type ConnectionSnapshot = Snapshot<unknown> & {
  value: ConnectionState;
  context: ConnectionStatus;
  matches(state: ConnectionState): boolean;
};

/** The connection's machine, to watch. */
export type ConnectionActor = ActorRef<ConnectionSnapshot, EventObject>;

/** An error that no caller is there to catch. */
export interface LiveActors {
  /** Waits until the actor exists, sends, and says whether a transition takes the event. */
  deliver(systemId: string, event: { type: string }, signal: AbortSignal): Promise<boolean>;
}

/** One link stream, as frames. */
export interface LinkStream {
  write(frame: link.ClientFrame): void;
  /** After it, the listener is not called again. */
  close(): void;
}

export interface LinkListener {
  frame(frame: link.EdgeFrame): void;
  /** An error that gRPC gave has its status number as `code`. */
  end(error: unknown): void;
}

/** Resolves once the edge is reached, and rejects if it cannot be or the signal aborts. */
export type OpenLink = (
  target: { address: string; headers: Record<string, string>; signal: AbortSignal },
  listener: LinkListener,
) => Promise<LinkStream>;

/** Calls into the user's code for one message: at once, later, or with a rejection never. */
export type Supervise = (route: Route, meta: Meta, run: () => unknown) => unknown;

export interface ConnectionDependencies {
  settings: ConnectionSettings;
  intake: Intake;
  outbox: Outbox;
  claims: Claims;
  clock: Clock;
  logger: Logger;
  inspect?: Observer<InspectionEvent> | ((event: InspectionEvent) => void) | undefined;
  notify: (notice: Notice<'error'>) => void;
  live: LiveActors;
  supervise: Supervise;
  limitWatch: LimitWatch;
  /** In place of gRPC, for a simulation. */
  openLink?: OpenLink | undefined;
}

/** For an event that goes straight to the edge. */
export interface NotifyOptions {
  /** The recipient. Default: `remote`. */
  to?: string | undefined;
  /** Recipients drop a repeated id. Default: a new one. */
  id?: string | undefined;
  headers?: Record<string, string> | undefined;
  /** Default: `requestTimeoutMs`. */
  timeoutMs?: number | undefined;
  signal?: AbortSignal | undefined;
}

/** For a call. */
export interface RequestOptions extends Omit<NotifyOptions, 'id'> {
  /** Calls with one key run the handler once. Default: a new one. */
  idempotencyKey?: string | undefined;
  /** Pairs the response with this call, so no other may use it. Default: a new one. */
  correlationId?: string | undefined;
}

/** For the second half of a call. */
export interface AwaitOptions extends Pick<NotifyOptions, 'timeoutMs' | 'signal'> {
  /** Who was asked, where this process did not send the request. Default: `remote`. */
  from?: string | undefined;
}

/** A request that the edge has taken. */
export interface SentRequest {
  correlationId: string;
  idempotencyKey: string;
}

/** What a router has seen since the process started. */
export interface RouterCounts {
  routed: number;
  /** Undecodable, or its `key` or `event` threw. */
  rejected: number;
}

/** Counts since the process started, and what is under way now. */
export interface ConnectionStats {
  routers: Record<string, RouterCounts>;
  /** Envelopes from senders that are not accepted. */
  refusedSenders: number;
  /** Events and requests dropped because their time had passed. */
  expired: number;
  heartbeats: number;
  pendingCalls: number;
  unclaimedResponses: number;
  runningHandlers: number;
  waitingHandlers: number;
}

export interface Connection {
  readonly actor: ConnectionActor;
  readonly system: AnyActorRef['system'];
  readonly enabled: boolean;
  /** Resolves at the first `ready`. Rejects on a permanent refusal, or if `stop` comes first. */
  start(): Promise<void>;
  stop(options?: { timeoutMs?: number | undefined }): Promise<void>;
  addRoutes(routes: readonly Route[]): void;
  /** With false, resolves once no accept is in flight. */
  setReading(reading: boolean): Promise<void>;
  /** Both resolve when the edge has confirmed, or at once where there is no edge to tell. */
  enable(): Promise<void>;
  disable(): Promise<void>;
  request(method: MethodInfo, message: unknown, options?: RequestOptions): Promise<Message>;
  sendRequest(method: MethodInfo, message: unknown, options?: RequestOptions): Promise<SentRequest>;
  awaitResponse(
    method: MethodInfo,
    correlationId: string,
    options?: AwaitOptions,
  ): Promise<Message>;
  notify(method: MethodInfo, message: unknown, options?: NotifyOptions): Promise<void>;
  presence(mailboxes?: readonly string[], options?: { signal?: AbortSignal }): Promise<Presence[]>;
  /** Ingress's own dispatch. What has expired, and heartbeats, get no decision. */
  decide(incoming: readonly Incoming[]): Decision[];
  /** Serves a `QueuedDelivery`. */
  serve(bytes: Uint8Array, signal: AbortSignal): Promise<void>;
  /** Answers a request that a live route delivered. */
  reply(request: RequestRef, answer: Answer): void;
  stats(): ConnectionStats;
}

/** A response whose correlation id starts with this belongs to a durable call. */
export const durableCorrelationPrefix = 'durable:';
