import { assign, fromCallback, fromPromise, setup, SimulatedClock } from 'xstate';
import { deliveryOf, durable } from 'xstate-serverconn';
import { counted, counter, fold, upTo } from '../support/counter.js';
import { freshStorage } from '../support/database.js';
import { contextOf, gate, nextNotice, quickRetry, startRuntime } from '../support/runtimes.js';
import { skippingClock } from '../support/skipping-clock.js';
import { until } from '../support/until.js';

const dayMs = 86_400_000;
const isDone = (snapshot) => snapshot.status === 'done';

const worker = (work) =>
  setup({ actors: { work } }).createMachine({
    initial: 'idle',
    states: {
      idle: { on: { go: 'working' } },
      working: {
        invoke: {
          src: 'work',
          onDone: { target: 'done', actions: assign({ result: ({ event }) => event.output }) },
        },
        on: { cancel: 'idle', finish: 'done' },
      },
      done: { type: 'final' },
    },
  });

const waiter = setup({}).createMachine({
  initial: 'idle',
  states: {
    idle: { on: { go: 'waiting' } },
    waiting: { after: { [30 * dayMs]: 'late' }, on: { answer: 'answered' } },
    late: { type: 'final' },
    answered: { type: 'final' },
  },
});

test('an invoke that a crash interrupted runs again by itself, with the same key', async () => {
  const storage = freshStorage();
  const deliveries = [];
  const work = fromPromise(({ self }) =>
    deliveries.push(deliveryOf(self)) === 1 ? new Promise(() => {}) : Promise.resolve(7n),
  );
  const first = await startRuntime({ ...storage, actors: { job: worker(work) } });
  await first.actors.job.get('a').send({ type: 'go' });
  await first.stop({ timeoutMs: 0 });
  const second = await startRuntime({ ...storage, actors: { job: worker(work) } });
  expect((await second.actors.job.get('a').waitFor(isDone)).context.result).toBe(7n);
  expect(deliveries).toEqual(
    [1, 2].map((attempt) => ({ idempotencyKey: deliveries[0].idempotencyKey, attempt })),
  );
});

test('stop waits for a running invoke, so that it does not run again', async () => {
  const storage = freshStorage();
  const { open, opened } = gate();
  let runs = 0;
  const actors = { job: worker(fromPromise(() => opened.then(() => ++runs))) };
  const first = await startRuntime({ ...storage, actors });
  await first.actors.job.get('a').send({ type: 'go' });
  const stopped = first.stop();
  setTimeout(() => open(), 20);
  await stopped;
  expect(await contextOf((await startRuntime({ ...storage, actors })).actors.job.get('a'))).toEqual(
    { result: 1 },
  );
});

test('a callback is started again after a restart, with nobody asking for its actor', async () => {
  const storage = freshStorage();
  const log = [];
  const work = fromCallback(({ sendBack }) => {
    if (log.push('start') > 1) sendBack({ type: 'finish' });
    return () => log.push('stop');
  });
  const first = await startRuntime({ ...storage, actors: { job: worker(work) } });
  await first.actors.job.get('a').send({ type: 'go' });
  await first.stop();
  await startRuntime({ ...storage, actors: { job: worker(work) } });
  await until(() => log.length === 4);
  expect(log).toEqual(['start', 'stop', 'start', 'stop']);
});

test('past maxBusyActors, effects wait and then run as first attempts', async () => {
  let running = 0;
  let most = 0;
  const work = fromPromise(async ({ self }) => {
    most = Math.max(most, ++running);
    await new Promise((resolve) => setTimeout(resolve, 2));
    running--;
    return deliveryOf(self).attempt;
  });
  const { actors } = await startRuntime({
    actors: { job: worker(work) },
    limits: { maxBusyActors: 3 },
  });
  const handles = upTo(30).map((key) => actors.job.get(String(key)));
  await Promise.all(handles.map((handle) => handle.send({ type: 'go' })));
  const results = await Promise.all(
    handles.map(async (handle) => (await handle.waitFor(isDone)).context.result),
  );
  expect(results).toEqual(handles.map(() => 1));
  expect(most).toBeLessThanOrEqual(3);
});

