import { types } from 'node:util';
import { isPlainObject, isThenable, quote } from '#base';
import { ScalarType } from '@bufbuild/protobuf';
import type { DescField, DescMessage, DescOneof, Message } from '@bufbuild/protobuf';
import { isWrapperDesc, StructSchema, ValueSchema } from '@bufbuild/protobuf/wkt';

/**
 * Throws for what protobuf-es would change without a word: it drops a misspelt field, and coerces a
 * scalar of the wrong type. `place` names a message within another.
 */
export function checkMessage(schema: DescMessage, message: unknown, place = 'it'): void {
  if (message === undefined) return;
  checkObject(message, place);
  const { $typeName } = message as Partial<Message>;
  for (const name in message) {
    const value = (message as Record<string, unknown>)[name];
    const member = schema.members.find(({ localName }) => localName === name);
    if (!member) {
      // What was added to a generated message is its owner's business.
      if (name.startsWith('$') || $typeName === schema.typeName) continue;
      throw noSuchField(schema.members, name, place);
    }
    if (value == null) continue;
    if (member.kind === 'field') checkField(member, value);
    else checkChoice(member, value);
  }
}

function checkObject(value: unknown, place: string): asserts value is object {
  if (typeof value !== 'object' || value === null) throw new Error(`${place} must be an object`);
  if (Array.isArray(value)) throw new Error(`${place} must be an object, not a list`);
  if (isThenable(value))
    throw new Error(`${place} is a promise. Await it first, or in a machine, invoke it`);
  if (types.isDate(value))
    throw new Error(`${place} is a Date. For a Timestamp, use timestampFromDate`);
  if (types.isMap(value)) throw new Error(`${place} is a Map. Pass it through Object.fromEntries`);
}

function noSuchField(members: { localName: string }[], name: string, place: string) {
  const names = members.map(({ localName }) => localName).join(', ');
  return new Error(`${place} has no field ${quote(name)}, only: ${names}`);
}

function checkChoice(oneof: DescOneof, given: { case?: string | null; value?: unknown }): void {
  const place = placeOf(oneof);
  if (given.case != null) {
    const field = oneof.fields.find(({ localName }) => localName === given.case);
    if (!field) throw noSuchField(oneof.fields, given.case, place);
    return checkField(field, given.value);
  }
  if (typeof given !== 'object' || Object.values(given).some((value) => value != null))
    throw new Error(`${place} is a oneof, and must be given as { case, value }`);
}

/** A field's name is an identifier, so it needs no escaping. */
const placeOf = ({ localName }: { localName: string }) => `"${localName}"`;

function checkField(field: DescField, value: unknown): void {
  if (field.fieldKind === 'list') {
    if (!Array.isArray(value)) throw wrongType(field, 'a list', value);
    for (const item of value) checkValue(field, item);
  } else if (field.fieldKind === 'map') {
    checkObject(value, placeOf(field));
    for (const [key, item] of Object.entries(value)) {
      if (!isKeyOf(field.mapKey, key)) {
        const type = ScalarType[field.mapKey].toLowerCase();
        throw new Error(`${placeOf(field)} has the key ${quote(key)}, which is no ${type}`);
      }
      checkValue(field, item);
    }
  } else checkValue(field, value);
}

const isWhole = (text: string) => /^-?\d+$/.test(text);

const isKeyOf = (type: ScalarType, key: string) =>
  type === ScalarType.STRING ||
  (type === ScalarType.BOOL ? key === 'true' || key === 'false' : isWhole(key));

/** protobuf-es takes JSON for a Struct, and a scalar for its wrapper. */
function checkValue(field: DescField, value: unknown): void {
  const { message: schema, scalar = ScalarType.INT32, parent, fieldKind, oneof } = field;
  if (!schema) return checkScalar(field, scalar, value);
  if (schema.typeName === StructSchema.typeName && parent.typeName !== ValueSchema.typeName) {
    checkObject(value, placeOf(field));
    return checkJson(field, value);
  }
  if (
    isWrapperDesc(schema) &&
    fieldKind === 'message' &&
    !oneof &&
    typeOfMessage(value) !== schema.typeName
  )
    return checkScalar(field, schema.fields[0].scalar, value);
  // A hole in a list or a map cannot be sent as absent.
  if (fieldKind !== 'message') checkObject(value, placeOf(field));
  checkMessage(schema, value, placeOf(field));
}

const typeOfMessage = (value: unknown) => (value as Partial<Message> | undefined)?.$typeName;

/** The writer checks the ranges. */
function checkScalar(field: DescField, type: ScalarType, value: unknown): void {
  switch (type) {
    case ScalarType.STRING:
      if (typeof value === 'string') return;
      throw wrongType(field, 'a string', value);
    case ScalarType.BOOL:
      if (typeof value === 'boolean') return;
      throw wrongType(field, 'true or false', value);
    case ScalarType.BYTES:
      if (types.isUint8Array(value)) return;
      throw wrongType(field, 'a Uint8Array', value);
    case ScalarType.INT64:
    case ScalarType.UINT64:
    case ScalarType.SINT64:
    case ScalarType.FIXED64:
    case ScalarType.SFIXED64:
      // Each of the three names one whole number exactly, and generated code uses two of them.
      if (typeof value === 'bigint' || Number.isSafeInteger(value)) return;
      if (typeof value === 'string' && isWhole(value)) return;
      throw wrongType(field, 'a bigint', value);
    default:
      if (typeof value === 'number') return;
      throw wrongType(field, field.enum ? `a number of ${field.enum.name}` : 'a number', value);
  }
}

function checkJson(field: DescField, value: unknown): void {
  if (value == null || ['string', 'number', 'boolean'].includes(typeof value)) return;
  if (!Array.isArray(value) && !isPlainObject(value)) throw wrongType(field, 'all JSON', value);
  for (const item of Object.values(value)) checkJson(field, item);
}

/** The value itself is not shown, since it may be a secret. */
function wrongType(field: DescField, expected: string, value: unknown) {
  const type = Object.prototype.toString.call(value).slice('[object '.length, -1);
  return new Error(`${placeOf(field)} must be ${expected}, and a value of type ${type} was given`);
}
