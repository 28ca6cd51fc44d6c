export type {
  AwaitOptions,
  ConnectionActor,
  ConnectionOptions,
  ConnectionSnapshot,
  ConnectionState,
  MailboxClient,
  NotifyOptions,
  RequestOptions,
  SentRequest,
  TlsOptions,
} from '#connection';
export { deliveryOf } from '#durable';
export { EventNotAcceptedError, RequestTimeoutError, ServerConnError } from '#base';
export { StatusError, TooManyPendingRequestsError } from '#base';
export type { Clock, Logger, Outcome, StatusName } from '#base';
export { AdminService, defineMethod, payloadId } from '#wire';
export type { DefinedMethod, Method, Presence, RpcMethod } from '#wire';
export type { DatabaseSource, Transaction } from '#store';
export { durable, type Durable, type DurableOptions, type StoredChild } from './actors/durable.js';
export type * from './actors/types.js';
export { createRuntime } from './create-runtime.js';
export { reply, sendToActor, sendToServer, type ActorEvents } from './machines/actions.js';
export { fromRpc } from './machines/from-rpc.js';
export { fromRuntime, type RuntimeSnapshot } from './machines/from-runtime.js';
export type { CallOptions } from '#mail';
export type { PendingRequest, RequestOf, RoutedEvent } from './messages.js';
export type { DeployCheck } from './operations/check-deploy.js';
export type { DeadLetter, DeadLetters } from './operations/dead-letters.js';
export type { Health } from './operations/health.js';
export type { Notice, Notices } from '#base';
export type { RuntimeLimits, RuntimeOptions, ValueCodec } from './options.js';
export { handle, route } from './routes.js';
export type {
  AdaptedRoute,
  HandlerMeta,
  LocalRoute,
  Meta,
  PlainRoute,
  RouteFor,
} from './routes.js';
export type { Client, ClientMethod, MailOptions, Runtime } from './runtime.js';
