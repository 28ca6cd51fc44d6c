import { deferred, parseOptions, sleep } from '#base';
import { encodeEnvelope } from '#wire';
import { jest } from '@jest/globals';
import { settle } from '../fixtures/clock.fixture.js';
import {
  echo,
  event,
  failureOf,
  handler,
  note,
  request,
  toActor,
  valueOf,
} from '../fixtures/peer.fixture.js';
import { createWorld, transports } from '../fixtures/world.fixture.js';
import { connectionOptions } from '../options.js';

const opening = ['connecting', 'handshaking', 'registering', 'ready'];
const warnings = ({ logs }) => logs.filter(({ level }) => level === 'warn');

describe.each(transports)('a connection over %s', (transport) => {
  let world, edge, clock;
  beforeEach(() => {
    world = createWorld(transport);
    ({ edge, clock } = world);
  });

  test('goes through its eight states, and leaves no timer behind', async () => {
    const client = world.idleClient({ heartbeatIntervalMs: 1000 });
    expect(client.state()).toBe('initial');
    await client.connection.start();
    edge.setDown(true);
    await settle();
    edge.setDown(false);
    await clock.advance(200);
    await client.connection.stop();
    expect(client.states).toEqual([...opening, 'reconnecting', ...opening, 'closing', 'closed']);
    expect(clock.timers.size).toBe(0);
    await expect(client.connection.start()).rejects.toMatchObject({ code: 'STOPPED' });
  });

  test('stays disabled through a reconnect', async () => {
    const client = await world.client({}, { routes: [toActor(note)] });
    await client.connection.disable();
    edge.setDown(true);
    await settle();
    edge.setDown(false);
    edge.put(event('a'));
    await clock.advance(1_000);
    expect([client.state(), client.connection.enabled]).toEqual(['ready', false]);
    expect([...edge.streams].some(({ enabled }) => enabled)).toBe(false);
    expect(client.storage.decisions).toEqual([]);
  });

  test('drains handlers, their calls and the outbox, and acks, before it closes', async () => {
    await world.client({}, { routes: [handler(echo, ({ value }) => ({ value: `${value}!` }))] });
    const server = await world.server([
      handler(echo, async (message) => {
        await sleep(clock, 2_000);
        server.storage.enqueue({
          recipient: 'x',
          bytes: encodeEnvelope(event('last', { recipient: 'x' })),
        });
        return server.connection.request(echo, message, { to: 'client' });
      }),
    ]);
    const { ackUpTo } = edge.client;
    edge.client.ackUpTo = async () => ({ status: { ok: false, code: 'BUSY' } });
    const seq = edge.put(request('a', { from: 'asker' }));
    await settle();
    edge.client.ackUpTo = ackUpTo;
    const stopped = server.connection.stop();
    await settle();
    expect(edge.acked.server).toBe(seq + 1n);
    await clock.advance(2_000);
    await stopped;
    expect(edge.read('asker', 0n).map(valueOf)).toEqual(['a!']);
    expect(edge.read('x', 0n)).toHaveLength(1);
  });

  test('ends by its deadline with a stuck handler, and gives up its claim', async () => {
    let signal;
    const server = await world.server([
      handler(echo, (_, meta) => (({ signal } = meta), deferred().promise)),
    ]);
    edge.put(request('a'));
    await settle();
    const stopped = server.connection.stop({ timeoutMs: 500 });
    await clock.advance(499);
    expect([server.state(), signal.aborted]).toEqual(['closing', false]);
    await clock.advance(1);
    await stopped;
    expect(signal.aborted).toBe(true);
    expect(server.storage.claimed.size).toBe(0);
    expect(await server.served[0]).toMatchObject({ code: 'STOPPED' });
    expect(clock.timers.size).toBe(0);
  });

  test('does not store as a failure a handler whose own call the stop ended', async () => {
    const server = await world.server([
      handler(echo, (it) => server.connection.request(echo, it, { to: 'x' })),
    ]);
    edge.put(request('a'));
    await settle();
    edge.setDown(true);
    await settle();
    await server.connection.stop();
    expect(server.storage.claimed.size).toBe(0);
    expect(await server.served[0]).toMatchObject({ code: 'STOPPED' });
  });

  test('shows its actors to an inspector, but no token or payload, and outlives its errors', async () => {
    const seen = [];
    const inspect = (each) => {
      const { event, snapshot, action, actorRef } = each;
      seen.push(`${actorRef.id} ${JSON.stringify({ event, snapshot, action })}`);
      throw new Error('a bad inspector');
    };
    const routes = [handler(echo, (it) => it)];
    await world.server(routes, { token: 'hunter2' }, { inspect });
    const { connection, logs } = await world.client({ token: 'hunter2' }, { inspect });
    expect((await connection.request(echo, { value: 'hunter2' })).value).toBe('hunter2');
    const ids = new Set(seen.map((line) => line.split(' ')[0]));
    for (const id of [
      'connection',
      'transport',
      'ingress',
      'egress',
      'calls',
      `router:${echo.name}`,
    ]) {
      expect(ids).toContain(id);
    }
    expect(seen.join()).not.toMatch(/hunter2|"104"/);
    expect(new Set(warnings({ logs }).map(({ message }) => message))).toEqual(
      new Set(['The inspector threw: a bad inspector']),
    );
  });
});

