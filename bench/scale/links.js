import assert from 'node:assert/strict';
import { setTimeout as delay } from 'node:timers/promises';
import { link } from '#wire';
import { create, fromBinary, toBinary } from '@bufbuild/protobuf';
import { Client, credentials } from '@grpc/grpc-js';
import { inFlight } from '../harness/load.js';
import { startProcess } from '../harness/process.js';

const path = `/${link.LinkService.typeName}/Open`;
const encode = (frame) =>
  Buffer.from(toBinary(link.ClientFrameSchema, create(link.ClientFrameSchema, frame)));
const decode = (bytes) => fromBinary(link.EdgeFrameSchema, bytes);

/**
 * What an idle runtime does, on a socket of its own. Real runtimes would each need connections to
 * Postgres, so this speaks the link's protocol itself.
 */
function idleLink(address, mailbox) {
  const options = { 'grpc.use_local_subchannel_pool': 1 };
  const client = new Client(address, credentials.createInsecure(), options);
  const stream = client.makeBidiStreamRequest(path, encode, decode);
  const say = (kind, value, id = 0) => stream.write({ id, frame: { case: kind, value } });
  say('hello', { mailbox, instance: 'only', protocolVersion: 1, appVersion: 1 });
  return new Promise((resolve, reject) => {
    stream.on('error', reject).on('data', ({ frame }) => {
      if (frame.case === 'reject') reject(new Error(frame.value.message));
      if (frame.case === 'result' && frame.value.id === 2) resolve();
      if (frame.case !== 'welcome') return;
      say('register', { routes: [{ name: 'counter.v1.CounterService/Add' }] }, 1);
      say('read', { readId: 1, credit: 4 });
      say('setEnabled', { enabled: true }, 2);
      setInterval(() => say('ping', {}), 15_000);
    });
  });
}

/** Holds `count` links to an edge for `idleMs`, and counts the edge's queries meanwhile. */
export async function open({ count, idleMs, database, schema, profile }) {
  const proxy = await startProcess('harness/database-proxy.js', { database });
  const settings = { database: await proxy.call('url'), schema, profile };
  const edge = await startProcess('systems/serverconn-edge.js', settings);

  async function run() {
    const address = await edge.call('address');
    await inFlight(count, 50, (index) => idleLink(address, `client-${index}`));
    await delay(2000);
    const before = await proxy.call('answers');
    assert.ok(before > 0, 'Queries cannot be counted over TLS. Use a URL without it.');
    await delay(idleMs);
    const queries = (await proxy.call('answers')) - before;
    const { peakMb } = await edge.call('memory');
    assert.equal(await edge.call('linked'), count, 'Not every link is still there.');
    return { queriesPerSecond: queries / (idleMs / 1000), edgePeakMb: peakMb };
  }
  return { run, close: () => edge.close().then(proxy.close) };
}
