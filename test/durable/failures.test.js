import { assign, setup } from 'xstate';
import { durable, sendToActor } from 'xstate-serverconn';
import { openDatabase } from '#store';
import { counted, counter, fold, upTo } from '../support/counter.js';
import { freshStorage } from '../support/database.js';
import { Money, moneyCodecs } from '../support/money.js';
import { contextOf, nextNotice, quickRetry, silent, startRuntime } from '../support/runtimes.js';
import { until } from '../support/until.js';

/** A counter that throws on some numbers, after it has changed its context and sent. */
const fragile = (isPoison, effects = []) =>
  durable(
    setup({ actions: { note: ({ event }) => effects.push(event.n) } }).createMachine({
      context: { count: 0, hash: 0 },
      on: {
        add: {
          actions: [
            assign(({ context, event }) => ({
              count: context.count + 1,
              hash: fold(context.hash, event.n),
            })),
            'note',
            sendToActor('counter', 'copy', ({ event }) => event),
            assign(({ event }) => {
              if (isPoison(event.n)) throw new RangeError(`cannot add ${event.n}`);
              return {};
            }),
          ],
        },
        keep: {
          actions: assign({
            kept: ({ event }) => (event.large ? 'x'.repeat(9000) : { callback() {} }),
          }),
        },
      },
    }),
    { retry: quickRetry },
  );

test('a step that throws under apply leaves nothing behind, and its neighbours go on', async () => {
  const effects = [];
  const { actors } = await startRuntime({
    actors: { counter, fragile: fragile((n) => n < 0, effects) },
  });
  const results = await Promise.allSettled(
    [0, -1, 1, -2, 2].map((n) => actors.fragile.get('a').apply({ type: 'add', n })),
  );
  expect(results.map(({ value, reason }) => value?.context.count ?? reason.cause.message)).toEqual([
    1,
    'cannot add -1',
    2,
    'cannot add -2',
    3,
  ]);
  expect(
    (await actors.counter.get('copy').waitFor(({ context }) => context.count >= 3)).context,
  ).toEqual(counted(3));
  expect(effects).toEqual([0, 1, 2]);
});

test('a step that keeps throwing suspends its actor with its queue intact, and the next start tries it', async () => {
  const storage = freshStorage();
  const first = await startRuntime({
    ...storage,
    actors: { counter, fragile: fragile((n) => n === 3) },
  });
  const suspended = nextNotice(first, 'suspended');
  await Promise.all(upTo(6).map((n) => first.actors.fragile.get('a').send({ type: 'add', n })));
  expect(await suspended).toMatchObject({
    actor: 'fragile',
    key: 'a',
    error: { message: 'cannot add 3' },
  });
  await first.actors.fragile.get('a').send({ type: 'add', n: 6 });
  await expect(first.actors.fragile.get('a').apply({ type: 'add', n: 99 })).rejects.toThrow(
    'is suspended: cannot add 3',
  );
  expect(await contextOf(first.actors.fragile.get('a'))).toEqual(counted(3));
  expect((await first.actors.fragile.list({ status: 'suspended' })).items).toMatchObject([
    { key: 'a', error: 'cannot add 3' },
  ]);
  await first.actors.fragile.get('b').apply({ type: 'add', n: 0 });
  await first.stop();

  const { actors } = await startRuntime({
    ...storage,
    actors: { counter, fragile: fragile(() => false) },
  });
  expect((await actors.fragile.get('a').apply({ type: 'add', n: 7 })).context).toEqual(counted(8));
});

test('a step that throws once is tried again, and nothing overtakes it', async () => {
  let failures = 0;
  const { actors, notices } = await startRuntime({
    actors: { counter, fragile: fragile((n) => n === 2 && failures++ < 2) },
  });
  await Promise.all(upTo(5).map((n) => actors.fragile.get('a').send({ type: 'add', n })));
  expect((await actors.fragile.get('a').apply({ type: 'add', n: 5 })).context).toEqual(counted(6));
  expect(notices.map(({ type }) => type)).toEqual(['error', 'error']);
});

