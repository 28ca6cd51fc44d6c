import { decodeEnvelope, encodeEnvelope, PullRequestSchema, PullResponseSchema } from '#wire';
import { create, fromBinary, toBinary } from '@bufbuild/protobuf';
import grpc from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';
import health from 'grpc-health-check';
import { createEdge } from 'xstate-serverconn/edge';
import { until } from '../support/until.js';
import { freshStorage } from '../support/database.js';
import * as harness from './harness.js';

const { afterTest, bodyOf, event, idsOf, manualClock, pollClient, startEdge } = harness;

test('mail is pulled in order from a cursor, and an ack frees it', async () => {
  const client = pollClient(await startEdge());
  const before = Date.now() * 1000;
  for (const id of 'abc') expect((await client.send(event('x', 'y:z', id))).ok).toBe(true);

  const { envelopes, nextCursor } = await client.pull('y:z', { maxEnvelopes: 2 });
  expect(idsOf(envelopes)).toEqual(['a', 'b']);
  expect(envelopes[0].eventSeq).toBeGreaterThanOrEqual(before);
  expect(nextCursor).toBe(envelopes[1].eventSeq + 1);
  expect(await client.ids('y:z', { cursor: envelopes[1].eventSeq })).toEqual(['b', 'c']);

  for (const cursor of [nextCursor, nextCursor, 1]) await client.ack('y:z', cursor);
  expect(await client.ids('y:z')).toEqual(['c']);
  expect(await client.ids('y')).toEqual([]);
});

test('a long poll wakes on arrival, or waits its full time and echoes the cursor', async () => {
  const clock = manualClock();
  const client = pollClient(await startEdge({ clock }));
  const woken = client.ids('y', { waitTimeoutMs: 7000 });
  const empty = client.pull('z', { waitTimeoutMs: 8000, cursor: 42 });
  await until(() => clock.hasTimerIn(7000) && clock.hasTimerIn(8000));
  await client.send(event('x', 'y'));
  expect(await woken).toEqual(['m']);
  clock.advance(8000);
  expect(await empty).toMatchObject({ envelopes: [], nextCursor: 42 });
});

test('an ack beyond every sequence does not swallow later mail', async () => {
  const client = pollClient(await startEdge());
  for (const id of ['first', 'second']) {
    expect((await client.ack('y', '18446744073709551615')).ok).toBe(true);
    await client.send(event('x', 'y', id));
    expect(await client.ids('y')).toEqual([id]);
  }
});

test('unknown fields are kept, and the sender’s event_seq is overridden', async () => {
  const client = pollClient(await startEdge());
  const unknown = Buffer.from([0xf8, 0x06, 0x2a]);
  const bytes = Buffer.concat([encodeEnvelope(event('x', 'y', 'm', { eventSeq: 7n })), unknown]);
  const service = '/mailbox.v1.MailboxService';
  await client.raw(`${service}/Send`, Buffer.concat([Buffer.from([10, bytes.length]), bytes]));
  const pull = toBinary(PullRequestSchema, create(PullRequestSchema, { mailboxId: 'y' }));
  const pulled = await client.raw(`${service}/Pull`, Buffer.from(pull));
  expect(pulled.includes(bytes)).toBe(true);
  const [envelope] = fromBinary(PullResponseSchema, pulled).envelopes;
  expect(envelope.eventSeq).toBeGreaterThan(7n);
  expect(envelope.$unknown).toEqual(decodeEnvelope(bytes).$unknown);
});

