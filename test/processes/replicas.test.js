import { assign, emit, fromPromise, setup } from 'xstate';
import { createRuntime, durable, handle, sendToServer } from 'xstate-serverconn';
import { createTestWorld } from 'xstate-serverconn/testing';
import { openMemoryDatabase } from '#store';
import { Stage } from '../../packages/testing/src/stage.js';
import { CounterService } from '../gen/counter/v1/counter_pb.js';
import { HelloService } from '../gen/hellotest/v1/hello_pb.js';
import { FaultyProcess } from '../simulation/faulty-process.js';
import { counted, counter, upTo } from '../support/counter.js';
import { describeOnPostgres, freshStorage, sql } from '../support/database.js';
import { addRoute, startNetwork } from '../support/network.js';
import { contextOf, gate, silent, startRuntime, stopAfterTest } from '../support/runtimes.js';
import { until } from '../support/until.js';

const { add } = CounterService.method;
const { sayHello } = HelloService.method;
const keys = upTo(20).map(String);

/** Remembers which process took its last step. */
const signed = (name, more = {}) =>
  setup({}).createMachine({
    on: { sign: { actions: [assign({ by: name }), emit({ type: 'signed', by: name })] }, ...more },
  });

const signers = async (runtime) => {
  const snapshots = await Promise.all(
    keys.map((key) => runtime.actors.signed.get(key).apply({ type: 'sign' })),
  );
  return [...new Set(snapshots.map(({ context }) => context.by))]
    .sort((a, b) => a.localeCompare(b))
    .join();
};

describeOnPostgres('replicas', () => {
  test('share the actors, and hand them over as they come and go', async () => {
    const storage = freshStorage();
    const start = (name, host) =>
      startRuntime({ ...storage, host, actors: { signed: signed(name) } });
    const [web, a] = [await start('web', false), await start('a')];
    expect(await signers(web)).toBe('a');
    const b = await start('b');
    await until(async () => (await signers(web)) === 'a,b');
    await a.stop();
    expect(await signers(b)).toBe('b');
  });

  test('let a process that hosts nothing see every step, event and error, through a handover', async () => {
    const storage = freshStorage();
    const boom = { boom: { actions: assign(() => BigInt(0.5)) } };
    const start = (name, host) =>
      startRuntime({ ...storage, host, actors: { signed: signed(name, boom) } });
    const [web, a] = [await start('web', false), await start('a')];
    const seen = [];
    const actor = web.actors.signed.get('k');
    actor.subscribe(({ context }) => seen.push(context.by));
    actor.on('signed', ({ by }) => seen.push(`${by} says`));
    await expect(actor.apply({ type: 'unknown' })).rejects.toMatchObject({
      name: 'EventNotAcceptedError',
    });
    await expect(actor.apply({ type: 'boom' })).rejects.toMatchObject({
      code: 'STEP_FAILED',
      cause: { name: 'RangeError' },
    });
    await a.actors.signed.get('k').apply({ type: 'sign' });
    await a.stop();
    const waited = actor.waitFor(({ context }) => context.by === 'b');
    await (await start('b')).actors.signed.get('k').send({ type: 'sign' });
    await waited;
    expect(seen).toEqual([undefined, 'a says', 'a', 'b says', 'b']);
  });

  test('take over from one that is stopping, without waiting for its slow invoke', async () => {
    const storage = freshStorage();
    const { open, opened } = gate();
    const slow = setup({ actors: { work: fromPromise(() => opened) } }).createMachine({
      invoke: { src: 'work' },
    });
    const start = (name) => startRuntime({ ...storage, actors: { slow, signed: signed(name) } });
    const a = await start('a');
    await Promise.all(keys.map((key) => a.actors.slow.get(key).create({})));
    const b = await start('b');
    const stopped = a.stop({ timeoutMs: 600_000 });
    await until(async () => (await signers(b)) === 'b');
    open();
    await stopped;
  });

  test('migrate once when ten start at the same moment', async () => {
    const storage = freshStorage();
    const runtimes = await Promise.all(
      upTo(10).map(() => startRuntime({ ...storage, actors: { counter } })),
    );
    for (const [n, { actors }] of runtimes.entries())
      await actors.counter.get('a').send({ type: 'add', n });
    expect(
      (await runtimes[0].actors.counter.get('a').apply({ type: 'add', n: 10 })).context,
    ).toEqual(counted(11));
  });

  test('all make calls, and requests are spread over the enabled ones', async () => {
    const { join } = await startNetwork('link');
    const [storage, clientStorage] = [freshStorage(), freshStorage()];
    const serve = (greeting) =>
      join('server', { ...storage, routes: [handle(sayHello, () => ({ greeting }))] });
    const [a] = [await serve('a'), await serve('b')];
    const clients = [
      await join('client', clientStorage),
      await join('client', { ...clientStorage, host: false }),
    ];
    const greeters = async () =>
      new Set(
        await Promise.all(
          upTo(20).map(async (n) => (await clients[n % 2].request(sayHello, {})).greeting),
        ),
      );
    expect(await greeters()).toEqual(new Set(['a', 'b']));
    await a.disable();
    expect(await greeters()).toEqual(new Set(['b']));
  });

  describe('in a rolling deploy', () => {
    test('leave a newer snapshot, and a new type of actor, to a newer process', async () => {
      const storage = freshStorage();
      const newer = {
        ...storage,
        actors: { signed: durable(signed('new'), { version: 2 }), counter },
      };
      const old = await startRuntime({ ...storage, actors: { signed: signed('old') } });
      const first = await startRuntime(newer);
      await until(async () => (await signers(old)) === 'new');
      expect((await first.actors.counter.get('a').apply({ type: 'add', n: 0 })).context).toEqual(
        counted(1),
      );
      await first.stop();
      await until(
        async () =>
          (await sql(`select from ${storage.schema}.leases where resource = 'signed'`)).length ===
          64,
      );
      await old.actors.signed.get('0').send({ type: 'sign' });
      expect((await old.health()).backlog.inbox.count).toBe(1);
      await expect(signers(old)).rejects.toMatchObject({ code: 'ACTOR_SUSPENDED' });
      await startRuntime(newer);
      await until(async () => (await old.health()).suspended === 0);
      expect(await signers(old)).toBe('new');
      expect(new Set(old.notices.map(({ error }) => error.code))).toEqual(
        new Set(['SNAPSHOT_TOO_NEW']),
      );
    });

    test('give the actors to the newer machine even without a new version', async () => {
      const storage = freshStorage();
      const old = await startRuntime({ ...storage, actors: { signed: signed('old') } });
      await startRuntime({
        ...storage,
        actors: { signed: signed('new', { added: { actions: assign({}) } }) },
      });
      await until(async () => (await signers(old)) === 'new');
    });

    test.each(['link', 'poll'])(
      'pass mail to the process that has its route, over %s',
      async (transport) => {
        const { join } = await startNetwork(transport);
        const storage = { ...freshStorage(), actors: { counter } };
        const others = [
          HelloService.method.sayGoodbye,
          CounterService.method.echo,
          CounterService.method.peek,
        ];
        const old = await join('server', {
          ...storage,
          routes: others.map((method) => handle(method, () => ({}))),
        });
        const client = await join('client');
        await client.send(add, { key: 'a', n: 0 });
        await until(() => old.notices.length === 1);
        await join('server', {
          ...storage,
          routes: [addRoute, handle(sayHello, () => ({ greeting: 'new' }))],
        });
        await client.send(add, { key: 'a', n: 1 });
        expect((await client.request(sayHello, {})).greeting).toBe('new');
        expect(
          (await old.actors.counter.get('a').waitFor(({ context }) => context.count >= 2)).context,
        ).toEqual(counted(2));
        await until(async () => (await old.deadLetters.list()).items.length === 0);
      },
    );
  });
});