describe('named actions', () => {
  const noting = (note) =>
    setup({ actions: { note } }).createMachine({ on: { add: { actions: 'note' } } });

  test('run after the commit, once and in order, however far they fall behind', async () => {
    const storage = freshStorage();
    const { open, opened } = gate();
    const notes = [];
    const actors = { log: noting(({ event }) => opened.then(() => notes.push(event.n))) };
    const first = await startRuntime({ ...storage, actors });
    await Promise.all(upTo(2500).map((n) => first.actors.log.get('a').send({ type: 'add', n })));
    open();
    await until(() => notes.length === 2500);
    await first.stop();
    await (
      await startRuntime({ ...storage, actors })
    ).actors.log
      .get('a')
      .apply({ type: 'add', n: 2500 });
    await until(() => notes.length > 2500);
    expect(notes).toEqual(upTo(2501));
  });

  test('suspend their actor when their attempts run out, and run again on resume', async () => {
    let broken = true;
    const notes = [];
    const note = ({ event }) => {
      if (broken) throw new Error('the printer is on fire');
      notes.push(event.n);
    };
    const runtime = await startRuntime({
      actors: { log: durable(noting(note), { retry: quickRetry }) },
    });
    const handle = runtime.actors.log.get('a');
    const [notice] = await Promise.all([
      nextNotice(runtime, 'suspended'),
      handle.send({ type: 'add', n: 0 }),
    ]);
    expect(notice.error.message).toBe('the printer is on fire');
    await handle.send({ type: 'add', n: 1 });
    broken = false;
    await handle.resume();
    await until(() => notes.length === 2);
    expect(notes).toEqual([0, 1]);
  });
});

test('a ref that outlives its actor in memory reaches the actor, and no copy of it', async () => {
  const log = [];
  let kept;
  const watch = fromCallback(() => (log.push('start'), () => log.push('stop')));
  const keeper = setup({
    actors: { watch },
    actions: { keep: ({ self }) => (kept ??= self) },
  }).createMachine({
    entry: 'keep',
    initial: 'idle',
    states: {
      idle: { on: { go: 'watching' } },
      watching: { invoke: { src: 'watch' }, on: { rest: 'idle', poke: { actions: assign({}) } } },
    },
  });
  const runtime = await startRuntime({
    actors: { keeper, counter },
    limits: { maxLoadedActors: 1, maxBusyActors: 1 },
  });
  const handle = runtime.actors.keeper.get('a');
  await handle.create({});
  // Long enough for the action to be acknowledged, after which the other actor pushes it out.
  const acknowledgedBy = Date.now() + 300;
  await until(() =>
    runtime.actors.counter
      .get('other')
      .send({ type: 'add', n: 0 })
      .then(() => Date.now() > acknowledgedBy),
  );
  kept.send({ type: 'go' });
  await handle.waitFor((snapshot) => snapshot.matches('watching'));
  for (const type of ['poke', 'rest']) await handle.apply({ type });
  expect(log).toEqual(['start', 'stop']);
});

