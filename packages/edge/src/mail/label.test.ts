import { decodeEnvelope, encodeEnvelope } from '#wire';
import fc from 'fast-check';
import { readLabel } from './label.js';

const settings = { seed: Number(process.env.SEED ?? 1), numRuns: 1500 };
const text = fc.string({ unit: 'grapheme', maxLength: 4 });
const envelopes = fc
  .record({
    protocolVersion: fc.nat(),
    arkProtocolVersion: fc.nat(),
    msgId: text,
    sender: text,
    recipient: text,
    createdAtUnixMs: fc.bigInt(-5n, 2n ** 53n - 1n),
    expiresAtUnixMs: fc.bigInt(-5n, 2n ** 53n - 1n),
    headers: fc.dictionary(text, text, { maxKeys: 2 }),
    body: fc.record({ typeUrl: text, value: fc.uint8Array({ maxLength: 4 }) }),
    rpc: fc.record({
      kind: fc.nat(3),
      service: text,
      method: text,
      correlationId: text,
      replyTo: text,
    }),
  })
  .map(encodeEnvelope);

// Joined envelopes merge, which is how a response is built.
const joined = fc.array(envelopes, { minLength: 1, maxLength: 2 }).map((all) => Buffer.concat(all));

const timeOf = (time) => (time > 0n && time < 2n ** 53n ? Number(time) : 0);

function decodedLabel(bytes) {
  const { sender, recipient, protocolVersion, arkProtocolVersion, rpc, ...times } =
    decodeEnvelope(bytes);
  const { kind = 0, service = '', method = '', correlationId = '', replyTo = '' } = rpc ?? {};
  const [createdAtMs, expiresAtMs] = [times.createdAtUnixMs, times.expiresAtUnixMs].map(timeOf);
  const label = { bytes, sender, recipient, protocolVersion, appVersion: arkProtocolVersion };
  const about = { kind, service, method, correlationId, replyTo };
  return { ...label, ...about, addressedTo: recipient, createdAtMs, expiresAtMs };
}

test('a label says what a full decode says', () => {
  const property = fc.property(joined, (bytes) => {
    expect(readLabel(bytes)).toEqual(decodedLabel(bytes));
  });
  fc.assert(property, { ...settings, numRuns: 200 });
});

test('a damaged envelope is refused, or else decodes to the same label', () => {
  const changes = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 2 });
  const property = fc.property(joined, changes, (bytes, all) => {
    for (const [at, byte] of all) bytes[at % bytes.length] = byte;
    let label;
    try {
      label = readLabel(bytes);
    } catch {
      return;
    }
    expect(label).toEqual(decodedLabel(bytes));
  });
  fc.assert(property, settings);
});

test('a name that decoders would read differently is refused', () => {
  expect(() => readLabel(encodeEnvelope({ sender: '\ufeffadmin' }))).toThrow('byte order mark');
});
