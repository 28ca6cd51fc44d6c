import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { backoffMs, parseOptions } from '#base';
import { connectionOptions } from '#connection';
import { createActor, createMachine, waitFor } from 'xstate';
import { fromRuntime, handle, payloadId } from 'xstate-serverconn';
import { jwtAuth } from 'xstate-serverconn/edge';
import { HelloService } from '../gen/hellotest/v1/hello_pb.js';
import { counter } from '../support/counter.js';
import { freshDirectory } from '../support/database.js';
import { startNetwork } from '../support/network.js';
import { gate, newRuntime, startRuntime } from '../support/runtimes.js';
import { until } from '../support/until.js';

const { sayHello } = HelloService.method;

test('createRuntime touches nothing before start', async () => {
  const directory = join(freshDirectory(), 'data');
  await newRuntime({ database: { directory }, actors: { counter } }).stop();
  expect(existsSync(directory)).toBe(false);
});

test("the connection's defaults are those of the reference", () => {
  const settings = parseOptions('test', connectionOptions, { edge: 'localhost:1', mailbox: 'a' });
  expect(settings).toMatchObject({
    appVersion: 1,
    transport: 'auto',
    autoEnable: true,
    capabilities: [],
    handshakeTimeoutMs: 5_000,
    maxConcurrentHandlers: 256,
    replayCacheSize: 10_000,
    replayTtlMs: 300_000,
    maxInFlightRequests: 2048,
    requestTimeoutMs: 30_000,
    pullMaxEnvelopes: 50,
    pullWaitMs: 5_000,
    retryBaseMs: 200,
    retryMaxMs: 30_000,
    waiterTtlMs: 600_000,
  });
});

test('backoff doubles from retryBaseMs up to retryMaxMs, less some jitter', () => {
  for (const [index, mostMs] of [100, 200, 400, 500, 500].entries()) {
    const waitMs = backoffMs(index + 1, { retryBaseMs: 100, retryMaxMs: 500 });
    expect(waitMs).toBeGreaterThanOrEqual(mostMs / 2);
    expect(waitMs).toBeLessThanOrEqual(mostMs);
  }
});

test('your own mailbox client is polled as configured, and gets stamped envelopes', async () => {
  const [pulled, sent] = [gate(), gate()];
  const edge = {
    send: async ({ envelope }) => sent.open(envelope),
    ackUpTo: async () => {},
    pull(request, { signal }) {
      if (request.waitTimeoutMs === 0) return Promise.resolve({});
      pulled.open(request);
      return new Promise((resolve) => signal.addEventListener('abort', () => resolve({})));
    },
  };
  const runtime = await startRuntime({
    connection: {
      edge,
      mailbox: 'alice',
      remote: 'server',
      appVersion: 7,
      pullMaxEnvelopes: 3,
      pullWaitMs: 1234,
    },
  });
  const id = payloadId(sayHello, { name: 'Alice' });
  await runtime.send(sayHello, { name: 'Alice' }, { id });
  expect(await pulled.opened).toMatchObject({ maxEnvelopes: 3, waitTimeoutMs: 1234 });
  expect(await sent.opened).toMatchObject({
    protocolVersion: 1,
    arkProtocolVersion: 7,
    sender: 'alice',
    recipient: 'server',
    idempotencyKey: id,
    body: { typeUrl: 'type.googleapis.com/hellotest.v1.HelloRequest' },
  });
  expect(payloadId(sayHello, { name: 'Bob' })).not.toBe(id);
});

test('two routes for one method are refused', () => {
  const routes = [handle(sayHello, () => ({})), handle(sayHello, () => ({}))];
  expect(() => newRuntime({ routes })).toThrow(
    expect.objectContaining({ code: 'DUPLICATE_ROUTE' }),
  );
});

test('without a connection, mail is refused', async () => {
  const runtime = await startRuntime({});
  for (const name of ['send', 'request', 'notify'])
    await expect(runtime[name](sayHello, {})).rejects.toMatchObject({ code: 'NO_CONNECTION' });
});

test('the connection and its routers are actors, which an inspector sees', async () => {
  const inspected = new Set();
  const server = await (
    await startNetwork()
  ).join('server', {
    routes: [handle(sayHello, () => ({}))],
    inspect: ({ actorRef }) => inspected.add(actorRef),
  });
  expect(server.connection.getSnapshot().matches('ready')).toBe(true);
  const router = server.system.get('router:hellotest.v1.HelloService/SayHello');
  expect([inspected.has(server.connection), inspected.has(router)]).toEqual([true, true]);
});

