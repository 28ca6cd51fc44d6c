import { create, createFileRegistry } from '@bufbuild/protobuf';
import {
  anyPack,
  AnySchema,
  ApiSchema,
  FieldDescriptorProto_Label,
  FieldDescriptorProto_Type,
  FileDescriptorProtoSchema,
  StringValueSchema,
  timestampFromMs,
  TimestampSchema,
  ValueSchema,
} from '@bufbuild/protobuf/wkt';
import fc from 'fast-check';
import { packBody, payloadId, unpackBody } from './body.js';

test.each([
  [ApiSchema, { sourceContext: { filename: 'a' } }, /"sourceContext" has no field "filename"/],
  [ApiSchema, { methods: [{ name: 'a' }, { nmae: 'b' }] }, /"methods" has no field "nmae"/],
  [ApiSchema, { sourceContext: Promise.resolve({}) }, /"sourceContext" is a promise/],
  [ValueSchema, { kind: { case: 'text', value: 'a' } }, /"kind" has no field "text"/],
  [ValueSchema, { kind: { stringValue: 'a' } }, /"kind" is a oneof.*case, value/],
  [ValueSchema, { kind: { case: 'listValue', value: { items: [] } } }, /no field "items"/],
])('a mistake within a message is refused, not dropped: %#', (schema, message, reason) => {
  expect(() => packBody(schema, message)).toThrow(reason);
});

test('messages within messages arrive whole', () => {
  const api = { methods: [{ name: 'a' }], sourceContext: { fileName: 'b' } };
  expect(unpackBody(ApiSchema, packBody(ApiSchema, api))).toMatchObject(api);
  const list = { kind: { case: 'listValue', value: { values: [{ kind: { case: undefined } }] } } };
  expect(unpackBody(ValueSchema, packBody(ValueSchema, list))).toMatchObject(list);
});

const methodOf = (input) => ({ service: 's', method: 'M', input });

// Version 0.1.0 gave these, and receipts hold them.
test.each([
  [ApiSchema, {}, 'evt-b950ac6794aa071dc34c2c36d9b2bdc5'],
  [
    ApiSchema,
    { version: 'é', name: 'a', methods: [{ name: 'z' }, { name: 'b' }] },
    'evt-9f5c04da611e77e303ce5fb64cc84e0a',
  ],
  [TimestampSchema, { nanos: 5, seconds: -(2n ** 60n) }, 'evt-3dc0ddcff2a8091be45a92a83b4f7164'],
  [
    ValueSchema,
    { kind: { case: 'numberValue', value: 0 } },
    'evt-95a761fff7352bc04b56033e2e30fd97',
  ],
  [
    AnySchema,
    { typeUrl: 't', value: Uint8Array.of(3, 2, 1) },
    'evt-5b21ac2b9cbdafd0e25169e1dabfed0b',
  ],
])('the payloadId of a message without maps never changes: %#', (schema, message, id) => {
  expect(payloadId(methodOf(schema), message)).toBe(id);
});

