import { createMachine } from 'xstate';
import { durable, handle } from 'xstate-serverconn';
import { createTestActor } from 'xstate-serverconn/testing';
import { CounterService } from '../gen/counter/v1/counter_pb.js';
import { describeOnPostgres, freshStorage, sql } from '../support/database.js';
import { startNetwork } from '../support/network.js';
import { silent } from '../support/runtimes.js';
import { skippingClock } from '../support/skipping-clock.js';
import { until } from '../support/until.js';

const { echo } = CounterService.method;

const timed = createMachine({
  initial: 'waiting',
  states: { waiting: { after: { 1000: 'done' } }, done: { type: 'final' } },
});

describeOnPostgres('a clock and durations with fractions', () => {
  test('serve a runtime, its clean-up and an edge', async () => {
    const storage = freshStorage();
    const whole = skippingClock();
    const clock = { ...whole, now: () => whole.now() + 0.25 };
    const errors = [];
    const logger = { ...silent, error: (fields) => errors.push(fields) };
    const { join } = await startNetwork('link', {
      clock,
      logger,
      limits: { replyTtlMs: 600_000.5 },
    });
    const runtime = await join('server', {
      ...storage,
      clock,
      logger,
      receiptWindowMs: 1000.5,
      actors: { timed: durable(timed, { retainDoneMs: 0.5 }) },
      routes: [handle(echo, () => ({}))],
      connection: { replayTtlMs: 1000.5 },
    });
    await runtime.request(echo, {}, { to: 'server', timeoutMs: 10_000.5, idempotencyKey: 'once' });
    await runtime.actors.timed.get('a').send({ type: 'poke' }, { id: 'once' });
    const receipts = async () => (await sql(`select from ${storage.schema}.receipts`)).length;
    expect(await receipts()).toBeGreaterThan(0);
    whole.skip(2 * 3_600_000);
    await until(async () => (await receipts()) === 0 || errors.length > 0);
    expect([errors, runtime.notices.filter(({ type }) => type === 'error')]).toEqual([[], []]);
  });
});

test('the fractions by which the test kit advances add up', () => {
  const { actor, advance } = createTestActor(timed);
  advance(999.5);
  expect(actor.getSnapshot().value).toBe('waiting');
  advance(0.5);
  expect(actor.getSnapshot().value).toBe('done');
});
