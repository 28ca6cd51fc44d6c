import { randomUUID } from 'node:crypto';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { encodeEnvelope, grpcMethod, link } from '#wire';
import grpc from '@grpc/grpc-js';
import fc from 'fast-check';
import { until } from '../support/until.js';
import * as harness from './harness.js';

const { event, linkAs, openStream, pollClient, startEdge } = harness;
const settings = { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 100) };

const { requestSerialize } = grpcMethod(link.LinkService.method.open);
const frameOf = (name, value) => requestSerialize({ id: 1, frame: { case: name, value } });
const envelope = Buffer.from(encodeEnvelope(event('a', 'b', 'm', { headers: { h: 'é' } })));

/** Noise, or one of the samples with some bytes changed and its end perhaps cut off. */
const damaged = (...samples) =>
  fc.oneof(
    fc.uint8Array().map((bytes) => Buffer.from(bytes)),
    {
      weight: 4,
      arbitrary: fc
        .tuple(
          fc.constantFrom(...samples),
          fc.array(fc.tuple(fc.nat(), fc.nat(255)), { maxLength: 3 }),
          fc.nat(200),
        )
        .map(([sample, changes, length]) => {
          const bytes = Buffer.from(sample);
          for (const [at, byte] of changes) bytes[at % bytes.length] = byte;
          return bytes.subarray(0, length);
        }),
    },
  );

async function watchedEdge() {
  const errors = [];
  const logger = { ...harness.silent, error: (fields) => errors.push(fields) };
  const edge = await startEdge({ logger });
  const client = pollClient(edge);
  async function problems() {
    const id = randomUUID();
    await (await linkAs(edge, 'well')).send([event('well', 'b', id)]);
    const pulled = await client.ids('b', { maxEnvelopes: 1000 });
    return pulled.includes(id) ? errors : ['mail was not delivered'];
  }
  return { edge, client, problems };
}

test('damaged mailbox.v1 requests are refused, and poison no mailbox', async () => {
  const { client, problems } = await watchedEdge();
  const send = Buffer.concat([Buffer.from([10, envelope.length]), envelope]);
  const requests = damaged(send, Buffer.from([10, 1, 99, 16, 255, 1, 32, 255, 255, 127]));
  const property = fc.asyncProperty(
    fc.constantFrom('Send', 'Send', 'Pull', 'AckUpTo'),
    requests,
    async (method, bytes) => {
      // Ends with a wait of zero, and for an ack another mailbox.
      const tail = { Send: [], Pull: [24, 0], AckUpTo: [10, 1, 99] }[method];
      const call = client.raw(
        `/mailbox.v1.MailboxService/${method}`,
        Buffer.concat([bytes, Buffer.from(tail)]),
      );
      const { code = grpc.status.OK } = await call.catch((error) => error);
      expect(['OK', 'INTERNAL', 'INVALID_ARGUMENT']).toContain(grpc.status[code]);
    },
  );
  await fc.assert(property, settings);
  expect(await problems()).toEqual([]);
});

test('damaged link frames end at most their own stream', async () => {
  const { edge, problems } = await watchedEdge();
  const channel = harness.channelTo(edge);
  const frames = damaged(
    frameOf('batch', { envelopes: [envelope], resume: ['b'] }),
    frameOf('hello', { mailbox: 'a', instance: '1', protocolVersion: 1, appVersion: 1 }),
    frameOf('read', { readId: 1, cursor: 2n ** 64n - 1n, credit: 2 ** 32 - 1 }),
    frameOf('ack', { cursor: 2n ** 63n }),
    frameOf('presence', { mailboxes: ['a'] }),
    frameOf('register', { routes: [{ name: 's/M', direct: true }] }),
  );
  const property = fc.asyncProperty(
    fc.nat(4),
    fc.array(frames, { maxLength: 4 }),
    async (greets, all) => {
      const stream = greets ? await linkAs(edge, 'a', { channel }) : openStream(edge, { channel });
      for (const frame of all) stream.call.write(frame);
      stream.call.end();
      expect((await stream.ended).code).toBe(grpc.status.OK);
    },
  );
  await fc.assert(property, settings);
  await until(async () => (await edge.presence()).length === 0);
  expect(await problems()).toEqual([]);
});

test('oversized frames are refused, and memory stays flat', async () => {
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc');
  const usedBytes = () => (
    collect(),
    process.memoryUsage().heapUsed + process.memoryUsage().arrayBuffers
  );
  const { edge, client, problems } = await watchedEdge();
  const huge = Buffer.alloc(5_000_000);
  const large = frameOf('batch', { envelopes: [huge.subarray(0, 3_500_000)] });
  const crowded = frameOf('batch', { envelopes: Array(200_000).fill(new Uint8Array()) });
  const before = usedBytes();
  for (let round = 0; round < 15; round++) {
    const stream = await linkAs(edge, 'a');
    stream.call.write(large);
    expect((await stream.next('result')).refused[0].code).toBe('ENVELOPE_TOO_LARGE');
    stream.call.write(round % 2 ? crowded : huge);
    const { code } = round % 2 ? await stream.next('reject') : await stream.ended;
    expect(code).toBe(round % 2 ? 'FRAME_INVALID' : grpc.status.RESOURCE_EXHAUSTED);
    stream.call.cancel();
  }
  const sent = client.raw('/mailbox.v1.MailboxService/Send', huge);
  await expect(sent).rejects.toMatchObject({ code: grpc.status.RESOURCE_EXHAUSTED });
  await until(() => usedBytes() - before < 25_000_000);
  expect(await problems()).toEqual([]);
});
