import { assign, enqueueActions, fromPromise, setup } from 'xstate';
import { sendToActor } from 'xstate-serverconn';
import { counted, counter, upTo } from '../support/counter.js';
import { describeOnPostgres, freshStorage, sql } from '../support/database.js';
import { contextOf, gate, nextNotice, startRuntime } from '../support/runtimes.js';
import { until } from '../support/until.js';

test('invokes that never end leave room for other types, and health names the limit', async () => {
  let running = 0;
  const invoking = (work) =>
    setup({}).createMachine({
      initial: 'working',
      states: {
        working: { invoke: { src: fromPromise(work), onDone: 'done' } },
        done: { type: 'final' },
      },
    });
  const runtime = await startRuntime({
    actors: {
      stuck: invoking(() => new Promise(() => running++)),
      quick: invoking(async () => {}),
    },
    limits: { maxBusyActors: 8 },
  });
  for (const type of ['stuck', 'quick'])
    await Promise.all(upTo(20).map((key) => runtime.actors[type].get(`${key}`).create({})));
  for (const key of upTo(20))
    await runtime.actors.quick.get(`${key}`).waitFor(({ status }) => status === 'done');
  expect(running).toBe(6);
  expect(await runtime.health()).toMatchObject({
    live: true,
    ready: true,
    problems: [expect.stringMatching(/"stuck".*limits.maxBusyActors \(8\)/)],
  });
});

test('a loaded actor whose action found no room runs it once there is some', async () => {
  const { open, opened } = gate();
  const ran = [];
  const machine = setup({
    actions: { act: ({ event }) => (ran.push(event.by), opened) },
  }).createMachine({ on: { act: { actions: 'act' }, idle: {} } });
  const runtime = await startRuntime({ actors: { machine }, limits: { maxBusyActors: 1 } });
  const [first, second] = ['first', 'second'].map((key) => runtime.actors.machine.get(key));
  await second.send({ type: 'idle' });
  await first.apply({ type: 'act', by: 'first' });
  await second.apply({ type: 'act', by: 'second' });
  expect(ran).toEqual(['first']);
  open();
  await until(() => ran.includes('second'));
});

test('actors that always have work do not keep a stored event waiting at maxLoadedActors', async () => {
  let spins = 0;
  const again = sendToActor('spinner', 'a', { type: 'spin' });
  const spinner = setup({}).createMachine({
    on: { spin: { guard: () => ++spins > 0, actions: again } },
  });
  const storage = { ...freshStorage(), actors: { spinner, counter } };
  const host = await startRuntime({ ...storage, limits: { maxLoadedActors: 1 } });
  const web = await startRuntime({ ...storage, host: false });
  await host.actors.spinner.get('a').send({ type: 'spin' });
  await until(() => spins > 20);
  const applied = web.actors.counter.get('b').apply({ type: 'add', n: 0 }, { timeoutMs: 8000 });
  expect((await applied).context).toEqual(counted(1));
});

test('a slow step does not shorten the timer that it sets', async () => {
  let now = Date.now();
  const machine = setup({}).createMachine({
    initial: 'idle',
    states: {
      idle: { on: { go: { target: 'waiting', actions: assign(() => ((now += 5000), {})) } } },
      waiting: { after: { 1000: 'idle' } },
    },
  });
  const clock = { now: () => now, setTimeout, clearTimeout };
  const actor = (await startRuntime({ actors: { machine }, clock })).actors.machine.get('a');
  await actor.apply({ type: 'go' });
  // A timer that is due fires ahead of a new event.
  await actor.send({ type: 'other' });
  expect((await actor.getSnapshot()).value).toBe('waiting');
});

test('slow steps and actions give way to the event loop, and lose no order', async () => {
  // Time passes only in the machine's own code, so the machine's speed does not matter.
  let now = Date.now();
  let [sinceYield, longest, watching] = [0, 0, true];
  function slow() {
    now += 5;
    sinceYield += 5;
    longest = Math.max(longest, sinceYield);
  }
  function watch() {
    sinceYield = 0;
    if (watching) setImmediate(watch);
  }
  const acted = [];
  const machine = setup({
    actions: { act: ({ event }) => (slow(), acted.push(event.n)) },
  }).createMachine({
    context: counter.config.context,
    on: { add: { actions: [assign(() => (slow(), {})), counter.config.on.add.actions, 'act'] } },
  });
  const storage = { ...freshStorage(), actors: { machine } };
  const web = await startRuntime({ ...storage, host: false });
  const handles = upTo(10).map((key) => web.actors.machine.get(`${key}`));
  await Promise.all(
    handles.flatMap((handle) => upTo(30).map((n) => handle.send({ type: 'add', n }))),
  );
  watch();
  await startRuntime({ ...storage, clock: { now: () => now, setTimeout, clearTimeout } });
  await until(() => acted.length === 300).finally(() => (watching = false));
  expect(await Promise.all(handles.map(contextOf))).toEqual(handles.map(() => counted(30)));
  expect(longest).toBeLessThanOrEqual(35);
});

