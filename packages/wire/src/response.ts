import { fieldOf, ServerConnError, StatusError, statusNames } from '#base';
import { create, fromBinary, toBinary, type DescMessage, type Message } from '@bufbuild/protobuf';
import { base64Decode, base64Encode, WireType } from '@bufbuild/protobuf/wire';
import { EmptySchema } from '@bufbuild/protobuf/wkt';
import { packBody, unpackBody } from './body.js';
import {
  checkEnvelopeSize,
  decodeEnvelope,
  mintIdempotencyKey,
  protocolVersion,
  spokenVersions,
  type Built,
  type Stamp,
} from './envelope.js';
import { encodeEnvelope, extendEnvelope } from './envelope-writer.js';
import { StatusSchema } from './gen/google/rpc/status_pb.js';
import {
  EnvelopeSchema,
  RpcMeta_Kind as Kind,
  type Envelope,
} from './gen/mailbox/v1/mailbox_pb.js';
import { routeName } from './method.js';

export const statusHeader = 'mailboxrpc.grpc_status_b64';

/**
 * The half of a response that does not depend on who asked, so that it can be stored and replayed:
 * an encoded envelope with only a body or a status.
 */
export type Answer = Uint8Array;

/** The other half, as plain data. */
export interface Asker {
  service: string;
  method: string;
  replyTo: string;
  correlationId: string;
  /** The mailbox that was asked, and the request's version. Requests stored in format 1 have neither. */
  mailbox?: string;
  appVersion?: number;
}

export function askerOf({ rpc, sender, arkProtocolVersion }: Envelope): Asker {
  const { service = '', method = '', replyTo, correlationId = '' } = rpc ?? {};
  return {
    service,
    method,
    replyTo: replyTo || sender,
    correlationId,
    appVersion: arkProtocolVersion,
  };
}

export function successAnswer(output: DescMessage = EmptySchema, message?: unknown): Answer {
  if (message === undefined && output.typeName !== EmptySchema.typeName) {
    throw new ServerConnError(
      'INVALID_MESSAGE',
      `The response must be a ${output.typeName}, and nothing was returned. Return it, or {} for an empty one.`,
    );
  }
  return checkEnvelopeSize(encodeEnvelope({ body: packBody(output, message) }), 'This response');
}

const headersTag = (EnvelopeSchema.field.headers.number << 3) | WireType.LengthDelimited;

export const isBusy = (error: unknown): error is StatusError =>
  error instanceof StatusError && error.status === 'RESOURCE_EXHAUSTED';

/** `RESOURCE_EXHAUSTED` is no result. It says "ask again with the same key", and so is never kept. */
export const asksAgain = (answer: Answer) =>
  // Only a failure begins with a header, so a success is not decoded.
  answer[0] === headersTag && isBusy(statusOf(decodeEnvelope(answer)));

/** Only a `StatusError` is shown to the caller, and doubt stays doubt. */
export function failureAnswer(error: unknown): Answer {
  const { status, message, details } = statusErrorFor(error);
  const code = statusNames.indexOf(status) + 1;
  const bytes = toBinary(
    StatusSchema,
    create(StatusSchema, { code, message, details: [...details] }),
  );
  return checkEnvelopeSize(
    encodeEnvelope({ headers: { [statusHeader]: base64Encode(bytes) } }),
    'This error',
  );
}

const received = new WeakSet<Error>();

/** Whether the error is another mailbox's answer to a call, and so was not made in this process. */
export const wasReceived = (error: Error) => received.has(error);

function statusErrorFor(error: unknown): StatusError {
  // Another service's "ask again" is not the handler's, which may have done half of its work by then.
  if (isBusy(error) && wasReceived(error))
    return new StatusError('UNAVAILABLE', error.message, error.details);
  if (error instanceof StatusError) return error;
  return isDoubt(error)
    ? new StatusError('DEADLINE_EXCEEDED', 'The handler did not learn the outcome of its own call.')
    : new StatusError('INTERNAL', "The handler failed. The recipient's log has the cause.");
}

/** Doubt counts however it was wrapped: as a cause, or among the errors of an `AggregateError`. */
function isDoubt(error: unknown): boolean {
  const found = new Set([error]);
  for (const each of found) {
    if (each instanceof ServerConnError && each.outcome === 'unknown') return true;
    const [cause, errors] = [fieldOf(each, 'cause'), fieldOf(each, 'errors')];
    for (const inner of Array.isArray(errors) ? [cause, ...errors] : [cause]) found.add(inner);
  }
  return false;
}

/** It comes from the mailbox that was asked, and in the version that it was asked in. */
export function buildResponse(stamp: Stamp, asker: Asker, answer: Answer, now: number): Built {
  const { service, method, correlationId, replyTo, mailbox: sender = stamp.mailbox } = asker;
  const bytes = extendEnvelope(answer, {
    protocolVersion,
    arkProtocolVersion: asker.appVersion || stamp.appVersion,
    appVersions: spokenVersions(stamp),
    msgId: mintIdempotencyKey(),
    sender,
    recipient: replyTo,
    createdAtUnixMs: BigInt(now),
    rpc: { kind: Kind.RESPONSE, service, method, correlationId },
  });
  return { sender, recipient: replyTo, bytes };
}

/** What to send in place of a response that is too large for the edge, so that its caller hears why. */
export function standInFor(
  bytes: Uint8Array,
  refusalCode: unknown,
  now: number,
): Built | undefined {
  if (refusalCode !== 'ENVELOPE_TOO_LARGE') return undefined;
  const response = decodeEnvelope(bytes);
  if (response.rpc?.kind !== Kind.RESPONSE) return undefined;
  const message = `The request was handled, but its response of ${bytes.length} bytes is too large for the edge. Answer with less, or raise the edge's maxEnvelopeBytes.`;
  const standIn = buildResponse(
    { mailbox: response.sender, appVersion: response.arkProtocolVersion },
    { ...askerOf(response), replyTo: response.recipient },
    failureAnswer(new StatusError('INTERNAL', message)),
    now,
  );
  // One that is no smaller would be refused in its turn, for ever.
  return standIn.bytes.length < bytes.length ? standIn : undefined;
}

/** The response's failure, if it has one. */
export function statusOf({ headers }: Envelope): ServerConnError | undefined {
  const header = headers[statusHeader];
  if (!header) return undefined;
  try {
    const { code, message, details } = fromBinary(StatusSchema, base64Decode(header));
    return code === 0
      ? undefined
      : new StatusError(statusNames[code - 1] ?? 'UNKNOWN', message, details);
  } catch (cause) {
    const message = `The response's ${statusHeader} header is not a google.rpc.Status.`;
    return new ServerConnError('UNDECODABLE', message, { cause, outcome: 'unknown' });
  }
}

/** Returns the response's message, or throws its failure. */
export function readResponse(output: DescMessage, response: Envelope): Message {
  const failure = statusOf(response);
  if (!failure) return unpackBody(output, response.body);
  received.add(failure);
  throw failure;
}

/** A correlation id that its caller chose may have served for another method before. */
export const answersAnother = ({ rpc }: Envelope, route: string) =>
  Boolean(rpc?.service && rpc.method) && routeName(rpc!.service, rpc!.method) !== route;
