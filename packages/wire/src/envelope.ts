import { randomUUID } from 'node:crypto';
import { quote, ServerConnError } from '#base';
import { fromBinary } from '@bufbuild/protobuf';
import type { Any } from '@bufbuild/protobuf/wkt';
import { v7 as uuidV7 } from 'uuid';
import { encodeEnvelope } from './envelope-writer.js';
import {
  EnvelopeSchema,
  RpcMeta_Kind as Kind,
  type Envelope,
} from './gen/mailbox/v1/mailbox_pb.js';
import { routeName, type MethodInfo } from './method.js';

export const protocolVersion = 1;

/** Leaves room under gRPC's 4 MiB receive limit for the frame around an envelope. */
export const maxEnvelopeBytes = 3 * 1024 * 1024;

export const heartbeat = { service: 'clientconn.v1.HeartbeatService', method: 'Heartbeat' };

/** What a runtime puts on every envelope it sends. */
export interface Stamp {
  mailbox: string;
  appVersion: number;
  acceptAppVersions?: readonly number[];
}

/** What an envelope lists as the versions of its sender. Undefined if it speaks only one. */
export const spokenVersions = ({ appVersion, acceptAppVersions }: Stamp) =>
  acceptAppVersions?.length ? [appVersion, ...acceptAppVersions] : undefined;

/** An envelope that has been encoded, once, for sending. */
export interface Outgoing {
  recipient: string;
  bytes: Uint8Array;
}

/** One that has just been built, and so names the mailbox whose outbox it belongs in. */
export type Built = Outgoing & { sender: string };

/** An envelope that has arrived, with the bytes it came as. */
export interface Incoming {
  envelope: Envelope;
  bytes: Uint8Array;
}

export const decodeEnvelope = (bytes: Uint8Array): Envelope => fromBinary(EnvelopeSchema, bytes);

/** Rising, so that a recipient's receipts are appended to its index rather than scattered. */
export const mintEventId = () => `delivery-v1:${uuidV7()}`;

export const mintIdempotencyKey = () => randomUUID().replaceAll('-', '');

export function checkEnvelopeSize(bytes: Uint8Array, what: string): Uint8Array {
  if (bytes.length <= maxEnvelopeBytes) return bytes;
  throw new ServerConnError(
    'MESSAGE_TOO_LARGE',
    `${what} is ${bytes.length} bytes, over the limit of ${maxEnvelopeBytes} for one envelope. Split it, or send a reference to the data.`,
  );
}

interface Message {
  method: Pick<MethodInfo, 'service' | 'method'>;
  to: string;
  body: Any | undefined;
  headers?: Record<string, string> | undefined;
  now: number;
  expiresAtMs?: number | undefined;
  /** Default: a request's correlation id, or an event's id. */
  messageId?: string | undefined;
}

function build(
  stamp: Stamp,
  message: Message,
  id: string,
  rpc: { kind: Kind; replyTo: string; correlationId?: string },
): Built {
  const { service, method } = message.method;
  for (const [name, value] of Object.entries(message.headers ?? {})) {
    if (typeof value === 'string') continue;
    throw new ServerConnError('INVALID_ARGUMENT', `The header ${quote(name)} must be a string.`);
  }
  const bytes = encodeEnvelope({
    protocolVersion,
    arkProtocolVersion: stamp.appVersion,
    appVersions: spokenVersions(stamp),
    msgId: message.messageId ?? rpc.correlationId ?? id,
    idempotencyKey: id,
    sender: stamp.mailbox,
    recipient: message.to,
    createdAtUnixMs: BigInt(message.now),
    expiresAtUnixMs: BigInt(Math.ceil(message.expiresAtMs ?? 0)),
    headers: message.headers,
    body: message.body,
    rpc: { service, method, ...rpc },
  });
  checkEnvelopeSize(bytes, `This ${method} message`);
  return { sender: stamp.mailbox, recipient: message.to, bytes };
}

export function buildEvent(stamp: Stamp, event: Message & { id?: string | undefined }): Built {
  return build(stamp, event, event.id ?? mintEventId(), {
    kind: Kind.EVENT,
    replyTo: stamp.mailbox,
  });
}

export function buildRequest(
  stamp: Stamp,
  request: Message & { idempotencyKey: string; correlationId: string; replyTo: string },
): Built {
  const { idempotencyKey, correlationId, replyTo } = request;
  return build(stamp, request, idempotencyKey, { kind: Kind.REQUEST, correlationId, replyTo });
}

export const isRequest = ({ rpc }: Envelope) => rpc?.kind === Kind.REQUEST;

export const routeOf = ({ rpc }: Envelope) => routeName(rpc?.service ?? '', rpc?.method ?? '');

/** What tells a duplicate from a new message of the same sender and method. An envelope without ids is known by its sequence. */
export const identityOf = (envelope: Envelope): string =>
  envelope.idempotencyKey || envelope.msgId || `seq:${envelope.eventSeq}`;

export const hasExpired = ({ expiresAtUnixMs }: Envelope, now: number) =>
  expiresAtUnixMs > 0n && expiresAtUnixMs <= now;
