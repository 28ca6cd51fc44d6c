import { createHash } from 'node:crypto';
import { messageOf, quote, ServerConnError } from '#base';
import { create, fromBinary, toBinary } from '@bufbuild/protobuf';
import type { DescMessage, Message, MessageInitShape } from '@bufbuild/protobuf';
import { anyIs, anyPack, AnySchema, type Any } from '@bufbuild/protobuf/wkt';
import { checkMessage } from './check-message.js';
import { describeMethod, type Method } from './method.js';

export function packBody(schema: DescMessage, message: unknown): Any {
  try {
    checkMessage(schema, message);
    return anyPack(schema, create(schema, message as MessageInitShape<DescMessage>));
  } catch (cause) {
    throw new ServerConnError(
      'INVALID_MESSAGE',
      `This is not a valid ${schema.typeName}: ${messageOf(cause)}.`,
      { cause },
    );
  }
}

/** An absent body is the empty message. */
export function unpackBody(schema: DescMessage, body: Any | undefined): Message {
  if (!body) return create(schema);
  try {
    if (body.typeUrl && !anyIs(body, schema)) throw new Error(`it is a ${quote(body.typeUrl)}`);
    // Decoded bytes fields are views, which would keep the whole batch alive and expose it.
    return fromBinary(schema, new Uint8Array(body.value));
  } catch (cause) {
    throw new ServerConnError(
      'UNDECODABLE',
      `The body is not a ${schema.typeName}: ${messageOf(cause)}.`,
      { cause, outcome: 'unknown' },
    );
  }
}

/** protobuf-es writes a map in the order in which its keys were added. */
function withSortedKeys(value: unknown): unknown {
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return value;
  if (Array.isArray(value)) return value.map(withSortedKeys);
  const entries = Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1));
  return Object.fromEntries(entries.map(([key, inner]) => [key, withSortedKeys(inner)]));
}

/** A hash of the message, to use as an `id` where equal payloads of one method should count as one event. */
export function payloadId<M extends Method>(
  method: M,
  message: MessageInitShape<NoInfer<M>['input']>,
): string {
  const { input } = describeMethod(method);
  const sorted = withSortedKeys(unpackBody(input, packBody(input, message))) as Message;
  const body = toBinary(AnySchema, anyPack(input, sorted));
  return `evt-${createHash('sha256').update(body).digest('hex').slice(0, 32)}`;
}
