import { ApiSchema, ValueSchema } from '@bufbuild/protobuf/wkt';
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
