import { once } from 'node:events';
import { createServer } from 'node:http';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { handle } from 'xstate-serverconn';
import { jwtAuth, signToken } from 'xstate-serverconn/edge';
import { afterTest, startEdge } from '../edge/harness.js';
import { CounterService } from '../gen/counter/v1/counter_pb.js';
import { freshStorage } from '../support/database.js';
import { startNetwork } from '../support/network.js';
import { recordingLogger } from '../support/recording-logger.js';
import { skippingClock } from '../support/skipping-clock.js';
import { until } from '../support/until.js';

const { add, echo } = CounterService.method;
const secret = 'a secret of at least thirty-two bytes';
const hourMs = 3_600_000;

const reaches = (runtime, state) => until(() => runtime.connection.getSnapshot().matches(state));

async function listen(server) {
  afterTest(() => server.close());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return `http://127.0.0.1:${server.address().port}`;
}

describe.each(['link', 'poll'])('over %s', (transport) => {
  /** A client that the edge has let in. `restart` replaces the edge, which makes it ask again. */
  async function admitted(edgeOptions, connection) {
    const storage = freshStorage();
    const { edge, join } = await startNetwork(transport, { ...storage, ...edgeOptions });
    const { logger, lines } = recordingLogger();
    const client = await join('client', { logger, connection: { pullWaitMs: 50, ...connection } });
    const restart = async (options) => {
      const { address } = edge;
      await edge.stop();
      await startEdge({ ...storage, listen: address, ...options });
    };
    const refusals = () =>
      lines.filter(({ code, address }) => address && code === 'UNAUTHENTICATED');
    return { client, restart, refusals };
  }

  async function expectToOutlast({ client, refusals }, cause, mend) {
    await client.send(add, { key: 'a' });
    await until(() => refusals().length >= 3);
    // The backoff grows with the count of attempts, so that must only rise.
    const attempts = refusals().map(({ attempt }) => attempt);
    expect(attempts).toEqual([...new Set(attempts)].sort((a, b) => a - b));
    expect(await client.health()).toMatchObject({
      live: true,
      ready: false,
      problems: [expect.stringContaining(cause)],
    });
    mend();
    await until(async () => {
      const { ready, backlog } = await client.health();
      return ready && backlog.outbox.count === 0;
    });
    expect(client.notices).toEqual([]);
  }

  test.each([
    ['ahead of', 2 * hourMs, 'expired'],
    ['behind', -hourMs, 'nbf'],
  ])('a client outlasts an edge whose clock is %s its tokens', async (_, skewMs, cause) => {
    const clock = skippingClock();
    const token = () =>
      new SignJWT({ sub: 'client' })
        .setProtectedHeader({ alg: 'HS256' })
        .setNotBefore('0s')
        .setExpirationTime('1h')
        .sign(Buffer.from(secret));
    const auth = jwtAuth({ secret });
    const scene = await admitted({ auth }, { token });
    clock.skip(skewMs);
    await scene.restart({ auth, clock });
    await expectToOutlast(scene, cause, () => clock.skip(-skewMs));
  });

  test('a client with a fixed token outlasts a key server that lacks its key', async () => {
    const { publicKey, privateKey } = await generateKeyPair('ES256');
    const key = await exportJWK(publicKey);
    let keys = [key];
    const jwksUrl = await listen(
      createServer((_, out) =>
        out.writeHead(200, { connection: 'close' }).end(JSON.stringify({ keys })),
      ),
    );
    const auth = () => jwtAuth({ jwksUrl, issuer: 'us', audience: 'edge' });
    const token = await new SignJWT({ sub: 'client', iss: 'us', aud: 'edge' })
      .setProtectedHeader({ alg: 'ES256' })
      .setExpirationTime('1h')
      .sign(privateKey);
    const scene = await admitted({ auth: auth() }, { token });
    keys = [];
    await scene.restart({ auth: auth() });
    await expectToOutlast(scene, 'no applicable key', () => (keys = [key]));
  });

  test('a bad token at the first start is final, even from a function', async () => {
    const { join } = await startNetwork(transport, { auth: jwtAuth({ secret }) });
    const token = () => signToken({ secret: `not ${secret}`, mailbox: 'client' });
    await expect(join('client', { connection: { token } })).rejects.toMatchObject({
      code: 'UNAUTHENTICATED',
    });
  });

  test('a fixed token that has expired is final', async () => {
    const clock = skippingClock();
    const token = await signToken({ secret, mailbox: 'client', ttlMs: hourMs });
    const { client } = await admitted({ auth: jwtAuth({ secret }), clock }, { token });
    clock.skip(2 * hourMs);
    await reaches(client, 'closed');
    expect(await client.health()).toMatchObject({
      live: false,
      problems: [expect.stringContaining('expired')],
    });
  });

  test('a refusal of the client’s own version is final, and its mail is kept', async () => {
    const { client, restart } = await admitted();
    await restart({ appVersions: [2] });
    await client.send(add, { key: 'a' });
    await reaches(client, 'closed');
    expect(await client.health()).toMatchObject({
      live: false,
      problems: [expect.stringContaining('application versions are: 2')],
      backlog: { outbox: { count: 1 }, deadLetters: { count: 0 } },
    });
  });

  test('loopback never goes through http_proxy, https_proxy or grpc_proxy', async () => {
    const asked = [];
    const proxy = createServer().on('connect', ({ url }, socket) => {
      asked.push(url);
      socket.destroy();
    });
    const before = { ...process.env };
    afterTest(() => (process.env = before));
    for (const name of ['no_proxy', 'no_grpc_proxy']) delete process.env[name];
    const url = await listen(proxy);
    Object.assign(process.env, { http_proxy: url, https_proxy: url, grpc_proxy: url });
    const { edge, join } = await startNetwork(transport);
    for (const host of ['127.0.0.1', 'localhost']) {
      const connection = { edge: edge.address.replace('127.0.0.1', host) };
      await Promise.race([join(host, { connection }), once(proxy, 'connect')]);
      expect(asked).toEqual([]);
    }
  });
});

test('one refusal of a reply address does not fail the call of a process that only polls', async () => {
  let refusals = 0;
  const auth = ({ mailbox }) => (mailbox === 'client' && refusals-- > 0 ? undefined : { mailbox });
  const { join } = await startNetwork('poll', { auth });
  await join('server', { routes: [handle(echo, (message) => message)] });
  const client = await join('client', { host: false, connection: { heartbeatIntervalMs: 0 } });
  refusals = 1;
  const blob = { data: Uint8Array.of(1) };
  expect(await client.request(echo, blob)).toMatchObject(blob);
  expect(refusals).toBeLessThan(0);
});

test("an edge that retires a reader's version does not close a server that polls", async () => {
  const storage = freshStorage();
  const { edge, join } = await startNetwork('poll', { ...storage, appVersions: [1, 2] });
  let heard = false;
  const server = await join('server', {
    routes: [handle(add, () => void (heard = true))],
    connection: { appVersion: 2, acceptAppVersions: [1], pullWaitMs: 50 },
  });
  const client = await join('client', { connection: { appVersion: 1 } });
  await client.send(add, {});
  await until(() => heard);
  await client.stop();
  const { address } = edge;
  await edge.stop();
  await startEdge({ ...storage, listen: address, appVersions: [2] });
  await server.send(add, {}, { to: 'client' });
  await until(async () => (await server.health()).backlog.outbox.count === 0);
  expect([(await server.health()).live, server.notices]).toEqual([true, []]);
});