describe('a link that is replaced', () => {
  const replaced = { case: 'reject', value: { code: 'REPLACED', permanent: true } };

  test('goes on if its own late Hello may be the cause, and otherwise closes', async () => {
    const { edge, clock, idleClient } = createWorld('link');
    const client = idleClient();
    edge.intercept = () => true;
    const started = client.connection.start();
    await settle();
    edge.intercept = () => false;
    await clock.advance(6_000);
    await started;
    for (const state of ['ready', 'closed']) {
      for (const stream of edge.streams) stream.say(replaced);
      await clock.advance(1_000);
      expect(client.state()).toBe(state);
    }
  });
});

describe('a link', () => {
  let world, edge, clock;
  beforeEach(() => {
    world = createWorld('link');
    ({ edge, clock } = world);
  });

  const stalls = {
    initial: (client) => (client.storage.intake.load = () => deferred().promise),
    connecting: () => (edge.openLink = () => deferred().promise),
    handshaking: () => (edge.intercept = (frame) => frame.case === 'hello'),
    registering: () => (edge.intercept = (frame) => frame.case === 'register'),
    reconnecting: () => edge.setDown(true),
  };

  test.each(Object.keys(stalls))('stops at once while %s', async (state) => {
    const client = world.idleClient();
    stalls[state](client);
    const started = failureOf(client.connection.start());
    await settle();
    expect(client.state()).toBe(state);
    await client.connection.stop();
    expect((await started).code).toBe('STOPPED');
    expect([clock.timers.size, edge.streams.size]).toEqual([0, 0]);
  });

  test.each(opening.slice(0, 3))('gives up %s after handshakeTimeoutMs', async (state) => {
    const client = world.idleClient();
    stalls[state](client);
    void failureOf(client.connection.start());
    await clock.advance(4_999);
    expect(client.state()).toBe(state);
    await clock.advance(1);
    expect(client.state()).toBe('reconnecting');
  });

  test('is kept by pings, and given up when it falls silent', async () => {
    const client = await world.client();
    await clock.advance(600_000);
    expect(client.states).toEqual(opening);
    expect([...edge.streams][0].frames.filter((frame) => frame.case === 'ping')).toHaveLength(40);
    edge.intercept = () => true;
    await clock.advance(45_000);
    expect(client.state()).toBe('reconnecting');
  });

  test('uses the second edge when the first is down', async () => {
    edge.down = 'first:1';
    const client = world.idleClient({ edge: ['first:1', 'second:1'] });
    const started = client.connection.start();
    await clock.advance(200);
    await started;
    expect(client.connection.actor.getSnapshot().context.address).toBe('second:1');
  });

  test('backs off from an edge that drops it as soon as it is ready', async () => {
    edge.intercept = (frame, stream) => frame.case === 'read' && !stream.end(new Error('reset'));
    const client = await world.client();
    await clock.advance(60_000);
    expect(client.states.filter((state) => state === 'ready').length).toBeLessThan(12);
  });

  test('bounds what waits behind a slow commit, and then takes it as one batch', async () => {
    const client = await world.client({}, { routes: [toActor(note)] });
    const { intake } = client.storage;
    const { accept } = intake;
    const commit = deferred();
    const sizes = [];
    intake.accept = (...args) => (
      sizes.push(args[0].length),
      commit.promise.then(() => accept(...args))
    );
    edge.put(event('first'));
    await settle();
    for (let i = 0; i < 100; i++) edge.put(event(String(i)));
    await clock.advance(300_000);
    commit.resolve();
    await settle();
    expect(sizes.slice(0, 2)).toEqual([1, 8]);
    expect(client.storage.decisions).toHaveLength(101);
    expect(client.states).toEqual(opening);
  });

  test('stays with an edge that confirms slowly but steadily', async () => {
    const client = await world.client();
    const [stream] = edge.streams;
    const { say } = stream;
    let delayMs = 0;
    stream.say = (frame) =>
      frame.case === 'result'
        ? clock.setTimeout(() => say(frame), (delayMs += 20_000))
        : say(frame);
    const sends = [];
    for (const to of ['a', 'b', 'c', 'd', 'e', 'f']) {
      sends.push(client.connection.notify(note, {}, { to, timeoutMs: 500_000 }));
      await settle();
    }
    expect(stream.frames.filter((frame) => frame.case === 'batch')).toHaveLength(4);
    await clock.advance(80_000);
    delayMs = 0;
    stream.say = say;
    expect(client.states).toEqual(opening);
    await clock.advance(60_000);
    await Promise.all(sends);
  });

  test('rejects start on a permanent refusal, and renews a token that expires', async () => {
    let issued = 0;
    const client = await world.client({ token: async () => `token-${++issued}` });
    [...edge.streams][0].say({ case: 'reject', value: { code: 'TOKEN_EXPIRED' } });
    await clock.advance(200);
    expect([client.state(), [...edge.streams][0].hello.token]).toEqual(['ready', 'token-2']);

    const value = { code: 'UNAUTHENTICATED', message: 'bad signature', permanent: true };
    edge.intercept = (_, stream) => !stream.say({ case: 'reject', value });
    const refused = world.idleClient();
    await expect(refused.connection.start()).rejects.toThrow(/bad signature/);
    expect(refused.state()).toBe('closed');
  });

  test('closes, and says why, when one of its parts breaks', async () => {
    const client = world.idleClient();
    client.storage.intake.whileFull = () => null.room;
    const warn = jest.spyOn(console, 'warn').mockImplementation(() => {});
    await failureOf(client.connection.start());
    await settle();
    expect(client.state()).toBe('closed');
    expect(client.notices).toMatchObject([{ error: { code: 'CONNECTION_FAILED' } }]);
    await client.connection.stop();
    warn.mockRestore();
  });

  test('registers thousands of routes, also after the start, and refuses a duplicate', async () => {
    const routes = Array.from({ length: 3000 }, (_, i) => toActor({ ...note, name: `s/M${i}` }));
    const { connection } = world.idleClient({}, { routes });
    expect(connection.system.get('router:s/M2999')).toBeDefined();
    await connection.start();
    expect(() => connection.addRoutes([toActor(note), routes[0]])).toThrow(/two routes for s\/M0/);
    expect(connection.system.get(`router:${note.name}`)).toBeUndefined();
    connection.addRoutes([handler(echo, (it) => it)]);
    await settle();
    const [stream] = edge.streams;
    expect(stream.routes).toHaveLength(edge.welcome.maxRoutes);
    expect(stream.routes[0].name).toBe(echo.name);
    expect(await connection.presence()).toMatchObject([{ mailbox: 'client', instances: 1 }]);
  });
});

