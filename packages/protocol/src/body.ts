import { createHash } from 'node:crypto';
import { types } from 'node:util';
import { create, fromBinary, toBinary } from '@bufbuild/protobuf';
import type {
  DescField,
  DescMessage,
  DescOneof,
  Message,
  MessageInitShape,
} from '@bufbuild/protobuf';
import {
  anyIs,
  anyPack,
  AnySchema,
  isWrapperDesc,
  StructSchema,
  ValueSchema,
  type Any,
} from '@bufbuild/protobuf/wkt';
import { messageOf, quote, ServerConnError } from './errors.js';
import { describeMethod, type Method } from './method.js';
import { isThenable } from './user-code.js';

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

/** protobuf-es drops a misspelt field without a word. `place` names a message within another. */
function checkFields(schema: DescMessage, message: unknown, place = 'it'): void {
  if (message === undefined) return;
  if (typeof message !== 'object' || message === null)
    throw new Error(`${place} must be an object`);
  if ((message as Message).$typeName === schema.typeName) return;
  if (Array.isArray(message)) throw new Error(`${place} must be an object, not a list`);
  if (isThenable(message))
    throw new Error(`${place} is a promise. Await it first, or in a machine, invoke it`);
  if (types.isDate(message))
    throw new Error(`${place} is a Date. For a Timestamp, use timestampFromDate`);
  for (const name in message) {
    if (name.startsWith('$')) continue;
    const member = named(schema.members, name, place);
    const value = (message as Record<string, unknown>)[name];
    if (value == null) continue;
    if (member.kind === 'field') checkInner(member, value);
    else checkChoice(member, value);
  }
}

function named<Member extends { localName: string }>(
  members: Member[],
  name: string,
  place: string,
) {
  const member = members.find(({ localName }) => localName === name);
  if (member) return member;
  const names = members.map(({ localName }) => localName).join(', ');
  throw new Error(`${place} has no field ${quote(name)}, only: ${names}`);
}

function checkChoice(oneof: DescOneof, given: { case?: string | null; value?: unknown }): void {
  const place = quote(oneof.localName);
  if (given.case != null) return checkInner(named(oneof.fields, given.case, place), given.value);
  if (typeof given !== 'object' || Object.values(given).some((value) => value != null))
    throw new Error(`${place} is a oneof, and must be given as { case, value }`);
}

function checkInner(field: DescField, value: unknown): void {
  const { message: schema, fieldKind, localName } = field;
  if (fieldKind === 'map' && types.isMap(value))
    throw new Error(`${quote(localName)} is a Map. Pass it through Object.fromEntries`);
  if (!schema || takesPlainValue(field, schema)) return;
  const messages = fieldKind === 'message' ? [value] : Object.values(value as object);
  for (const message of messages) checkFields(schema, message, quote(localName));
}

/** Where protobuf-es takes JSON for a Struct, or a scalar for its wrapper. */
const takesPlainValue = ({ parent, fieldKind, oneof }: DescField, schema: DescMessage) =>
  schema.typeName === StructSchema.typeName
    ? parent.typeName !== ValueSchema.typeName
    : isWrapperDesc(schema) && fieldKind === 'message' && !oneof;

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