test('bad envelopes are refused with their reason', async () => {
  const limits = { maxEnvelopeBytes: 2000 };
  const client = pollClient(await startEdge({ appVersions: [1, 2], limits }));
  for (const [change, code, text] of [
    [{ protocolVersion: 2 }, 'MAILBOX_VERSION_UNSUPPORTED', 'version 1'],
    [{ arkProtocolVersion: 0 }, 'ARK_VERSION_UNSUPPORTED', '1 or 2'],
    [{ arkProtocolVersion: 3 }, 'ARK_VERSION_UNSUPPORTED', '1 or 2'],
    [{ recipient: '' }, 'ENVELOPE_INVALID', 'recipient'],
    [{ recipient: 'a\0' }, 'ENVELOPE_INVALID', 'NUL'],
    [{ sender: 'x#1' }, 'ENVELOPE_INVALID', 'sender'],
    [bodyOf(2000), 'ENVELOPE_TOO_LARGE', 'maxEnvelopeBytes of 2000'],
  ]) {
    const message = expect.stringContaining(text);
    const versions = { supportedMailboxVersions: [1], supportedArkVersions: [1, 2] };
    const status = await client.send(event('x', 'y', 'm', change));
    expect(status).toMatchObject({ ok: false, code, message, ...versions });
  }
  await expect(client.pull('')).rejects.toMatchObject({ code: grpc.status.INVALID_ARGUMENT });
  expect(await client.ids('y')).toEqual([]);
});

test('a pull is bounded in bytes, but always has room for one envelope', async () => {
  const client = pollClient(await startEdge());
  for (const id of 'ab') await client.send(event('x', 'y', id, bodyOf(2_500_000)));
  expect(await client.ids('y')).toEqual(['a']);
});

test('a flood is pushed back on its sender alone, until an ack makes room', async () => {
  const limits = { maxBacklogEnvelopes: 3, maxBacklogBytes: 1000 };
  const client = pollClient(await startEdge({ limits }));
  const flood = await Promise.all(
    'abcdef'.split('').map((id) => client.send(event('loud', 'y', id))),
  );
  expect(flood.filter(({ ok }) => ok)).toHaveLength(3);
  expect(flood.find(({ ok }) => !ok).message).toContain('maxBacklogEnvelopes of 3');
  expect((await client.send(event('large', 'y', 'm', bodyOf(1000)))).ok).toBe(true);
  expect((await client.send(event('large', 'y'))).code).toBe('MAILBOX_FULL');
  expect((await client.send(event('quiet', 'y'))).ok).toBe(true);
  expect((await client.send(event('loud', 'z'))).ok).toBe(true);
  await client.ack('y', (await client.pull('y')).nextCursor);
  expect((await client.send(event('loud', 'y'))).ok).toBe(true);
});

test('waiting pulls are limited, and a stop answers them', async () => {
  const clock = manualClock();
  const edge = await startEdge({ clock, limits: { maxStreamsPerMailbox: 1 } });
  const client = pollClient(edge);
  const waiting = client.ids('y', { waitTimeoutMs: 7000 });
  await until(() => clock.hasTimerIn(7000));
  expect((await client.pull('y')).status.message).toContain('maxStreamsPerMailbox of 1');
  await edge.stop();
  expect(await waiting).toEqual([]);
});

test('a port in use is explained, and start may be called again', async () => {
  const first = await startEdge();
  const second = createEdge({
    ...freshStorage(),
    listen: first.address,
    logger: harness.silent,
  });
  afterTest(() => second.stop());
  grpc.setLogVerbosity(grpc.logVerbosity.NONE);
  await expect(second.start()).rejects.toMatchObject({ code: 'LISTEN_FAILED' });
  await first.stop();
  await second.start();
  expect(await pollClient(second).ids('y')).toEqual([]);
});

test('the edge answers gRPC health and reflection', async () => {
  const edge = await startEdge();
  const { path, requestSerialize, responseDeserialize } = health.service.Check;
  const checked = await pollClient(edge).raw(path, requestSerialize({ service: '' }));
  expect(responseDeserialize(checked).status).toBe('SERVING');

  const proto = 'node_modules/@grpc/reflection/build/proto/grpc/reflection/v1/reflection.proto';
  const info = loadSync(proto)['grpc.reflection.v1.ServerReflection'].ServerReflectionInfo;
  const call = harness
    .channelTo(edge)
    .makeBidiStreamRequest(info.path, info.requestSerialize, info.responseDeserialize);
  call.write({ listServices: '' });
  call.end({ fileContainingSymbol: 'mailbox.v1.Envelope' });
  const [listed, described] = await call.toArray();
  expect(listed.listServicesResponse.service.map(({ name }) => name)).toEqual([
    'mailbox.v1.MailboxService',
    'serverconn.link.v1.LinkService',
  ]);
  expect(described.fileDescriptorResponse.fileDescriptorProto).toHaveLength(2);
});
