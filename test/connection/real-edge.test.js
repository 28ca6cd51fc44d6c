import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { deferred } from '#base';
import { encodeEnvelope } from '#wire';
import fc from 'fast-check';
import { waitFor } from 'xstate';
import { jwtAuth, mtlsAuth, signToken } from 'xstate-serverconn/edge';
import {
  createPeer,
  echo,
  event,
  failureOf,
  handler,
  note,
  slow,
  toActor,
  valueOf,
} from '../../packages/connection/src/fixtures/peer.fixture.js';
import { afterTest, manualClock, startEdge } from '../edge/harness.js';
import { describeWhere, freshDirectory } from '../support/database.js';
import { freePort } from '../support/free-port.js';
import { until } from '../support/until.js';
import { startProxy } from './proxy.js';

const secret = 'a secret of at least thirty-two bytes';
const hi = { value: 'hi' };
const reaches = ({ connection }, state) => waitFor(connection.actor, (it) => it.matches(state));

async function started(options, rest) {
  const peer = createPeer({ retryBaseMs: 10, retryMaxMs: 100, ...options }, rest);
  await peer.connection.start();
  return peer;
}

async function proxyTo(edge) {
  const proxy = await startProxy(edge.address);
  afterTest(() => proxy.close());
  return proxy;
}

const enqueue = ({ storage }, value) => {
  const envelope = event(value, { sender: 'client', recipient: 'server' });
  storage.enqueue({ recipient: 'server', bytes: encodeEnvelope(envelope) });
};