describe('timers', () => {
  test('are set again for an actor that was paused when its host started', async () => {
    const storage = freshStorage();
    const clock = skippingClock();
    const soon = setup({}).createMachine({
      initial: 'set',
      states: { set: { after: { 20_000: 'rung' } }, rung: { type: 'final' } },
    });
    const first = await startRuntime({ ...storage, clock, actors: { soon } });
    await first.actors.soon.get('a').create({});
    await first.actors.soon.get('a').pause();
    await first.stop();
    const handle = (await startRuntime({ ...storage, clock, actors: { soon } })).actors.soon.get(
      'a',
    );
    await handle.resume();
    clock.skip(20_000);
    // The sweep, which would find it too, is ten seconds further on.
    expect((await handle.waitFor(isDone, { timeoutMs: 9000 })).value).toBe('rung');
  });

  test('do not clean up a finished actor by a retention that has since been raised', async () => {
    const storage = freshStorage();
    const clock = skippingClock();
    const start = (days) =>
      startRuntime({
        ...storage,
        clock,
        actors: { waiter: durable(waiter, { retainDoneMs: days * dayMs }) },
      });
    const first = await start(1);
    for (const type of ['go', 'answer']) await first.actors.waiter.get('a').send({ type });
    await first.stop();
    clock.skip(2 * dayMs);
    const handle = (await start(3)).actors.waiter.get('a');
    await handle.send({ type: 'late' });
    expect((await handle.getSnapshot()).status).toBe('done');
    clock.skip(dayMs);
    await until(async () => (await handle.getSnapshot()) === undefined);
    await expect(handle.waitFor(() => false)).rejects.toMatchObject({ code: 'ACTOR_FINISHED' });
  });

  test('fire for an actor that is not in memory, and never early', async () => {
    const storage = freshStorage();
    const clock = skippingClock();
    const first = await startRuntime({ ...storage, clock, actors: { waiter } });
    await first.actors.waiter.get('a').send({ type: 'go' });
    await first.stop();
    clock.skip(29 * dayMs);
    const { actors } = await startRuntime({ ...storage, clock, actors: { waiter } });
    await actors.waiter.get('b').apply({ type: 'go' });
    expect((await actors.waiter.get('a').getSnapshot()).value).toBe('waiting');
    clock.skip(dayMs);
    expect((await actors.waiter.get('a').waitFor(isDone)).value).toBe('late');
    expect((await actors.waiter.get('b').getSnapshot()).value).toBe('waiting');
  });

  test('lose to an answer that is already in the inbox', async () => {
    const storage = freshStorage();
    const clock = skippingClock();
    const host = await startRuntime({ ...storage, clock, actors: { waiter } });
    await host.actors.waiter.get('a').send({ type: 'go' });
    await host.stop();
    clock.skip(31 * dayMs);
    const sender = await startRuntime({ ...storage, clock, actors: { waiter }, host: false });
    await Promise.all(
      [...upTo(700).map(() => 'noise'), 'answer'].map((type) =>
        sender.actors.waiter.get('a').send({ type }),
      ),
    );
    await sender.stop();
    const { actors } = await startRuntime({ ...storage, clock, actors: { waiter } });
    expect((await actors.waiter.get('a').waitFor(isDone)).value).toBe('answered');
  });

  test("follow XState's simulated clock, which begins at zero", async () => {
    const clock = new SimulatedClock();
    const handle = (await startRuntime({ clock, actors: { waiter } })).actors.waiter.get('a');
    await handle.create({});
    await handle.apply({ type: 'go' });
    clock.increment(30 * dayMs);
    expect((await handle.waitFor(isDone)).value).toBe('late');
  });

  test('wait while their actor is paused', async () => {
    const clock = skippingClock();
    const { actors } = await startRuntime({ clock, actors: { waiter } });
    for (const key of ['paused', 'running']) await actors.waiter.get(key).send({ type: 'go' });
    await actors.waiter.get('paused').pause();
    clock.skip(31 * dayMs);
    await actors.waiter.get('running').waitFor(isDone);
    expect((await actors.waiter.get('paused').getSnapshot()).value).toBe('waiting');
    await actors.waiter.get('paused').resume();
    expect((await actors.waiter.get('paused').waitFor(isDone)).value).toBe('late');
  });

  test('delayed sends arrive by their due times, unless cancelled', async () => {
    const clock = skippingClock();
    const handle = (await startRuntime({ clock, actors: { counter } })).actors.counter.get('a');
    await handle.send({ type: 'add', n: 2 }, { delayMs: 3 * dayMs });
    await handle.send({ type: 'add', n: 1 }, { delayMs: dayMs, id: 'once' });
    await handle.send({ type: 'add', n: 1 }, { delayMs: dayMs, id: 'once' });
    const [, cancelled] = await Promise.all([
      handle.send({ type: 'add', n: 99 }, { delayMs: dayMs, id: 'no' }),
      handle.cancel('no'),
    ]);
    expect([cancelled, await handle.cancel('no')]).toEqual([true, false]);
    expect((await handle.apply({ type: 'add', n: 0 })).context).toEqual(counted(1));
    clock.skip(3 * dayMs);
    expect((await handle.waitFor(({ context }) => context.count === 3)).context.hash).toBe(
      [0, 1, 2].reduce(fold, 0),
    );
  });

  test('a finished actor that was cleaned up is not made again by a late event', async () => {
    const clock = skippingClock();
    const runtime = await startRuntime({
      clock,
      actors: { waiter: durable(waiter, { retainDoneMs: dayMs }) },
    });
    const handle = runtime.actors.waiter.get('a');
    for (const type of ['go', 'answer']) await handle.send({ type });
    expect((await handle.getSnapshot()).status).toBe('done');
    clock.skip(dayMs);
    await until(async () => (await handle.getSnapshot()) === undefined);
    await handle.send({ type: 'go' });
    expect([await handle.getSnapshot(), await handle.history(), await handle.create({})]).toEqual([
      undefined,
      [],
      { created: false },
    ]);
    expect(runtime.notices).toMatchObject([{ type: 'unhandled', eventType: 'go' }]);
  });
});

test('delete stops its effects and drops what waits, and the next event starts afresh', async () => {
  const signals = [];
  const work = fromPromise(({ signal }) => new Promise(() => signals.push(signal)));
  const handle = (await startRuntime({ actors: { job: worker(work) } })).actors.job.get('a');
  await handle.send({ type: 'go' });
  await handle.pause();
  expect(signals[0].aborted).toBe(false);
  await handle.send({ type: 'go' });
  const [waiting] = await Promise.allSettled([handle.apply({ type: 'finish' }), handle.delete()]);
  expect([waiting.reason.code, signals[0].aborted, await handle.getSnapshot()]).toEqual([
    'ACTOR_DELETED',
    true,
    undefined,
  ]);
  expect((await handle.apply({ type: 'go' })).value).toBe('working');
  expect(await handle.history()).toHaveLength(1);
});