describe('well-known types', () => {
  const field = (name, number, type, more) => ({
    name,
    number,
    type: FieldDescriptorProto_Type.MESSAGE,
    typeName: type.includes('.') ? type : `.google.protobuf.${type}`,
    ...more,
  });
  const repeated = { label: FieldDescriptorProto_Label.REPEATED };
  const key = { name: 'key', number: 1, type: FieldDescriptorProto_Type.STRING };
  const known = [AnySchema, StringValueSchema, TimestampSchema, ValueSchema].map(
    ({ file }) => file,
  );
  const file = create(FileDescriptorProtoSchema, {
    name: 'all.proto',
    syntax: 'proto3',
    dependency: known.map(({ proto }) => proto.name),
    messageType: [
      {
        name: 'All',
        field: [
          field('note', 1, 'StringValue'),
          field('notes', 2, 'StringValue', repeated),
          field('json', 3, 'Struct'),
          field('at', 4, 'Timestamp'),
          field('any', 5, 'Any'),
          field('times', 6, '.All.TimesEntry', repeated),
          field('text', 7, 'StringValue', { oneofIndex: 0 }),
          field('object', 8, 'Struct', { oneofIndex: 0 }),
          field('value', 9, 'Value'),
        ],
        oneofDecl: [{ name: 'choice' }],
        nestedType: [
          {
            name: 'TimesEntry',
            field: [key, field('value', 2, 'Timestamp')],
            options: { mapEntry: true },
          },
        ],
      },
    ],
  });
  const All = createFileRegistry(file, (name) =>
    known.find(({ proto }) => proto.name === name),
  ).getMessage('All');

  test.each([
    { note: 'a', notes: [{ value: 'b' }] },
    { json: { free: [1, null, { form: true }] } },
    { at: { seconds: 1n }, times: { a: { nanos: 2 }, b: timestampFromMs(3) } },
    { any: anyPack(TimestampSchema, timestampFromMs(3)) },
    { choice: { case: 'text', value: { value: 'a' } } },
    { choice: { case: 'object', value: { free: 1 } } },
    { value: { kind: { case: 'structValue', value: { fields: { a: { kind: {} } } } } } },
  ])('arrive whole: %#', (message) => {
    expect(unpackBody(All, packBody(All, message))).toMatchObject(message);
  });

  test('have one payloadId in whatever order their maps were built, and another once changed', () => {
    const name = fc.oneof(fc.string(), fc.nat(20).map(String)).filter((key) => key !== '__proto__');
    const mapOf = (value) => fc.dictionary(name, value, { maxKeys: 4, noNullPrototype: true });
    const { struct } = fc.letrec((tie) => ({
      struct: mapOf(tie('json')),
      json: fc.oneof(
        { maxDepth: 3 },
        fc.integer(),
        tie('struct'),
        fc.array(tie('json'), { maxLength: 3 }),
      ),
    }));
    const messages = fc.record({
      json: struct,
      times: mapOf(fc.record({ nanos: fc.nat(9) })),
      choice: fc.record({ case: fc.constant('object'), value: struct }),
    });
    const shuffled = (value, ranks) => {
      if (typeof value !== 'object') return value;
      if (Array.isArray(value)) return value.map((item) => shuffled(item, ranks));
      const ranked = Object.keys(value).map((key) => ({ key, rank: ranks.next().value }));
      ranked.sort((a, b) => a.rank - b.rank);
      return Object.fromEntries(ranked.map(({ key }) => [key, shuffled(value[key], ranks)]));
    };
    const idOf = (message) => payloadId(methodOf(All), message);
    fc.assert(
      fc.property(messages, fc.infiniteStream(fc.noBias(fc.nat())), (message, ranks) => {
        expect(idOf(shuffled(message, ranks))).toBe(idOf(message));
        expect(idOf(create(All, shuffled(message, ranks)))).toBe(idOf(message));
        expect(idOf({ ...message, json: { was: message.json } })).not.toBe(idOf(message));
      }),
      { seed: 1, numRuns: 100 },
    );
    expect(idOf({ json: { list: [1, 2] } })).not.toBe(idOf({ json: { list: [2, 1] } }));
  });

  test.each([
    [{ note: 1 }, /"note" must be a string/],
    [{ note: { value: 'a' } }, /"note" must be a string/],
    [{ note: create(StringValueSchema, { value: 1 }) }, /"value" must be a string/],
    [{ notes: [{ value: 'a' }, { value: true }] }, /"value" must be a string/],
    [{ notes: [undefined] }, /"notes" must be an object/],
    [{ times: { a: { nanos: '1' } } }, /"nanos" must be a number/],
    [{ times: { a: undefined } }, /"times" must be an object/],
    [{ at: create(TimestampSchema, { seconds: true }) }, /"seconds" must be a bigint/],
    [{ choice: { case: 'text', value: { value: 1 } } }, /"value" must be a string/],
    [
      { value: { kind: { case: 'boolValue', value: 'false' } } },
      /"boolValue" must be true or false/,
    ],
    [{ value: { kind: { case: 'stringValue' } } }, /"stringValue" must be a string/],
    [{ json: 'text' }, /"json" must be an object/],
    [{ json: { a: [{ b: 1n }] } }, /"json" must be all JSON.*BigInt/],
    [{ json: { a: { b: new Date() } } }, /"json" must be all JSON.*Date/],
    [{ choice: { case: 'object', value: { a: () => {} } } }, /"object" must be all JSON/],
  ])('are refused with a scalar of the wrong type, at any depth: %#', (message, reason) => {
    expect(() => packBody(All, message)).toThrow(reason);
  });

  test.each([{ note: null, at: null, times: null, choice: null }, { choice: { case: null } }])(
    'are absent when null: %#',
    (message) => expect(packBody(All, message).value).toHaveLength(0),
  );

  test.each([
    [{ at: new Date() }, /"at" is a Date.*timestampFromDate/],
    [{ times: new Map([['a', {}]]) }, /"times" is a Map.*Object\.fromEntries/],
    [{ times: { a: { second: 1n } } }, /"times" has no field "second"/],
    [{ notes: [{ text: 'a' }] }, /"notes" has no field "text"/],
    [{ choice: { case: 'text', value: { text: 'a' } } }, /"text" has no field "text"/],
    [{ choice: { value: { value: 'a' } } }, /"choice" is a oneof/],
    [{ choice: 1 }, /"choice" is a oneof/],
    [{ value: { kind: { case: 'structValue', value: { a: 1 } } } }, /no field "a", only: fields/],
  ])('are refused where they would arrive empty: %#', (message, reason) => {
    expect(() => packBody(All, message)).toThrow(reason);
  });
});