test('slow actions on a large context hold events back, and suspend nobody', async () => {
  const { open, opened } = gate();
  const seen = [];
  const machine = setup({
    actions: { slow: ({ context }) => opened.then(() => seen.push(context.doc[0])) },
  }).createMachine({
    on: {
      add: { actions: [assign({ doc: ({ event }) => `${event.n}`.repeat(100_000) }), 'slow'] },
    },
  });
  const runtime = await startRuntime({
    actors: { machine },
    limits: { maxSnapshotBytes: 150_000 },
  });
  await Promise.all(upTo(10).map((n) => runtime.actors.machine.get('a').send({ type: 'add', n })));
  expect(await runtime.health()).toMatchObject({
    ready: true,
    backlog: { inbox: { count: 6 } },
    problems: [expect.stringMatching(/machine "a" wait, at the limit of pending actions/)],
  });
  open();
  await until(() => seen.length === 10);
  expect([seen.join(''), runtime.notices]).toEqual(['0123456789', []]);
});

test('sends through an action’s ref are refused past the limit, and only a running action is thrown at', async () => {
  let ref;
  let sent = 0;
  const flood = ({ self }) => {
    ref = self;
    try {
      for (; ; sent++) self.send({ type: 'add', n: sent });
    } catch (error) {
      ref.refusal = error.code;
    }
  };
  const machine = setup({ actions: { flood } }).createMachine({
    ...counter.config,
    entry: 'flood',
  });
  const runtime = await startRuntime({ actors: { machine }, limits: { maxUnstoredBytes: 5000 } });
  const handle = runtime.actors.machine.get('a');
  await handle.create({});
  await handle.waitFor(({ context }) => sent > 0 && context.count === sent);
  expect(ref.refusal).toBe('TOO_MANY_UNSTORED_SENDS');
  await handle.getSnapshot();

  for (const n of upTo(1000)) ref.send({ type: 'add', n: sent + n });
  await handle.pause();
  const { count, hash } = await contextOf(handle);
  expect([count > sent, count < 3 * sent, hash]).toEqual([true, true, counted(count).hash]);
  expect(runtime.notices).toMatchObject(
    upTo(2).map(() => ({ source: 'ref', key: 'a', error: { code: 'TOO_MANY_UNSTORED_SENDS' } })),
  );
});

describeOnPostgres('a step that Postgres refuses', () => {
  async function start() {
    const storage = freshStorage();
    const relay = setup({}).createMachine({
      context: counter.config.context,
      on: {
        add: {
          actions: [
            counter.config.on.add.actions,
            enqueueActions(({ event, enqueue }) =>
              enqueue(sendToActor('counter', event.to ?? 'copy', event)),
            ),
          ],
        },
      },
    });
    const runtime = await startRuntime({ ...storage, actors: { relay, counter } });
    const inbox = `${storage.schema}.inbox`;
    await sql(`alter table ${inbox} add constraint picky check (key <> 'refused')`);
    const mend = () => sql(`alter table ${inbox} drop constraint picky`);
    return { runtime, handle: runtime.actors.relay.get('a'), mend };
  }

  test('suspends its actor behind the events before it, and lands once it can', async () => {
    const { runtime, handle, mend } = await start();
    const [{ error }] = await Promise.all([
      nextNotice(runtime, 'suspended'),
      ...upTo(6).map((n) => handle.send({ type: 'add', n, ...(n === 3 && { to: 'refused' }) })),
    ]);
    expect(error).toMatchObject({ code: 'COMMIT_FAILED', cause: { constraint: 'picky' } });
    expect([await contextOf(handle), (await runtime.health()).ready]).toEqual([counted(3), true]);
    await mend();
    expect((await handle.waitFor(({ context }) => context.count === 6)).context).toEqual(
      counted(6),
    );
  });

  test('fails only the caller who waits for it', async () => {
    const { handle } = await start();
    const events = [{ n: 0 }, { n: 9, to: 'refused' }, { n: 1 }];
    const results = await Promise.allSettled(
      events.map((event) => handle.apply({ type: 'add', ...event })),
    );
    expect(results.map(({ value, reason }) => value?.context.count ?? reason.code)).toEqual([
      1,
      'COMMIT_FAILED',
      2,
    ]);
  });
});
