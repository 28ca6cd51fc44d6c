import { deferred, sleep } from '#base';
import { encodeEnvelope, statusOf, successAnswer } from '#wire';
import { StringValueSchema } from '@bufbuild/protobuf/wkt';
import { settle } from '../fixtures/clock.fixture.js';
import {
  echo,
  event,
  failureOf,
  handler,
  note,
  peek,
  poke,
  request,
  slow,
  valueOf,
} from '../fixtures/peer.fixture.js';
import { createWorld } from '../fixtures/world.fixture.js';

let world, edge, clock;
beforeEach(() => {
  world = createWorld('link');
  ({ edge, clock } = world);
});

const never = new AbortController().signal;
const serve = ({ connection }, { bytes }, signal = never) =>
  failureOf(connection.serve(bytes, signal));
const answers = () =>
  edge.sent.map(
    (it) =>
      `${it.rpc.correlationId}: ${statusOf(it)?.code ?? (it.body.value.length ? valueOf(it) : 'empty')}`,
  );

/** A handler that runs until it is released. */
function gated(method) {
  const gate = deferred();
  const runs = [];
  const route = handler(method, async (message, meta) => {
    runs.push({ value: message.value, meta });
    await gate.promise;
    return message;
  });
  return { route, runs, release: gate.resolve };
}

test('a duplicate shares a running call, and replays a finished one from memory or storage', async () => {
  const { route, runs, release } = gated(echo);
  const server = await world.server([route]);
  const asked = ['a', 'b'].map((value) => serve(server, request(value, { key: 'one' })));
  await settle();
  release();
  await Promise.all(asked);
  await serve(server, request('c', { key: 'one' }));
  await clock.advance(300_000);
  await serve(server, request('d', { key: 'one' }));
  expect(runs).toHaveLength(1);
  expect(answers().toSorted()).toEqual(['for-a: a', 'for-b: a', 'for-c: a', 'for-d: a']);
});

test('an idempotent method takes no claim', async () => {
  const server = await world.server([handler(peek, (message) => message)]);
  await serve(server, request('a', { method: peek }));
  expect(answers()).toEqual(['for-a: a']);
  expect(server.storage.claimed.size).toBe(0);
});

test('two senders with one key both run', async () => {
  const server = await world.server([handler(echo, (message) => message)]);
  await Promise.all(['a', 'b'].map((from) => serve(server, request(from, { from, key: 'one' }))));
  expect(answers()).toEqual(['for-a: a', 'for-b: b']);
});

test('a request that expires while it waits for a slot is not run', async () => {
  const { route, runs, release } = gated(echo);
  const server = await world.server([route], { maxConcurrentHandlers: 1 });
  void serve(server, request('first'));
  const late = serve(server, request('late', { expiresAtMs: clock.now() + 100 }));
  await clock.advance(100);
  expect(await late).toEqual({ resolved: undefined });
  release();
  await settle();
  expect(runs.map(({ value }) => value)).toEqual(['first']);
  expect(server.storage.claimed.size).toBe(1);
  expect(server.connection.stats()).toMatchObject({ expired: 1, runningHandlers: 0 });
});

test('a cache full of running calls evicts none, and pushes back', async () => {
  const { route, runs, release } = gated(echo);
  const server = await world.server([route], { replayCacheSize: 2 });
  for (const value of ['a', 'b', 'c', 'a']) void serve(server, request(value));
  await settle();
  expect(answers()).toEqual(['for-c: RESOURCE_EXHAUSTED']);
  release();
  await settle();
  await serve(server, request('c'));
  expect(runs.map(({ value }) => value)).toEqual(['a', 'b', 'c']);
  expect(answers().at(-1)).toBe('for-c: c');
});

test('a slow route leaves a slot for the others, and its excess waits', async () => {
  const { route, runs, release } = gated(slow);
  const server = await world.server([route, handler(echo, (it) => it)], {
    maxConcurrentHandlers: 4,
  });
  for (let i = 0; i < 10; i++) void serve(server, request(`s${i}`, { method: slow }));
  await settle();
  expect(server.connection.stats()).toMatchObject({ runningHandlers: 3, waitingHandlers: 7 });
  await Promise.all(['a', 'b'].map((value) => serve(server, request(value))));
  release();
  await settle();
  expect(runs).toHaveLength(10);
});

test('what a handler throws is hidden from the caller, and announced', async () => {
  const error = new Error('secret');
  const server = await world.server([
    handler(echo, () => Promise.reject(error)),
    handler(slow, () => ({ misspelt: 1 })),
    handler(note, () => Promise.reject(error)),
  ]);
  await serve(server, request('a'));
  await serve(server, request('b', { method: slow }));
  expect(answers()).toEqual(['for-a: INTERNAL', 'for-b: INTERNAL']);
  expect(statusOf(edge.sent[0]).message).not.toMatch('secret');
  expect(server.notices).toMatchObject([{ error, route: echo.name }, { route: slow.name }]);
  expect(await serve(server, { bytes: encodeEnvelope(event('c')) })).toBe(error);
});