test('a poller that has been let in fetches new tokens until one is accepted', async () => {
  const { edge, clock, ...world } = createWorld('poll');
  let valid = 1;
  let issued = 0;
  for (const [name, call] of Object.entries(edge.client)) {
    edge.client[name] = async (request, options) => {
      if (options.headers.authorization === `Bearer ${valid}`) return call(request, options);
      throw Object.assign(new Error('expired'), { code: 16 });
    };
  }
  const client = await world.client({ token: () => String(++issued) });
  valid = 2;
  await clock.advance(6_000);
  expect([client.state(), issued]).toEqual(['ready', 2]);
  valid = 0;
  await clock.advance(60_000);
  expect(client.state()).toBe('reconnecting');
  expect(issued).toBeLessThan(15);
  valid = issued + 1;
  await clock.advance(30_000);
  expect(client.state()).toBe('ready');
});

test.each([
  [{ edge: 'http://localhost:7400' }, /"edge" must be "host:port"/],
  [{ edge: [] }, /"edge"/],
  [{ appVersion: 0 }, /"appVersion" must be at least 1/],
  [{ acceptFrom: 'server' }, /"acceptFrom" must be a list/],
  [{ tls: { ca: './ca.pem' } }, /"tls.ca" must be the contents of a PEM file/],
  [{ tls: { cert: '-----BEGIN' } }, /both cert and key/],
  [{ pingTimeoutMs: 10 }, /longer than pingIntervalMs/],
  [{ mailBox: 'a' }, /"mailBox" is not an option/],
])('the options %j are refused', (options, message) => {
  const given = { edge: '[::1]:7400', mailbox: 'client', ...options };
  expect(() => parseOptions('createRuntime', connectionOptions, given)).toThrow(message);
});
