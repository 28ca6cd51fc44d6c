import { readFileSync } from 'node:fs';
import { runInNewContext } from 'node:vm';
import { create, isFieldSet, toBinary } from '@bufbuild/protobuf';
import { anyPack, FieldDescriptorProtoSchema, TimestampSchema } from '@bufbuild/protobuf/wkt';
import fc from 'fast-check';
import * as base from '#base';
import { refusal, thrownBy } from '../machine/host.fixture.js';
import { inspectSaved } from '../machine/inspect-saved.js';
import { Codec } from './codec.js';

class Money {
  constructor(cents) {
    this.cents = cents;
  }
}

const codec = new Codec({
  money: {
    test: (value) => value instanceof Money,
    encode: (money) => money.cents,
    decode: (cents) => new Money(cents),
  },
});
const encode = (value) => codec.encode(value, 'the value');
const copy = (value) => codec.decode(encode(value));
const nest = (levels) => Array.from({ length: levels }).reduce((inner) => ({ inner }), 0);

// Jest holds two invalid dates to be unequal.
expect.addEqualityTesters([
  (a, b) => (a instanceof Date && b instanceof Date ? Object.is(+a, +b) : undefined),
]);

test('any value comes back equal, through text that Postgres can hold', () => {
  const anything = fc.anything({
    key: fc.string({ unit: 'binary' }).filter((key) => key !== '__proto__'),
    stringUnit: fc.constantFrom('a', '"', '\0', '\n', '\ud800', '\udc00', '😀'),
    withBigInt: true,
    withDate: true,
    withMap: true,
    withSet: true,
    withNullPrototype: true,
    withSparseArray: true,
    withTypedArray: true,
  });
  const property = fc.property(anything, (value) => {
    expect(encode(value)).not.toMatch(/[\p{Surrogate}\n]/u);
    expect(encode(value)).not.toContain('\0');
    expect(copy(value)).toEqual(value);
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

test.each([
  ['minus zero', { n: -0 }],
  ['NaN and infinity', [NaN, -Infinity]],
  ['an undefined property', { gone: undefined }],
  ['a hole', Object.assign([], { 0: 1, 2: 3 })],
  ['a huge sparse array', Object.assign([], { 4_000_000: 1 })],
  ['a registered class that encodes to zero', [new Money(0), new Money(5n)]],
])('%s is not changed by the JSON form', (_, value) => {
  expect(copy(value)).toStrictEqual(value);
});

test('shared references and cycles survive', () => {
  const shared = { n: 1 };
  const value = { a: shared, b: [shared] };
  const { a, b } = copy(value);
  expect(a).toBe(b[0]);
  const cyclic = copy(Object.assign(value, { self: value }));
  expect(cyclic.self).toBe(cyclic);
});

test('a view stores its own bytes only, and keeps its class', () => {
  const { buffer } = new Uint8Array([1, 2, 3, 4, 5, 6, 7, 8]);
  const views = [
    new Uint8Array(buffer, 2, 2),
    Buffer.from(buffer, 2, 2),
    new DataView(buffer, 2, 2),
  ];
  for (const view of views) {
    expect(copy(view).constructor).toBe(view.constructor);
    expect([...new Uint8Array(copy(view).buffer)]).toEqual([3, 4]);
  }
});

test('objects from another realm are stored like our own', () => {
  const foreign = runInNewContext(
    '({ list: [new Map([[1, new Date(5)]])], e: new TypeError("x") })',
  );
  expect(copy(foreign).list).toEqual([new Map([[1, new Date(5)]])]);
  expect(copy(foreign).e).toBeInstanceOf(TypeError);
  const system = thrownBy(() => readFileSync(new URL('./missing', import.meta.url)));
  expect(copy(system)).toMatchObject({ code: 'ENOENT', message: system.message });
});

test('a proto2 message still knows which fields are set', () => {
  const Schema = FieldDescriptorProtoSchema;
  const message = create(Schema, { name: 'id', options: { packed: false } });
  const back = copy(message);
  expect([back.number, isFieldSet(back, Schema.field.number)]).toEqual([0, false]);
  expect(toBinary(Schema, back)).toEqual(toBinary(Schema, message));
});

describe('errors', () => {
  const details = [anyPack(TimestampSchema, create(TimestampSchema, { seconds: 5n }))];

  test.each([
    new base.ServerConnError('CODE', 'a', { outcome: 'unknown', cause: new RangeError('b') }),
    new base.StatusError('NOT_FOUND', 'a', details),
    new base.RequestTimeoutError('a', { cause: 7n }),
    new base.TooManyPendingRequestsError('a'),
    new base.EventNotAcceptedError('a'),
    new AggregateError([new SyntaxError('b')], 'a'),
    new DOMException('a', 'AbortError'),
  ])('$name keeps its class and fields', (error) => {
    const back = copy(error);
    expect(back.constructor).toBe(error.constructor);
    expect(Object.entries(back)).toEqual(Object.entries(error));
    for (const key of ['name', 'message', 'stack', 'code', 'cause', 'errors']) {
      expect(back[key]).toEqual(error[key]);
    }
  });

  test('one of an unregistered class keeps its name and whatever can be stored', () => {
    class HttpError extends TypeError {
      name = 'HttpError';
      status = 503;
      request = { abort() {} };
      self = this;
    }
    const back = copy(new HttpError('down'));
    expect(back).toBeInstanceOf(TypeError);
    expect(back.message).toBe('down');
    expect(Object.fromEntries(Object.entries(back))).toEqual({ name: 'HttpError', status: 503 });
  });
});

test.each([
  [{ a: [{ run() {} }] }, /the value: "a\[0\].run" is a function/],
  [{ a: Symbol('s') }, /"a" is a symbol/],
  [{ [Symbol('s')]: 1 }, /it has a symbol for a key/],
  [{ a: new (class Cart {})() }, /"a" is an instance of Cart.*`codecs`/],
  [{ a: new (class Index extends Map {})() }, /instance of Index/],
  [{ a: new (class Stack extends Array {})() }, /instance of Stack/],
  [{ a: new Map([['k', Promise.resolve()]]) }, /"a\[0\]\[1\]" is an instance of Promise/],
  [{ a: /b/.exec('abc') }, /array with named properties/],
  [JSON.parse('{"a":{"__proto__":{}}}'), /"a.__proto__" is a key/],
  [nest(100_000), /limit of 500 levels/],
])('refusal %# names the path and the cure', (value, message) => {
  expect(thrownBy(() => encode(value))).toMatchObject(refusal('NOT_STORABLE', message));
});

test('what is within the nesting limit comes back in either form', () => {
  expect(encode(copy(nest(500)))).toBe(encode(nest(500)));
  expect(encode(copy([1n, nest(499)]))).toBe(encode([1n, nest(499)]));
});

test('a cycle through a registered class is refused, since it could not be read back', () => {
  const money = new Money([]);
  money.cents.push(money);
  expect(thrownBy(() => encode(money))).toMatchObject(refusal('NOT_STORABLE', /cycle/));
});

test('a missing codec and an unknown format are named', () => {
  const text = encode(new Money(1));
  expect(thrownBy(() => new Codec().decode(text))).toMatchObject(refusal('UNKNOWN_CODEC', /money/));
  expect(thrownBy(() => codec.decode('z1'))).toMatchObject(refusal('UNKNOWN_FORMAT', /Upgrade/));
});

test('inspectSaved shows a value as JSON, without its codecs', () => {
  const value = { price: new Money(5n), at: new Date(0), bytes: new Uint8Array([1, 255]) };
  expect(inspectSaved(encode(Object.assign(value, { set: new Set([NaN]), self: value })))).toEqual({
    price: { class: 'money', data: '5n' },
    at: '1970-01-01T00:00:00.000Z',
    bytes: 'Uint8Array(01ff)',
    set: ['NaN'],
    self: '[circular]',
  });
});

test('the stored format is pinned', () => {
  const values = [
    { plain: [1, 'two\0\ud800', null, true] },
    [1n, undefined, NaN, -0, new Date(5), new Map([[1, new Set(['a'])]])],
    [new Uint8Array([1, 2]), Buffer.from('hi'), new Money(5n)],
    create(TimestampSchema, { seconds: 5n }),
    create(FieldDescriptorProtoSchema, { name: 'id' }),
    Object.assign(new base.StatusError('NOT_FOUND', 'gone'), { stack: 'at here' }),
  ];
  const golden = readFileSync(new URL('./golden/values.txt', import.meta.url), 'utf8');
  const lines = golden.trimEnd().split(/\r?\n/);
  expect(values.map(encode)).toEqual(lines);
  expect(lines.map((line) => codec.decode(line))).toEqual(values);
});