test('expiry aborts the signal, and a late answer is kept for the retry', async () => {
  const { route, runs, release } = gated(echo);
  const server = await world.server([route]);
  void serve(server, request('a', { expiresAtMs: clock.now() + 100 }));
  await settle();
  const { signal } = runs[0].meta;
  await clock.advance(99);
  expect(signal.aborted).toBe(false);
  await clock.advance(1);
  expect(signal.aborted).toBe(true);
  release();
  await serve(server, request('retry', { key: 'a' }));
  expect(answers()).toEqual(['for-retry: a']);
});

test('a request that is cut short gives up its claim, and a duplicate takes over', async () => {
  let runs = 0;
  const route = handler(echo, (it, { signal }) =>
    ++runs > 1 ? it : sleep(clock, 1e6, signal).then(() => null.x),
  );
  const server = await world.server([route]);
  const controller = new AbortController();
  const cut = serve(server, request('a'), controller.signal);
  const duplicate = serve(server, request('b', { key: 'a' }));
  await settle();
  controller.abort('lease lost');
  expect(await cut).toBe('lease lost');
  await duplicate;
  expect(answers()).toEqual(['for-b: b']);
  expect(server.notices).toEqual([]);
});

test('claims that fail are tried again, and nothing is sent before the answer is stored', async () => {
  const server = await world.server([handler(echo, (it) => it)]);
  const { claims } = server.storage;
  const { claim, finish } = claims;
  claims.claim = claims.finish = () => Promise.reject(new Error('no database'));
  void serve(server, request('a'));
  await clock.advance(1_000);
  claims.claim = claim;
  await clock.advance(5_000);
  expect(answers()).toEqual([]);
  claims.finish = finish;
  await clock.advance(30_000);
  expect(answers()).toEqual(['for-a: a']);
});

test('a response is tried across reconnects until its request expires', async () => {
  const server = await world.server([handler(echo, (it) => it)]);
  edge.setDown(true);
  const brief = serve(server, request('a', { expiresAtMs: clock.now() + 500 }));
  const patient = serve(server, request('b'));
  await clock.advance(500);
  expect(await brief).toEqual({ resolved: undefined });
  edge.setDown(false);
  await clock.advance(5_000);
  await patient;
  expect(answers()).toEqual(['for-b: b']);
});

test('a Direct call is served without the inbox, and a bad one is a rejection', async () => {
  const server = await world.server([handler(echo, (it) => it), handler(note, () => {})], {
    acceptFrom: ['client'],
  });
  const [stream] = edge.streams;
  expect(stream.routes).toMatchObject([{ name: echo.name, direct: true }, { direct: false }]);
  const calls = [request('a'), request('b', { method: slow }), request('c', { from: 'mallory' })];
  stream.say({ case: 'direct', value: { envelopes: calls.map(({ bytes }) => bytes) } });
  await settle();
  expect(answers().toSorted()).toEqual([
    'for-a: a',
    'for-b: UNIMPLEMENTED',
    'for-c: PERMISSION_DENIED',
  ]);
  expect(server.storage.decisions.map(({ kind }) => kind)).toEqual(['rejection', 'rejection']);
  expect(server.storage.checkpoint.committed).toBe(0n);
});

test('a live actor answers now, later, never, or not at all', async () => {
  const kept = {};
  const reply = (ref, value) =>
    server.connection.reply(ref, successAnswer(StringValueSchema, { value }));
  const deliver = async (_systemId, { message: { value }, request }) => {
    kept[value] = request;
    if (value === 'now') reply(request, 'at once');
    return value !== 'untaken';
  };
  const routes = [echo, poke].map((method) => ({ kind: 'live', method, systemId: 'ui' }));
  const server = await world.server(routes, { maxConcurrentHandlers: 1 }, { live: { deliver } });
  for (const value of ['later', 'never', 'now', 'untaken']) void serve(server, request(value));
  void serve(server, request('poke', { method: poke }));
  await settle();
  reply(structuredClone(kept.later), 'first');
  reply(kept.later, 'second');
  await settle();
  expect(answers().toSorted()).toEqual([
    'for-later: first',
    'for-now: at once',
    'for-poke: empty',
    'for-untaken: FAILED_PRECONDITION',
  ]);
  await clock.advance(600_000);
  await serve(server, request('never'));
  expect(answers().at(-1)).toBe('for-never: DEADLINE_EXCEEDED');
});
