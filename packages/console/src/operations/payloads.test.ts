import { encodeEnvelope } from '#wire';
import fc from 'fast-check';
import { dumpProtobuf } from './payloads.js';

test('a message without a schema is shown by its field numbers', () => {
  const bytes = encodeEnvelope({
    protocolVersion: 1,
    sender: 'alice',
    headers: { a: 'x', b: 'y' },
    body: { value: new Uint8Array([0xff, 0xff]) },
    eventSeq: 2n ** 60n,
  });
  expect(dumpProtobuf(bytes)).toEqual({
    1: 1,
    4: 'alice',
    9: [
      { 1: 'a', 2: 'x' },
      { 1: 'b', 2: 'y' },
    ],
    10: { 2: '0xffff' },
    12: String(2n ** 60n),
  });
});

test('any bytes are shown as something', () => {
  fc.assert(
    fc.property(fc.uint8Array(), (bytes) => {
      expect(JSON.stringify(dumpProtobuf(bytes))).toMatch(/^(\{|"0x)/);
    }),
    { seed: 1, numRuns: 500 },
  );
});