describe('on a virtual clock', () => {
  test('a restarted process resumes with no time passing, and a killed one is replaced within 2 s', async () => {
    const world = stopAfterTest(createTestWorld());
    const a = await world.restart(await world.start({ actors: { signed: signed('a') } }));
    expect(await signers(a)).toBe('a');
    const b = await world.start({ actors: { signed: signed('b') } });
    await world.crash(a);
    const waiting = signers(b);
    await world.advance(2000);
    expect(await waiting).toBe('b');
  });

  function onStage() {
    const engine = openMemoryDatabase();
    stopAfterTest({ stop: () => engine.close() });
    const stage = new Stage(engine);
    const statements = [];
    const world = {
      stage,
      rates: {},
      clocks: { errorOf: () => () => 0 },
      now: () => stage.clock.now(),
      refusal() {},
      mutateStatement: (statement) => (statements.push(statement), statement),
    };
    const start = async (options) => {
      const process = new FaultyProcess(world, 'process');
      const runtime = createRuntime({
        database: process.database,
        clock: process.clock,
        schema: stage.schema('app'),
        logger: silent,
        ...options,
      });
      stopAfterTest({ stop: () => (process.kill(), runtime.stop({ timeoutMs: 0 })) });
      runtime.start().catch(() => {});
      await stage.settle();
      return { process, runtime };
    };
    const rowsOf = (table) =>
      stage.database.query({ text: `select from ${stage.schema('app')}.${table}` });
    return { start, statements, rowsOf, pass: (ms) => stage.run(stage.clock.now() + ms) };
  }

  test('a frozen process is replaced within 15 s, and on waking commits nothing of the step that it had taken', async () => {
    const { start, pass, rowsOf } = onStage();
    const connection = {
      edge: {
        send: () => new Promise(() => {}),
        pull: () => new Promise(() => {}),
        ackUpTo: async () => ({}),
      },
      mailbox: 'a',
      remote: 'b',
    };
    const alarm = (name, onStep) =>
      setup({}).createMachine({
        initial: 'set',
        states: {
          set: {
            after: {
              1000: {
                target: 'rung',
                actions: [assign(() => (onStep?.(), { by: name })), sendToServer(add, {})],
              },
            },
          },
          rung: {},
        },
      });
    const frozen = await start({
      connection,
      actors: { alarm: alarm('frozen', () => frozen.process.freeze(60_000)) },
    });
    await frozen.runtime.actors.alarm.get('a').create({});
    await pass(1000);
    expect(frozen.process.frozen).toBe(true);
    const other = await start({ connection, actors: { alarm: alarm('other') } });
    await pass(15_000);
    expect(await contextOf(other.runtime.actors.alarm.get('a'))).toEqual({ by: 'other' });
    frozen.process.thaw();
    await pass(2000);
    expect([await contextOf(frozen.runtime.actors.alarm.get('a')), await rowsOf('outbox')]).toEqual(
      [{ by: 'other' }, [{}]],
    );
  });

  test('idle actors, with timers and watchers, cost a handful of queries a minute', async () => {
    const { start, pass, statements } = onStage();
    const sleeper = setup({}).createMachine({ after: { 86_400_000: { actions: assign({}) } } });
    const { runtime } = await start({ actors: { sleeper } });
    const handles = upTo(500).map((key) => runtime.actors.sleeper.get(String(key)));
    await Promise.all(handles.map((each) => (each.subscribe(() => {}), each.create({}))));
    await pass(60_000);
    statements.length = 0;
    await pass(10 * 60_000);
    expect(statements.length / 10).toBeLessThan(6);
  });
});
