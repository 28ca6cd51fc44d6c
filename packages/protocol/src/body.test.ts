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
import { packBody, unpackBody } from './body.js';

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