test('an operator can move the event to the dead letters', async () => {
  const runtime = await startRuntime({ actors: { counter, fragile: fragile((n) => n < 0) } });
  const handle = runtime.actors.fragile.get('a');
  await Promise.all([
    nextNotice(runtime, 'suspended'),
    ...[0, -1, 1].map((n) => handle.send({ type: 'add', n })),
  ]);
  await handle.resume({ skip: true });
  expect((await handle.apply({ type: 'add', n: 2 })).context).toEqual(counted(3));
  const { items } = await runtime.deadLetters.list();
  expect(items).toMatchObject([{ reason: 'SKIPPED', message: 'cannot add -1', event: { n: -1 } }]);
  expect([
    await runtime.deadLetters.discard(items[0].id),
    await runtime.deadLetters.discard(items[0].id),
  ]).toEqual([true, false]);
});

test.each([
  ['a function', {}, 'kept.callback'],
  ['too much', { large: true }, 'limits.maxSnapshotBytes'],
])('the event that puts %s in the context is the one that is blamed', async (_, fields, reason) => {
  const runtime = await startRuntime({
    actors: { counter, fragile: fragile(() => false) },
    limits: { maxSnapshotBytes: 5000 },
  });
  const handle = runtime.actors.fragile.get('a');
  const events = [
    { type: 'add', n: 0 },
    { type: 'keep', ...fields },
    { type: 'add', n: 1 },
  ];
  const [notice] = await Promise.all([
    nextNotice(runtime, 'suspended'),
    ...events.map((event) => handle.send(event)),
  ]);
  expect(notice.error.message).toContain(reason);
  expect(await contextOf(handle)).toEqual(counted(1));
});

test('at the limit of the inbox, sends are refused until it has room', async () => {
  const handle = (
    await startRuntime({ actors: { counter }, limits: { maxInboxEvents: 20 } })
  ).actors.counter.get('a');
  await handle.pause();
  let n = 0;
  const attempt = () =>
    handle.send({ type: 'add', n }).then(
      () => {
        n++;
      },
      (error) => error,
    );
  expect((await until(attempt)).message).toContain('limits.maxInboxEvents (20)');
  await handle.resume();
  await until(async () => !(await attempt()));
  expect((await handle.waitFor(({ context }) => context.count === n)).context).toEqual(counted(n));
});

describe('a deploy', () => {
  const order = (paying, extra = {}) =>
    setup({}).createMachine({
      context: { cents: 5 },
      initial: 'new',
      states: {
        new: { on: { pay: paying } },
        [paying]: { on: { paid: 'done', ...extra } },
        done: { type: 'final' },
      },
    });

  test('that adds a transition needs nothing', async () => {
    const storage = freshStorage();
    const old = await startRuntime({ ...storage, actors: { order: order('paying') } });
    await old.actors.order.get('a').send({ type: 'pay' });
    await old.stop();
    const { actors } = await startRuntime({
      ...storage,
      actors: { order: order('paying', { back: 'new' }) },
    });
    expect((await actors.order.get('a').apply({ type: 'back' })).value).toBe('new');
  });

  test('that renames a state suspends only the actors in it, and migrate cures them', async () => {
    const storage = freshStorage();
    const old = await startRuntime({ ...storage, actors: { order: order('paying') } });
    await old.actors.order.get('stranded').send({ type: 'pay' });
    await old.actors.order.get('fine').create({});
    await old.stop();

    const renamed = await startRuntime({ ...storage, actors: { order: order('charging') } });
    await renamed.actors.order.get('stranded').send({ type: 'paid' });
    expect(renamed.notices).toMatchObject([{ type: 'suspended', key: 'stranded' }]);
    expect(renamed.notices[0].error.message).toMatch(/paying.*migrate/s);
    await expect(renamed.actors.order.get('stranded').resume({ skip: true })).rejects.toMatchObject(
      { code: 'NOTHING_TO_SKIP' },
    );
    expect((await renamed.actors.order.get('fine').apply({ type: 'pay' })).value).toBe('charging');
    await renamed.stop();

    const migrate = ({ value, context }, from) => ({
      value: value === 'paying' ? 'charging' : value,
      context: { ...context, from },
    });
    const { actors } = await startRuntime({
      ...storage,
      actors: { order: durable(order('charging'), { version: 2, migrate }) },
    });
    expect(
      (await actors.order.get('stranded').waitFor(({ status }) => status === 'done')).context,
    ).toEqual({ cents: 5, from: 1 });
  });
});

test('codecs store the classes of the application', async () => {
  const purse = setup({}).createMachine({
    on: { put: { actions: assign({ money: ({ event }) => event.money }) } },
  });
  const handle = (await startRuntime({ actors: { purse }, codecs: moneyCodecs })).actors.purse.get(
    'a',
  );
  await handle.send({ type: 'put', money: new Money(5n) });
  expect((await contextOf(handle)).money).toStrictEqual(new Money(5n));
});

