import { assign, fromPromise, setup } from 'xstate';
import { upTo } from '../support/counter.js';
import { contextOf } from '../support/runtimes.js';
import {
  dependency,
  minuteMs,
  note,
  pass,
  start,
  started,
  summaryOf,
  working,
  world,
} from './outages.js';

const machines = {
  'a step': ({ call }) =>
    setup({}).createMachine({
      context: { seen: [] },
      on: { go: { actions: [note, assign(({ event }) => (call(event.n), {}))] } },
    }),
  'an action': ({ call }) =>
    setup({ actions: { work: async ({ event, self }) => call(event.n, self) } }).createMachine({
      context: { seen: [] },
      on: { go: { actions: [note, 'work'] } },
    }),
  'a promise': ({ call }) => working(fromPromise(async ({ input, self }) => call(input, self))),
  'a timer': ({ call }) =>
    setup({}).createMachine({
      context: { seen: [] },
      initial: 'idle',
      states: {
        idle: { on: { go: { target: 'waiting', actions: note } } },
        waiting: {
          after: {
            1: {
              target: 'idle',
              actions: assign(({ context }) => (call(context.seen.at(-1)), {})),
            },
          },
        },
      },
    }),
};
const kinds = Object.keys(machines);

/** Two replicas and a process that only sends, with the actor suspended on event 0 and event 1 behind it. */
async function suspended(kind) {
  const service = dependency();
  const machine = machines[kind](service);
  const hosts = [await start(machine), await start(machine)];
  const web = await start(machine, { host: false });
  const notices = [];
  for (const host of hosts) host.on('suspended', (notice) => notices.push(notice));
  const actor = web.actors.job.get('a');
  await actor.send({ type: 'go', n: 0 });
  await pass(3100);
  await actor.send({ type: 'go', n: 1 });
  await world.settle();
  return { service, machine, hosts, web, actor, notices };
}

test.each(kinds)('%s whose dependency is down goes on by itself, in order', async (kind) => {
  const { service, web, actor, notices } = await suspended(kind);
  await pass(4 * minuteMs);
  const { status, error, retryAt } = await summaryOf(web);
  expect([status, error]).toEqual(['suspended', '503']);
  expect(notices).toMatchObject([{ key: 'a', retryAt: expect.any(Date) }]);
  await expect(actor.apply({ type: 'go', n: 9 })).rejects.toMatchObject({
    code: 'ACTOR_SUSPENDED',
  });

  const pauses = service.tries.slice(1).map(({ at }, index) => at - service.tries[index].at);
  expect(Math.max(...pauses)).toBeLessThanOrEqual(minuteMs);
  expect([pauses[0] <= 200, pauses.at(-1) >= minuteMs / 2]).toEqual([true, true]);
  const effects = service.tries.filter((each) => 'attempt' in each);
  expect(effects).toMatchObject(
    effects.map((_, n) => ({ idempotencyKey: effects[0].idempotencyKey, attempt: n + 1 })),
  );

  service.down = false;
  await pass(minuteMs + 100);
  expect(service.tries.find(({ ok }) => ok).at).toBe(retryAt.getTime());
  expect([service.done(), await contextOf(actor)]).toEqual([[0, 1], { seen: [0, 1] }]);
  expect(await summaryOf(web)).toMatchObject({
    status: 'active',
    error: undefined,
    retryAt: undefined,
  });
});

test.each(kinds)(
  '%s that is suspended is tried at once by the next process, and keeps its queue',
  async (kind) => {
    const { service, machine, hosts, web, actor } = await suspended(kind);
    const restart = async () => {
      for (const host of hosts.splice(0)) await world.crash(host);
      hosts.push(await start(machine));
      await world.advance(50);
    };
    const before = service.tries.length;
    await restart();
    expect([service.tries.length, (await summaryOf(web)).status]).toEqual([
      before + 1,
      'suspended',
    ]);
    service.down = false;
    await restart();
    expect([service.done(), await contextOf(actor)]).toEqual([[0, 1], { seen: [0, 1] }]);
  },
);

describe('an operator can skip', () => {
  test.each([
    ['a step', [1], []],
    ['an action', [0, 1], ['(skipped the action "work")']],
  ])('%s, also after a pause', async (kind, seen, skips) => {
    const { service, actor } = await suspended(kind);
    await actor.pause();
    service.down = false;
    await pass(minuteMs);
    await actor.resume({ skip: true });
    await world.settle();
    expect([service.done(), await contextOf(actor)]).toEqual([[1], { seen }]);
    expect((await actor.history()).map(({ type }) => type)).toEqual(skips);
  });

  test('a timer, and only the one that is at fault', async () => {
    const ring = (name) => ({
      actions: assign({ rung: ({ context }) => [...context.rung, name.trim()] }),
    });
    const machine = setup({}).createMachine({
      context: { rung: [] },
      after: { 10: ring('first'), 11: ring(null), 12: ring('third') },
    });
    const first = await start(machine);
    await first.actors.job.get('a').create({});
    await world.crash(first);
    await pass(1000);
    const actor = (await start(machine)).actors.job.get('a');
    await pass(5000);
    expect(await contextOf(actor)).toEqual({ rung: ['first'] });
    await actor.resume({ skip: true });
    await world.settle();
    expect(await contextOf(actor)).toEqual({ rung: ['first', 'third'] });
  });

  test('a promise, which is given up if it fails once more', async () => {
    const { service, web, actor } = await suspended('a promise');
    const before = service.tries.length;
    await actor.resume({ skip: true });
    await pass(2 * minuteMs);
    expect(service.tries.length).toBe(before + 1);
    expect(await summaryOf(web)).toMatchObject({ status: 'active', value: 'working' });
    expect((await actor.apply({ type: 'abandon' })).value).toBe('idle');
  });

  test('a promise, which carries on if it does not', async () => {
    const { service, actor } = await suspended('a promise');
    service.down = false;
    await actor.resume({ skip: true });
    await world.settle();
    expect(service.done()).toEqual([0, 1]);
  });
});

test('the test kit may crash a runtime any number of times, and no actor is blamed', async () => {
  let runs = 0;
  let runtime = await start(working(fromPromise(() => new Promise(() => runs++))));
  await runtime.actors.job.get('a').send({ type: 'go', n: 0 });
  for (const _ of upTo(8)) started.push((runtime = await world.restart(runtime)));
  expect([(await summaryOf(runtime)).status, runs]).toEqual(['active', 9]);
});
