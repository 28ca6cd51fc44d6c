import { deferred, RequestTimeoutError, StatusError, TooManyPendingRequestsError } from '#base';
import { askerOf, buildResponse, failureAnswer, successAnswer } from '#wire';
import { StringValueSchema } from '@bufbuild/protobuf/wkt';
import { settle } from '../fixtures/clock.fixture.js';
import { echo, failureOf, handler, note, slow } from '../fixtures/peer.fixture.js';
import { createWorld, transports } from '../fixtures/world.fixture.js';

const hi = { value: 'hi' };
const success = (value) => successAnswer(StringValueSchema, { value });
const respond = (edge, request, answer, mailbox = 'server') =>
  edge.put(buildResponse({ mailbox, appVersion: 1 }, askerOf(request), answer, 1));

describe.each(transports)('calls over %s', (transport) => {
  let world, edge, clock;
  beforeEach(() => {
    world = createWorld(transport);
    ({ edge, clock } = world);
  });

  test('a call made before the start is answered after it', async () => {
    await world.server([
      handler(echo, ({ value }, { sender }) => ({ value: `${value} ${sender}` })),
    ]);
    const { connection } = world.idleClient();
    const call = connection.request(echo, hi);
    await connection.start();
    expect((await call).value).toBe('hi client');
  });

  test('each call ends at its own time, in doubt', async () => {
    const { connection } = await world.client({ waiterTtlMs: 50_000 });
    const ended = [];
    for (const timeoutMs of [undefined, 100, 3_600_000]) {
      connection.request(echo, hi, { timeoutMs }).catch((error) => ended.push(error));
    }
    const counts = [];
    for (const ms of [99, 1, 29_899, 1, 20_000]) {
      await clock.advance(ms);
      counts.push(ended.length);
    }
    expect(counts).toEqual([0, 1, 1, 2, 3]);
    expect(ended[0]).toBeInstanceOf(RequestTimeoutError);
    expect(ended[0].outcome).toBe('unknown');
  });

  test('the response may beat the end of the send', async () => {
    const { connection } = await world.client();
    edge.client.send = ({ envelope }) => (
      respond(edge, envelope, success('early')),
      deferred().promise
    );
    edge.refuse = (envelope) => void respond(edge, envelope, success('early'));
    expect((await connection.request(echo, hi)).value).toBe('early');
  });

  test('an error header without a body is a StatusError', async () => {
    const { connection } = await world.client();
    edge.refuse = (it) =>
      void respond(edge, it, failureAnswer(new StatusError('NOT_FOUND', 'gone')));
    const error = await failureOf(connection.request(echo, hi));
    expect(error).toBeInstanceOf(StatusError);
    expect(error).toMatchObject({ status: 'NOT_FOUND', message: 'gone', outcome: 'failed' });
  });

  test('a call outlives the connection, and its handler runs once', async () => {
    const release = deferred();
    let runs = 0;
    await world.server([handler(echo, (message) => (runs++, release.promise.then(() => message)))]);
    const { connection } = await world.client();
    const call = connection.request(echo, hi);
    await settle();
    edge.setDown(true);
    release.resolve();
    await clock.advance(1_000);
    edge.setDown(false);
    await clock.advance(5_000);
    expect((await call).value).toBe('hi');
    expect(runs).toBe(1);
  });

  test('a call whose response was lost is asked again, and its handler runs once', async () => {
    let runs = 0;
    await world.server([handler(echo, (message) => (runs++, message))]);
    const { connection } = await world.client();
    const { put } = edge;
    edge.put = (envelope) => envelope.recipient === 'server' && put(envelope);
    const call = failureOf(connection.request(echo, hi));
    await settle();
    edge.put = put;
    await clock.advance(30_000);
    expect([(await call).resolved?.value, runs]).toEqual(['hi', 1]);
  });

  test('an unanswered call is asked again ever less often', async () => {
    const { connection } = await world.client();
    const start = clock.now();
    const times = [];
    edge.refuse = () => void times.push((clock.now() - start) / 1000);
    void failureOf(connection.request(echo, hi, { timeoutMs: 250_000 }));
    await clock.advance(300_000);
    expect(times).toEqual([0, 10, 20, 40, 80, 140, 200]);
  });

  test('RESOURCE_EXHAUSTED does not fail a call whose earlier copy may be running', async () => {
    const { connection } = await world.client();
    const call = failureOf(connection.request(echo, hi));
    await settle();
    const busy = failureAnswer(new StatusError('RESOURCE_EXHAUSTED', 'busy'));
    edge.refuse = (envelope) => void respond(edge, envelope, busy);
    await clock.advance(25_000);
    expect(edge.sent.length).toBeGreaterThan(4);
    respond(edge, edge.sent[0], success('done'));
    expect((await call).resolved?.value).toBe('done');
  });

  test('a method without a handler is UNIMPLEMENTED at once', async () => {
    await world.server([]);
    const { connection } = await world.client();
    expect(await failureOf(connection.request(slow, hi))).toMatchObject({
      status: 'UNIMPLEMENTED',
    });
  });

  test('a response counts only from the mailbox that was asked', async () => {
    const { connection } = await world.client({ acceptFrom: ['mallory'] });
    const call = connection.request(echo, hi);
    const { correlationId } = await connection.sendRequest(echo, hi);
    for (const request of edge.sent) respond(edge, request, success('forged'), 'mallory');
    await settle();
    const awaited = connection.awaitResponse(echo, correlationId);
    for (const request of edge.sent) respond(edge, request, success('true'));
    expect([(await call).value, (await awaited).value]).toEqual(['true', 'true']);
  });

  test('a response waits for awaitResponse, once', async () => {
    await world.server([handler(echo, (message) => message)]);
    const { connection } = await world.client({ remote: undefined });
    const sent = await connection.sendRequest(echo, hi, { to: 'server', idempotencyKey: 'mine' });
    expect(sent.idempotencyKey).toBe('mine');
    expect(sent.correlationId).not.toBe('mine');
    await clock.advance(100_000);
    expect((await connection.awaitResponse(echo, sent.correlationId)).value).toBe('hi');
    expect(connection.stats()).toMatchObject({ pendingCalls: 0, unclaimedResponses: 0 });
  });

  test('past the limit a call is refused, and nothing is sent', async () => {
    const { connection } = await world.client({ maxInFlightRequests: 2 });
    const calls = [1, 2, 3].map(() => failureOf(connection.request(echo, hi)));
    expect(await calls[2]).toBeInstanceOf(TooManyPendingRequestsError);
    await settle();
    expect(edge.sent).toHaveLength(2);
  });

  test('RESOURCE_EXHAUSTED is tried four times, with one key', async () => {
    const { connection } = await world.client();
    const busy = failureAnswer(new StatusError('RESOURCE_EXHAUSTED', 'busy'));
    edge.refuse = (envelope) => void respond(edge, envelope, busy);
    const call = failureOf(connection.request(echo, hi));
    await clock.advance(15_000);
    expect((await call).status).toBe('RESOURCE_EXHAUSTED');
    expect(edge.sent).toHaveLength(4);
    expect(new Set(edge.sent.map((each) => each.idempotencyKey)).size).toBe(1);
  });

  test('a signal or a stop leaves doubt only about what was sent', async () => {
    const { connection } = await world.client();
    const controller = new AbortController();
    const { signal } = controller;
    const call = (options) => failureOf(connection.request(echo, hi, options));
    const sent = [call({ signal }), call()];
    await settle();
    edge.setDown(true);
    await settle();
    const unsent = [call({ signal }), call(), failureOf(connection.notify(note, hi))];
    controller.abort();
    await connection.stop();
    const errors = await Promise.all([...sent, ...unsent, call()]);
    expect(errors.map(({ code, outcome }) => `${code} ${outcome}`)).toEqual([
      'ABORTED unknown',
      'STOPPED unknown',
      'ABORTED not-applied',
      ...Array(3).fill('STOPPED not-applied'),
    ]);
  });
});