test('events before a throw are kept when the tree cannot be restored to take them again', async () => {
  class Brittle {}
  let broken = false;
  const codecs = {
    brittle: {
      test: (value) => value instanceof Brittle,
      encode: () => 0,
      decode: () => (broken ? JSON.parse('{') : new Brittle()),
    },
  };
  const machine = setup({}).createMachine({
    context: () => ({ count: 0, brittle: new Brittle() }),
    on: {
      add: { actions: assign({ count: ({ context }) => context.count + 1 }) },
      risky: { actions: assign(() => (broken ? JSON.parse('{') : {})) },
    },
  });
  const runtime = await startRuntime({ actors: { machine }, codecs });
  const handle = runtime.actors.machine.get('a');
  await handle.send({ type: 'add' });
  broken = true;
  await Promise.all([
    nextNotice(runtime, 'suspended'),
    ...['add', 'add', 'risky'].map((type) => handle.send({ type })),
  ]);
  broken = false;
  await handle.resume();
  expect((await handle.apply({ type: 'add' })).context.count).toBe(4);
});

test('a caller is told of a suspension that comes while it waits, unless its id was applied before', async () => {
  const { actors } = await startRuntime({ actors: { counter, fragile: fragile((n) => n < 0) } });
  const handle = actors.fragile.get('a');
  await handle.apply({ type: 'add', n: 0 }, { id: 'first' });
  await handle.send({ type: 'add', n: -1 });
  await expect(handle.apply({ type: 'add', n: 9 })).rejects.toMatchObject({
    code: 'ACTOR_SUSPENDED',
    outcome: 'not-applied',
  });
  expect((await handle.apply({ type: 'add', n: 0 }, { id: 'first' })).context).toEqual(counted(1));
  await handle.resume({ skip: true });
  expect((await handle.apply({ type: 'add', n: 1 })).context).toEqual(counted(2));
});

test.each([
  ['apply', { transaction: {} }],
  ['send', { trx: {} }],
  ['send', { delay: 5 }],
])('%s refuses the option %j, which it would not honour', async (method, options) => {
  const handle = (await startRuntime({ actors: { counter } })).actors.counter.get('a');
  await expect(handle[method]({ type: 'add', n: 0 }, options)).rejects.toThrow(
    'is not one of its options',
  );
  expect(await handle.getSnapshot()).toBeUndefined();
});

test('more blocked actors than fit in memory do not keep a scan from the rest, or keep it going', async () => {
  const storage = freshStorage();
  const tooNew = await startRuntime({
    ...storage,
    actors: { counter: durable(counter, { version: 2 }) },
  });
  for (const key of 'abc') await tooNew.actors.counter.get(key).create({});
  await tooNew.stop();
  const sender = await startRuntime({ ...storage, actors: { counter }, host: false });
  for (const key of 'abcz') await sender.actors.counter.get(key).send({ type: 'add', n: 0 });
  await sender.stop();
  const { actors, notices } = await startRuntime({
    ...storage,
    actors: { counter },
    limits: { maxLoadedActors: 1 },
  });
  await until(() => notices.length >= 3 && contextOf(actors.counter.get('z')));
  expect(notices.map(({ key }) => key).sort((a, b) => a.localeCompare(b))).toEqual(['a', 'b', 'c']);
});

test('an entry from a newer version suspends its actor, and is kept', async () => {
  const storage = freshStorage();
  const runtime = await startRuntime({
    ...storage,
    actors: { counter: durable(counter, { retry: quickRetry }) },
  });
  const handle = runtime.actors.counter.get('a');
  await handle.pause();
  await handle.send({ type: 'add', n: 0 });
  const database = openDatabase(storage.database, { logger: silent });
  try {
    await database.query({ text: `update ${storage.schema}.inbox set kind = 'novel'` });
    const suspended = nextNotice(runtime, 'suspended');
    await handle.resume();
    expect((await suspended).error).toMatchObject({
      code: 'UNKNOWN_ENTRY',
      message: expect.stringContaining('novel'),
    });
    expect(await database.query({ text: `select kind from ${storage.schema}.inbox` })).toEqual([
      { kind: 'novel' },
    ]);
  } finally {
    await database.close();
  }
});
