import type { MethodInfo } from '#wire';
import type { Message } from '@bufbuild/protobuf';

/** Names a request that is waiting for its answer. Plain data, which may be kept in context. */
export interface RequestRef {
  sender: string;
  /** `<service>/<method>`. */
  route: string;
  /** Empty where the message came as an event, which nobody waits on. */
  idempotencyKey: string;
  expiresAtMs?: number;
  /** The durable actor that it was routed to. */
  owner?: { actor: string; key: string };
}

/** What is known of a message besides its content. */
export interface MessageMeta {
  /** The mailbox that sent it. */
  sender: string;
  headers: Record<string, string>;
  /** The same on every delivery of this message. */
  idempotencyKey: string;
  /** The envelope's `msg_id`. A request that is sent again may have a new one. */
  messageId: string;
  /** The envelope's. Empty for most events. */
  correlationId: string;
  /** The envelope's `event_seq` on the edge. Zero for a call that was passed on without being stored. */
  sequence: number;
}

export interface Meta extends MessageMeta {
  /** Present where the method has an answer. */
  request?: RequestRef;
}

/** A handler's `Meta`. */
export interface HandlerMeta extends Meta {
  /** Aborts when the request expires, or when `stop` can wait no longer. */
  readonly signal: AbortSignal;
}

interface RouteBase {
  method: MethodInfo;
  /** Replaces the connection's `acceptFrom`. */
  acceptFrom?: ((sender: string) => boolean) | undefined;
}

type Adapter = (message: Message, meta: Meta) => { type: string };

export interface ActorRoute extends RouteBase {
  kind: 'actor';
  actor: string;
  key: (message: Message, meta: Meta) => string;
  event?: Adapter | undefined;
  create: boolean;
}

export interface HandlerRoute extends RouteBase {
  kind: 'handler';
  handler: (message: Message, meta: HandlerMeta) => unknown;
}

export interface LiveRoute extends RouteBase {
  kind: 'live';
  systemId: string;
  event?: Adapter | undefined;
}

export type Route = ActorRoute | HandlerRoute | LiveRoute;

/** What a machine receives from a route that has no `event` of its own. */
export function routedEvent({ method }: MethodInfo, message: Message, { sender, request }: Meta) {
  return request ? { type: method, message, sender, request } : { type: method, message, sender };
}
