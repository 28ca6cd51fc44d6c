import { create, createFileRegistry } from '@bufbuild/protobuf';
import {
  FieldDescriptorProto_Label as Label,
  FieldDescriptorProto_Type as Type,
  FileDescriptorProtoSchema,
} from '@bufbuild/protobuf/wkt';
import { packBody, unpackBody } from './body.js';

/** A message that has one scalar type in each place where a scalar can be. */
function holderOf(type, keyType = Type.STRING) {
  const typeName = type === Type.ENUM ? '.Colour' : undefined;
  const scalar = (name, number, more) => ({ name, number, type, typeName, ...more });
  const message = (name, number, typeName, label) => ({
    name,
    number,
    type: Type.MESSAGE,
    typeName,
    label,
  });
  const entry = {
    name: 'MapEntry',
    field: [{ name: 'key', number: 1, type: keyType }, scalar('value', 2)],
    options: { mapEntry: true },
  };
  const field = [
    scalar('one', 1),
    scalar('list', 2, { label: Label.REPEATED }),
    message('map', 3, '.Holder.MapEntry', Label.REPEATED),
    scalar('chosen', 4, { oneofIndex: 0 }),
    message('inner', 5, '.Holder', Label.REPEATED),
  ];
  const file = create(FileDescriptorProtoSchema, {
    name: 'holder.proto',
    syntax: 'proto3',
    enumType: [{ name: 'Colour', value: [{ name: 'NONE' }, { name: 'RED', number: 1 }] }],
    messageType: [{ name: 'Holder', field, nestedType: [entry], oneofDecl: [{ name: 'choice' }] }],
  });
  return createFileRegistry(file, () => undefined).getMessage('Holder');
}

const everywhere = (value) =>
  [
    { one: value },
    { list: [value] },
    { map: { a: value } },
    { choice: { case: 'chosen', value } },
  ].flatMap((message) => [message, { inner: [{ inner: [message] }] }]);

const whole = (names, good, bad) => names.split(' ').map((name) => [name, good, bad]);

test.each([
  ['BOOL', true, ['false', '', 0, 1]],
  ['STRING', 'a', [1, true, {}, ['a'], 1n]],
  ['BYTES', Uint8Array.of(1), ['AQ==', [1], 1, new Uint16Array(1)]],
  ['ENUM', 1, ['RED', '1', true, 1.5]],
  ...whole('DOUBLE FLOAT', 1.5, ['1.5', true, 1n]),
  ...whole('INT32 UINT32 SINT32 FIXED32 SFIXED32', 1, ['1', true, 1n, 1.5, NaN, 2 ** 32]),
  ...whole('INT64 UINT64 SINT64 FIXED64 SFIXED64', 1n, ['', 'one', true, 1.5, 2 ** 53, 2n ** 64n]),
])('a %s takes no value of another type, wherever it is', (name, good, bad) => {
  const schema = holderOf(Type[name]);
  for (const message of everywhere(good))
    expect(unpackBody(schema, packBody(schema, message))).toMatchObject(message);
  const isSent = (message) => {
    try {
      return Boolean(packBody(schema, message));
    } catch ({ code }) {
      return code !== 'INVALID_MESSAGE';
    }
  };
  const plain = bad.flatMap(everywhere);
  const generated = plain.map((message) => Object.assign(create(schema), message));
  expect([...plain, ...generated, { list: good }, { list: [null] }].filter(isSent)).toEqual([]);
});

test('a 64-bit field takes a whole number in any form that names it exactly', () => {
  const schema = holderOf(Type.INT64);
  const { list } = unpackBody(schema, packBody(schema, { list: [-7n, -7, '-7'] }));
  expect(list).toEqual([-7n, -7n, -7n]);
});

test.each([
  ['BOOL', 'false', 'no'],
  ['INT32', '-1', '1x'],
  ['UINT64', '1', '1.5'],
])("a map's %s key must be one", (name, good, bad) => {
  const schema = holderOf(Type.STRING, Type[name]);
  expect(unpackBody(schema, packBody(schema, { map: { [good]: 'a' } })).map).toEqual({
    [good]: 'a',
  });
  expect(() => packBody(schema, { map: { [bad]: 'a' } })).toThrow(`"map" has the key "${bad}"`);
});

test('the refusal names the field and the type, and not the value', () => {
  const pack = () => packBody(holderOf(Type.BOOL), { one: 'a secret' });
  expect(pack).toThrow('"one" must be true or false, and a value of type String was given');
  expect(pack).not.toThrow('secret');
});