describe.each(['link', 'poll'])('over %s', (transport) => {
  const server = ({ address: edge }, routes, options) =>
    started({ edge, transport, mailbox: 'server', ...options }, { routes });
  const client = ({ address: edge }, options, rest) =>
    started({ edge, transport, mailbox: 'client', remote: 'server', ...options }, rest);

  test('every process of a mailbox gets its own answers', async () => {
    const edge = await startEdge();
    await server(edge, [handler(echo, (message) => message)]);
    const callers = [
      await client(edge),
      await client(edge, {}, { reading: false }),
      await client(edge, { mailbox: 'off', autoEnable: false }),
    ];
    const answers = callers.map(({ connection }, i) => connection.request(echo, { value: `${i}` }));
    expect((await Promise.all(answers)).map(({ value }) => value)).toEqual(['0', '1', '2']);
    const unrouted = await failureOf(callers[1].connection.request(slow, hi));
    expect(unrouted.status).toBe('UNIMPLEMENTED');
  });

  test('events wait in order behind a full mailbox until it is read', async () => {
    const edge = await startEdge({ limits: { maxBacklogEnvelopes: 10, maxBatchEnvelopes: 7 } });
    const receiver = await server(edge, [toActor(note)], { autoEnable: false });
    const sender = await client(edge);
    const values = Array.from({ length: 100 }, (_, i) => String(i));
    for (const value of values) enqueue(sender, value);
    await until(() => sender.logs.some(({ code }) => code === 'MAILBOX_FULL'));
    expect(receiver.storage.decisions).toEqual([]);
    await receiver.connection.enable();
    await until(() => receiver.storage.decisions.length >= values.length);
    expect(receiver.storage.decisions.map(({ envelope }) => valueOf(envelope))).toEqual(values);
  });

  test('a call outlives both sockets, and its handler runs once', async () => {
    const proxy = await proxyTo(await startEdge());
    const [running, release] = [deferred(), deferred()];
    let runs = 0;
    const route = handler(
      echo,
      (message) => (runs++, running.resolve(), release.promise.then(() => message)),
    );
    await server(proxy, [route]);
    const call = (await client(proxy)).connection.request(echo, hi);
    await running.promise;
    proxy.cut();
    release.resolve();
    expect([(await call).value, runs]).toEqual(['hi', 1]);
  });

  test('a half-open socket is given up', async () => {
    const proxy = await proxyTo(await startEdge());
    const brief = { pingIntervalMs: 50, pingTimeoutMs: 300, pullWaitMs: 50, sendTimeoutMs: 300 };
    const peer = await client(proxy, { ...brief, handshakeTimeoutMs: 1000 });
    proxy.halfOpen();
    expect((await reaches(peer, 'reconnecting')).context.error.code).toBe('EDGE_TIMEOUT');
    await reaches(peer, 'ready');
  });

  test('a bad token is final, and one that expires is fetched again', async () => {
    const clock = manualClock();
    const edge = await startEdge({ auth: jwtAuth({ secret }), clock });
    const foreign = await signToken({ secret, mailbox: 'another' });
    expect((await failureOf(client(edge, { token: 'nonsense' }))).code).toBe('UNAUTHENTICATED');
    expect((await failureOf(client(edge, { token: foreign }))).code).toBe('PERMISSION_DENIED');

    let issued = 0;
    const token = () =>
      signToken({ secret, mailbox: 'client', ttlMs: issued++ ? 3_600_000 : 1_000 });
    const peer = await client(edge, { token });
    clock.advance(40_000);
    await until(() => issued > 1);
    await peer.connection.notify(note, hi);
    expect(peer.state()).toBe('ready');
  });

  test('a version that the edge does not take closes the connection', async () => {
    const edge = await startEdge({ appVersions: [2] });
    const error = await failureOf(
      client(edge).then(({ connection }) => connection.notify(note, hi)),
    );
    expect(error.code).toBe('ARK_VERSION_UNSUPPORTED');
  });

  describeWhere(!spawnSync('openssl', ['version']).error, 'openssl')('with TLS', () => {
    const directory = freshDirectory();
    function issue(name, ...signer) {
      const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=${name} -addext subjectAltName=DNS:${name}.test -out ${name}.crt -keyout ${name}.key`;
      execFileSync('openssl', [...request.split(' '), ...signer], {
        cwd: directory,
        stdio: 'ignore',
      });
      const [cert, key] = ['crt', 'key'].map((type) =>
        readFileSync(join(directory, `${name}.${type}`)),
      );
      return { cert, key };
    }

    test('each side checks the certificate of the other', async () => {
      const { cert: ca } = issue('ca');
      const signed = (name) => ({ ca, ...issue(name, '-CA', 'ca.crt', '-CAkey', 'ca.key') });
      const edge = await startEdge({ tls: signed('edge'), auth: mtlsAuth() });
      const tls = { ...signed('client'), serverName: 'edge.test' };
      await (await client(edge, { tls })).connection.notify(note, hi);

      const misnamed = { ...tls, serverName: 'another.test' };
      const wary = createPeer({ edge: edge.address, transport, mailbox: 'client', tls: misnamed });
      void failureOf(wary.connection.start());
      expect((await reaches(wary, 'reconnecting')).context.error.message).toMatch(/certificate/);
    });
  });
});

test('the link tells who is connected, and which capabilities both sides have', async () => {
  const { address: edge } = await startEdge({ capabilities: ['zip'] });
  await started({ edge, mailbox: 'client', autoEnable: false });
  const { connection } = await started({ edge, mailbox: 'server', capabilities: ['zip', 'zap'] });
  expect(connection.actor.getSnapshot().context).toMatchObject({
    transport: 'link',
    capabilities: ['zip'],
  });
  expect(await connection.presence(['client', 'absent'])).toEqual([
    { mailbox: 'client', instances: 1, enabledInstances: 0 },
  ]);
});

test('10,000 calls survive cuts, stalls, half-open sockets and two restarts of the edge', async () => {
  const edge = await startEdge({ listen: `127.0.0.1:${await freePort()}` });
  const proxies = [await proxyTo(edge), await proxyTo(edge)];
  const faults = fc.sample(fc.tuple(fc.nat(1), fc.constantFrom('cut', 'stall', 'halfOpen')), {
    seed: 3,
    numRuns: 20,
  });
  const runs = new Map();
  let restarts = Promise.resolve();
  const route = handler(echo, (message) => {
    runs.set(message.value, (runs.get(message.value) ?? 0) + 1);
    if (runs.size % 3_500 === 0)
      restarts = restarts.then(() => edge.stop()).then(() => edge.start());
    else if (runs.size % 600 === 0) {
      const [side, fault] = faults.pop();
      proxies[side][fault]();
    }
    return message;
  });
  const brisk = {
    pingIntervalMs: 100,
    pingTimeoutMs: 500,
    handshakeTimeoutMs: 1000,
    requestTimeoutMs: 50_000,
  };
  await started({ edge: proxies[0].address, mailbox: 'server', ...brisk }, { routes: [route] });
  const client = await started({
    edge: proxies[1].address,
    mailbox: 'client',
    remote: 'server',
    ...brisk,
  });

  let next = 0;
  let right = 0;
  const caller = async () => {
    while (next < 10_000) {
      const value = String(next++);
      if ((await client.connection.request(echo, { value })).value === value) right++;
    }
  };
  await Promise.all(Array.from({ length: 200 }, caller));
  await restarts;
  expect(right).toBe(10_000);
  expect(new Set(runs.values())).toEqual(new Set([1]));
  expect(client.states.filter((state) => state === 'ready').length).toBeGreaterThan(3);
});
