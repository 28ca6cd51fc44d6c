import { create, toBinary } from '@bufbuild/protobuf';
import fc from 'fast-check';
import { encodeEnvelope } from './envelope-writer.js';
import { EnvelopeSchema } from './gen/mailbox/v1/mailbox_pb.js';

const text = fc.string({ unit: 'grapheme' });
const uint32 = fc.integer({ min: 0, max: 2 ** 32 - 1 });
const int64 = fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n });
const some = (fields) => fc.record(fields, { requiredKeys: [], noNullPrototype: true });

const fields = {
  protocolVersion: uint32,
  msgId: text,
  idempotencyKey: text,
  sender: text,
  recipient: text,
  createdAtUnixMs: int64,
  expiresAtUnixMs: int64,
  type: text,
  headers: fc.dictionary(text, text, { noNullPrototype: true }),
  body: fc.record(
    { typeUrl: text, value: fc.uint8Array({ maxLength: 300, size: 'max' }) },
    { noNullPrototype: true },
  ),
  rpc: some({ kind: fc.nat(3), service: text, method: text, correlationId: text, replyTo: text }),
  eventSeq: fc.bigInt({ min: 0n, max: 2n ** 64n - 1n }),
  arkProtocolVersion: uint32,
};

test('every field of an envelope is written as protobuf-es writes it', () => {
  expect(Object.keys(fields)).toEqual(EnvelopeSchema.fields.map(({ localName }) => localName));
  const property = fc.property(some(fields), (envelope) => {
    expect(encodeEnvelope(envelope)).toEqual(
      toBinary(EnvelopeSchema, create(EnvelopeSchema, envelope)),
    );
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test('a value that cannot be written leaves nothing behind for the next envelope', () => {
  expect(() => encodeEnvelope({ sender: 'a', rpc: { kind: -1 } })).toThrow('uint64');
  expect(encodeEnvelope({})).toHaveLength(0);
});