test('nothing is left of 100,000 abandoned calls', async () => {
  const { edge, clock, ...world } = createWorld('link');
  const { connection } = world.idleClient({ maxInFlightRequests: 0 });
  const controller = new AbortController();
  let failed = 0;
  // Jest makes stack traces very slow.
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  for (let i = 0; i < 100_000; i++) {
    const options = i % 2 ? { signal: controller.signal } : { timeoutMs: 1000 };
    connection.request(echo, undefined, options).catch(() => failed++);
  }
  controller.abort();
  await clock.advance(2_000);
  Error.stackTraceLimit = stackTraceLimit;
  expect(failed).toBe(100_000);
  expect(connection.stats().pendingCalls).toBe(0);
  expect(clock.timers.size).toBe(0);
  await connection.start();
  await settle();
  expect(edge.sent).toEqual([]);
});

test('calls of one tick share one frame', async () => {
  const { edge, ...world } = createWorld('link');
  const { connection } = await world.client();
  for (let i = 0; i < 50; i++)
    void failureOf(Promise.resolve().then(() => connection.request(echo, hi)));
  await settle();
  const batches = [...edge.streams][0].frames.filter((frame) => frame.case === 'batch');
  expect(batches.map(({ value }) => value.envelopes.length)).toEqual([50]);
});

test('a poller asks again at its own address when it stops reading the mailbox', async () => {
  const { edge, clock, ...world } = createWorld('poll');
  const { connection } = await world.client({ instanceId: 'one' });
  const call = connection.request(echo, hi);
  await settle();
  await connection.setReading(false);
  await clock.advance(1);
  expect(edge.sent.map(({ rpc }) => rpc.replyTo)).toEqual(['client', 'client#one']);
  const seq = respond(edge, edge.sent[1], success('there'));
  expect((await call).value).toBe('there');
  await settle();
  expect(edge.acked['client#one']).toBe(seq + 1n);

  edge.log.length = 0;
  await clock.advance(60_000);
  expect(edge.log).toEqual([]);
});

test.each([
  [{ timeout: 5 }, /"timeout" is not an option/],
  [{ timeoutMs: NaN }, /timeoutMs/],
  [{ to: 'a#b' }, /reply address/],
  [{ idempotencyKey: '' }, /must not be empty/],
  [{}, /Pass `to`, or set connection.remote/],
])('a call with the options %j is refused', async (options, message) => {
  const { connection } = createWorld('poll').idleClient({ remote: undefined });
  await expect(connection.request(echo, hi, options)).rejects.toThrow(message);
  expect(connection.stats().pendingCalls).toBe(0);
});
