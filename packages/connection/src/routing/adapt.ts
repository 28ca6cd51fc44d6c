import { atOnce } from '#base';
import { expectsAnswer, identityOf, isRequest, type Envelope, type MethodInfo } from '#wire';
import type { Message } from '@bufbuild/protobuf';
import { routedEvent, type ActorRoute, type LiveRoute, type Meta } from '../route.js';

export function metaOf(method: MethodInfo, envelope: Envelope): Meta {
  const { sender, headers, msgId: messageId, expiresAtUnixMs } = envelope;
  const idempotencyKey = identityOf(envelope);
  const correlationId = envelope.rpc?.correlationId ?? '';
  const sequence = Number(envelope.eventSeq);
  const meta: Meta = { sender, headers, idempotencyKey, messageId, correlationId, sequence };
  if (!expectsAnswer(method)) return meta;
  meta.request = {
    sender,
    route: method.name,
    idempotencyKey: isRequest(envelope) ? idempotencyKey : '',
    ...(expiresAtUnixMs > 0n && { expiresAtMs: Number(expiresAtUnixMs) }),
  };
  return meta;
}

export function eventOf(route: ActorRoute | LiveRoute, message: Message, meta: Meta) {
  if (!route.event) return routedEvent(route.method, message, meta);
  const event = atOnce('`event`', route.event(message, meta));
  if (typeof event?.type === 'string') return event;
  throw new Error('`event` must return an object with a string `type`');
}
