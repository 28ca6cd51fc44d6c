import { createHash } from 'node:crypto';
import { create, fromBinary, toBinary } from '@bufbuild/protobuf';
import type { DescMessage, Message, MessageInitShape } from '@bufbuild/protobuf';
import { anyIs, anyPack, AnySchema, type Any } from '@bufbuild/protobuf/wkt';
import { messageOf, quote, ServerConnError } from './errors.js';
import { describeMethod, type Method } from './method.js';

export function packBody(schema: DescMessage, message: unknown): Any {
  try {
    checkFields(schema, message);
    return anyPack(schema, create(schema, message as MessageInitShape<DescMessage>));
  } catch (cause) {
    throw new ServerConnError(
      'INVALID_MESSAGE',
      `This is not a valid ${schema.typeName}: ${messageOf(cause)}.`,
      { cause },
    );
  }
}

/** protobuf-es drops a misspelt field without a word. */
function checkFields(schema: DescMessage, message: unknown): void {
  if (message === undefined) return;
  if (typeof message !== 'object' || message === null) throw new Error('it must be an object');
  if ((message as Message).$typeName === schema.typeName) return;
  if (Array.isArray(message)) throw new Error('it must be an object, not a list');
  if (typeof (message as { then?: unknown }).then === 'function')
    throw new Error('it is a promise. Await it first, or in a machine, invoke it');
  for (const name in message) {
    if (name.startsWith('$') || schema.members.some((member) => member.localName === name))
      continue;
    const fields = schema.members.map((member) => member.localName).join(', ');
    throw new Error(`it has no field ${quote(name)}, only: ${fields}`);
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

/** A hash of the message, to use as an `id` where equal payloads should count as one event. */
export function payloadId<M extends Method>(
  method: M,
  message: MessageInitShape<NoInfer<M>['input']>,
): string {
  const body = toBinary(AnySchema, packBody(describeMethod(method).input, message));
  return `evt-${createHash('sha256').update(body).digest('hex').slice(0, 32)}`;
}