test('disposing of a runtime stops it, and leaves a call that was sent in doubt', async () => {
  const network = await startNetwork();
  const began = gate();
  await network.join('server', { routes: [handle(sayHello, () => new Promise(began.open))] });
  const client = await network.join('client');
  const call = client.request(sayHello, {}).catch((error) => error);
  const answer = await began.opened;
  await client[Symbol.asyncDispose]();
  answer({});
  expect(await call).toMatchObject({ code: 'STOPPED', outcome: 'unknown' });
  expect(client.connection.getSnapshot().matches('closed')).toBe(true);
});

test('every wait refuses a signal that has aborted, and does nothing', async () => {
  const client = await (await startNetwork()).join('client', { actors: { counter } });
  const actor = client.actors.counter.get('a');
  const [event, options] = [{ type: 'add', n: 1 }, { signal: AbortSignal.abort() }];
  const waits = [
    client.start(options),
    ...['send', 'request', 'sendRequest', 'notify'].map((name) =>
      client[name](sayHello, {}, options),
    ),
    client.awaitResponse(sayHello, 'id', options),
    client.presence([], options),
    client.deadLetters.list(options),
    client.deadLetters.retry(crypto.randomUUID(), options),
    client.deadLetters.discard(crypto.randomUUID(), options),
    client.actors.counter.list(options),
    ...['create', 'send', 'apply'].map((name) => actor[name](event, options)),
    actor.cancel('id', options),
    actor.waitFor(() => true, options),
    ...['getSnapshot', 'history', 'pause', 'resume', 'delete'].map((name) => actor[name](options)),
  ];
  const codes = (await Promise.allSettled(waits)).map(({ reason }) => reason?.code);
  expect(codes).toEqual(waits.map(() => 'ABORTED'));
  expect(await actor.getSnapshot()).toBeUndefined();
});

test("a committed snapshot answers as XState's does, and has the output", async () => {
  const door = createMachine({
    initial: 'open',
    states: { open: { tags: 'draughty', on: { brick: 'wall' } }, wall: { type: 'final' } },
    output: { bricks: 80n },
  });
  const actor = (await startRuntime({ actors: { door } })).actors.door.get('a');
  await actor.create({});
  const open = await actor.getSnapshot();
  expect([open.matches('open'), open.hasTag('draughty')]).toEqual([true, true]);
  expect([open.can({ type: 'brick' }), open.can({ type: 'paint' })]).toEqual([true, false]);
  await actor.apply({ type: 'brick' });
  expect(await actor.getSnapshot()).toMatchObject({ status: 'done', output: { bricks: 80n } });
});

test('health gives the age of a backlog', async () => {
  const runtime = await startRuntime({ actors: { counter }, host: false });
  await runtime.actors.counter.get('a').send({ type: 'add', n: 1 });
  // A probe that is slow gives no backlog.
  const { count } = await until(async () => {
    const inbox = (await runtime.health()).backlog?.inbox;
    return inbox?.oldestAgeMs > 50 && inbox;
  });
  expect(count).toBe(1);
});

describe('fromRuntime', () => {
  function invoking(runtime) {
    const invoke = { src: fromRuntime(runtime), systemId: 'serverconn' };
    const parent = createActor(createMachine({ invoke })).start();
    return { parent, child: parent.system.get('serverconn') };
  }

  test('starts and stops the runtime with its parent', async () => {
    const runtime = (await startNetwork()).add('client');
    const { parent, child } = invoking(runtime);
    await waitFor(child, (snapshot) => snapshot.matches('ready'));
    parent.stop();
    await waitFor(runtime.connection, (snapshot) => snapshot.matches('closed'));
    expect((await runtime.health()).live).toBe(false);
  });

  test('shows a permanent refusal as closed, and its parent goes on', async () => {
    const { add } = await startNetwork('link', { auth: jwtAuth({ secret: 'x'.repeat(32) }) });
    const { parent, child } = invoking(add('client'));
    const { reason } = await waitFor(child, (snapshot) => snapshot.matches('closed'));
    expect([reason.code, parent.getSnapshot().status]).toEqual(['UNAUTHENTICATED', 'active']);
  });
});
