import type { Notice, Notices } from '#base';
import type {
  AwaitOptions,
  ConnectionActor,
  NotifyOptions,
  RequestOptions,
  SentRequest,
} from '#connection';
import type { Method, Presence, RpcMethod } from '#wire';
import type { DescMessage, DescService, MessageInitShape, MessageShape } from '@bufbuild/protobuf';
import type { AnyActorRef, Subscription } from 'xstate';
import type { MachineOf } from './actors/durable.js';
import type { Abortable, Actors, SendOptions } from './actors/types.js';
import type { InputInit, Output, UnaryNames } from './messages.js';
import type { DeployCheck } from './operations/check-deploy.js';
import type { DeadLetters } from './operations/dead-letters.js';
import type { Health } from './operations/health.js';
import type { RouteFor } from './routes.js';

// An interface, so that the method stays in the type, where the confinement check reads it.
/** `request`, for one method. */
export interface ClientMethod<M extends { input: DescMessage; output: DescMessage }> {
  (
    message: MessageInitShape<M['input']>,
    options?: RequestOptions,
  ): Promise<MessageShape<M['output']>>;
}

/** One typed function for each unary method of a service. */
export type Client<S extends DescService> = { [K in UnaryNames<S>]: ClientMethod<S['method'][K]> };

/** For a durable event to another mailbox. */
export interface MailOptions extends SendOptions {
  /** One recipient or several. Default: `remote`. */
  to?: string | readonly string[] | undefined;
  headers?: Record<string, string> | undefined;
}

/** One process's durable actors and its connection. */
export interface Runtime<A = Record<never, never>> extends AsyncDisposable {
  /**
   * Migrates, recovers and connects. Resolves at the first `ready`. Actors and `send` work from the
   * moment it is called. If it rejects, the runtime has stopped.
   */
  start(options?: Abortable): Promise<void>;
  /** Drains for up to `timeoutMs` (default 10,000), acks, releases its leases, and fails pending calls. */
  stop(options?: { timeoutMs?: number | undefined }): Promise<void>;
  /** The connection's machine. */
  readonly connection: ConnectionActor;
  /** The connection's actor system. Routers are at `router:<service>/<method>`. */
  readonly system: AnyActorRef['system'];
  readonly actors: { [Name in keyof A]: Actors<MachineOf<A[Name]>> };
  /** Before or after `start`. Events that lacked one of these routes are then delivered. */
  addRoutes(...routes: RouteFor<A>[]): void;
  /** A durable event. Resolves when it is stored in the outbox. */
  send<M extends Method>(
    method: M,
    message: InputInit<NoInfer<M>>,
    options?: MailOptions,
  ): Promise<void>;
  /** A unary call that survives reconnects, though not a crash of this process. */
  request<M extends RpcMethod>(
    method: M,
    message: InputInit<NoInfer<M>>,
    options?: RequestOptions,
  ): Promise<Output<M>>;
  /** `request`, for each method of a service. */
  client<S extends DescService>(
    service: S,
    defaults?: Omit<RequestOptions, 'idempotencyKey' | 'correlationId'>,
  ): Client<S>;
  /** The first half of `request`. */
  sendRequest<M extends RpcMethod>(
    method: M,
    message: InputInit<NoInfer<M>>,
    options?: RequestOptions,
  ): Promise<SentRequest>;
  /** The second half of `request`. */
  awaitResponse<M extends RpcMethod>(
    method: M,
    correlationId: string,
    options?: AwaitOptions,
  ): Promise<Output<M>>;
  /** An event sent straight to the edge, without the outbox. */
  notify<M extends Method>(
    method: M,
    message: InputInit<NoInfer<M>>,
    options?: NotifyOptions,
  ): Promise<void>;
  /** Which of these mailboxes, or of all, are connected over the link. */
  presence(mailboxes?: readonly string[], options?: Abortable): Promise<Presence[]>;
  /** Takes events and requests again. */
  enable(): Promise<void>;
  /** Takes no new events or requests. Replies still arrive. */
  disable(): Promise<void>;
  readonly deadLetters: DeadLetters;
  /** Liveness, readiness and backlogs. It never rejects. */
  health(): Promise<Health>;
  /**
   * Loads every stored actor under this code, and names those that it would hold. It changes nothing,
   * runs no effect, and needs no `start`.
   */
  checkDeploy(): Promise<DeployCheck>;
  on<Type extends keyof Notices>(
    type: Type,
    listener: (notice: Notice<Type>) => void,
  ): Subscription;
}
