import fc from 'fast-check';
import { assign, emit, enqueueActions, setup } from 'xstate';
import { durable, EventNotAcceptedError, sendToActor } from 'xstate-serverconn';
import { counted, counter, upTo } from '../support/counter.js';
import { freshStorage } from '../support/database.js';
import { contextOf, gate, newRuntime, nextNotice, startRuntime } from '../support/runtimes.js';

const door = setup({}).createMachine({
  context: ({ input }) => ({ ...input }),
  initial: 'closed',
  states: {
    closed: {
      on: { open: { target: 'open', actions: emit({ type: 'opened' }) }, brick: 'bricked' },
    },
    open: { tags: ['draughty'], initial: 'wide', states: { wide: {} }, on: { close: 'closed' } },
    bricked: { type: 'final' },
  },
  output: () => 'for good',
});

test('events apply in the order of the calls, and are there after a restart', async () => {
  const storage = freshStorage();
  const first = await startRuntime({ ...storage, actors: { counter } });
  await Promise.all(
    upTo(2500).flatMap((n) =>
      ['a', 'b'].map((key) => first.actors.counter.get(key).send({ type: 'add', n })),
    ),
  );
  await first.stop();
  const second = await startRuntime({ ...storage, actors: { counter } });
  expect(await contextOf(second.actors.counter.get('a'))).toEqual(counted(2500));
  expect((await second.actors.counter.get('b').apply({ type: 'add', n: 2500 })).context).toEqual(
    counted(2501),
  );
});

test('sends work from the moment that start is called, and not before', async () => {
  const runtime = newRuntime({ actors: { counter } });
  const handle = runtime.actors.counter.get('a');
  await expect(handle.send({ type: 'add', n: 0 })).rejects.toMatchObject({ code: 'NOT_STARTED' });
  void runtime.start();
  expect((await handle.apply({ type: 'add', n: 0 })).context).toEqual(counted(1));
  await runtime.stop();
  await expect(handle.send({ type: 'add', n: 1 })).rejects.toMatchObject({
    code: 'STOPPED',
    outcome: 'not-applied',
  });
});

test('whatever the mix of repeats and pauses, each id applies once and in order', async () => {
  const runtime = await startRuntime({ actors: { counter } });
  let run = 0;
  const move = fc.constantFrom('new', 'new', 'repeat', 'repeat first', 'wait', 'pause', 'resume');
  const property = fc.asyncProperty(
    fc.array(move, { maxLength: 40, size: 'max' }),
    async (moves) => {
      const handle = runtime.actors.counter.get(`key ${run++}`);
      const send = (n) => handle.send({ type: 'add', n }, { id: `id ${n}` });
      const sends = [send(0)];
      let count = 1;
      for (const each of moves) {
        if (each === 'new') sends.push(send(count++));
        else if (each === 'repeat') sends.push(send(count - 1));
        else if (each === 'repeat first') sends.push(send(0));
        else if (each === 'wait') await Promise.all(sends);
        else await handle[each]();
      }
      await handle.resume();
      expect((await handle.apply({ type: 'add', n: count })).context).toEqual(counted(count + 1));
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 25 });
});

test('one id sent to two actors reaches both', async () => {
  const { actors } = await startRuntime({ actors: { counter, other: counter } });
  for (const handle of [actors.counter.get('a'), actors.counter.get('b'), actors.other.get('a')]) {
    expect((await handle.apply({ type: 'add', n: 0 }, { id: 'same' })).context).toEqual(counted(1));
    expect((await handle.apply({ type: 'add', n: 7 }, { id: 'same' })).context).toEqual(counted(1));
  }
});

test('each of many applies sees the snapshot after its own event', async () => {
  const handle = (await startRuntime({ actors: { counter } })).actors.counter.get('a');
  const snapshots = await Promise.all(upTo(50).map((n) => handle.apply({ type: 'add', n })));
  expect(snapshots.map(({ context }) => context)).toEqual(upTo(50).map((n) => counted(n + 1)));
});

test('an event that no transition takes fails an apply, whose id can then be used again', async () => {
  const handle = (await startRuntime({ actors: { door } })).actors.door.get('a');
  const error = await handle.apply({ type: 'close' }, { id: 'x' }).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(EventNotAcceptedError);
  expect(error.message).toBe('door "a" does not take "close" in state "closed".');
  await handle.send({ type: 'open' });
  expect((await handle.apply({ type: 'close' }, { id: 'x' })).value).toBe('closed');
});

test('a repeated id resolves with the current snapshot, even where the event would now be refused', async () => {
  const runtime = await startRuntime({ actors: { door } });
  const handle = runtime.actors.door.get('a');
  await handle.apply({ type: 'open' }, { id: 'x' });
  expect((await handle.apply({ type: 'open' }, { id: 'x' })).value).toEqual({ open: 'wide' });
  await handle.send({ type: 'open' }, { id: 'x' });
  expect([await handle.history(), runtime.notices]).toMatchObject([[{ type: 'open' }], []]);
});

test('a sent event that no transition takes is announced, counted and in the history', async () => {
  const runtime = await startRuntime({
    actors: {
      door,
      full: durable(door, { history: true }),
      none: durable(door, { history: false }),
    },
  });
  for (const actors of Object.values(runtime.actors)) {
    await actors.get('a').send({ type: 'close', by: 1n });
    await actors.get('a').apply({ type: 'open' });
  }
  expect(runtime.notices[0]).toEqual({
    type: 'unhandled',
    actor: 'door',
    key: 'a',
    eventType: 'close',
    state: 'closed',
  });
  expect((await runtime.health()).notices.unhandled).toBe(3);
  expect(await runtime.actors.door.get('a').history()).toEqual([
    {
      at: expect.any(Date),
      type: 'close',
      value: 'closed',
      accepted: false,
      event: { type: 'close', by: 1n },
    },
    { at: expect.any(Date), type: 'open', value: { open: 'wide' }, accepted: true },
  ]);
  expect((await runtime.actors.full.get('a').history())[0].event).toEqual({
    type: 'close',
    by: 1n,
  });
  expect(await runtime.actors.none.get('a').history()).toEqual([]);
});

test('history keeps the last hundred steps', async () => {
  const handle = (
    await startRuntime({ actors: { counter: durable(counter, { history: true }) } })
  ).actors.counter.get('a');
  for (const from of [0, 130])
    await Promise.all(upTo(130).map((n) => handle.send({ type: 'add', n: from + n })));
  expect((await handle.history()).map(({ event }) => event.n)).toEqual(upTo(260).slice(160));
});

test('subscribers see every step and emitted event, and waitFor sees a passing state', async () => {
  const handle = (await startRuntime({ actors: { door } })).actors.door.get('a');
  const seen = [];
  const subscription = handle.subscribe(({ value }) => seen.push(value));
  handle.on('opened', (event) => seen.push(event));
  handle.subscribe(() => {
    throw new Error('one listener does not stop the others');
  });
  handle.subscribe(() => Promise.reject(new Error('nor does it crash the process')));
  const draughty = handle.waitFor((snapshot) => snapshot.hasTag('draughty'));
  await Promise.all(['open', 'close'].map((type) => handle.send({ type })));
  expect((await draughty).matches({ open: 'wide' })).toBe(true);
  subscription.unsubscribe();
  const bricked = await handle.apply({ type: 'brick' });
  expect(seen).toEqual([{ type: 'opened' }, { open: 'wide' }, 'closed']);
  expect([bricked.status, bricked.output]).toEqual(['done', 'for good']);
});

test('waitFor ends at its deadline, on its signal, at stop, and when the actor finishes', async () => {
  const runtime = await startRuntime({ actors: { door } });
  const handle = runtime.actors.door.get('a');
  const never = () => false;
  await expect(handle.waitFor(never, { timeoutMs: 5 })).rejects.toMatchObject({
    name: 'RequestTimeoutError',
    outcome: 'unknown',
  });
  await expect(handle.waitFor(never, { signal: AbortSignal.timeout(5) })).rejects.toMatchObject({
    code: 'ABORTED',
  });
  const [finished] = await Promise.allSettled([
    handle.waitFor(never),
    handle.send({ type: 'brick' }),
  ]);
  expect(finished.reason.code).toBe('ACTOR_FINISHED');
  const [stopped] = await Promise.allSettled([
    runtime.actors.door.get('b').waitFor(never),
    runtime.stop(),
  ]);
  expect(stopped.reason.code).toBe('STOPPED');
});

test('changing an event after send, or a snapshot after reading it, changes nothing stored', async () => {
  const keeper = setup({}).createMachine({
    on: {
      keep: { actions: assign({ list: ({ event }) => event.list }) },
      touch: { actions: assign({}) },
    },
  });
  const handle = (await startRuntime({ actors: { keeper } })).actors.keeper.get('a');
  const event = { type: 'keep', list: [1] };
  const applied = handle.apply(event);
  event.list.push(2);
  (await applied).context.list.push(3);
  expect((await handle.apply({ type: 'touch' })).context.list).toEqual([1]);
});

describe('without autoCreate', () => {
  const actors = { door: durable(door, { autoCreate: false }) };

  test('only the first create makes the actor', async () => {
    const handle = (await startRuntime({ actors })).actors.door.get('a');
    expect(
      await Promise.all([handle.create({ colour: 'red' }), handle.create({ colour: 'blue' })]),
    ).toEqual([{ created: true }, { created: false }]);
    expect(await contextOf(handle)).toEqual({ key: 'a', colour: 'red' });
  });

  test('an event for a missing actor fails its caller, or is a dead letter that applies once when retried', async () => {
    const runtime = await startRuntime({
      actors: { counter: durable(counter, { autoCreate: false }) },
    });
    const handle = runtime.actors.counter.get('a');
    await expect(handle.apply({ type: 'add', n: 9 })).rejects.toMatchObject({ code: 'NOT_FOUND' });
    const [notice] = await Promise.all([
      nextNotice(runtime, 'deadLetter'),
      handle.send({ type: 'add', n: 0 }),
    ]);
    expect(await handle.getSnapshot()).toBeUndefined();
    expect((await runtime.deadLetters.list()).items).toMatchObject([
      {
        id: notice.id,
        reason: 'NOT_FOUND',
        actor: 'counter',
        key: 'a',
        event: { type: 'add', n: 0 },
      },
    ]);

    await handle.create({});
    expect(
      (
        await Promise.all([
          runtime.deadLetters.retry(notice.id),
          runtime.deadLetters.retry(notice.id),
        ])
      ).filter(Boolean),
    ).toHaveLength(1);
    expect((await handle.apply({ type: 'add', n: 1 })).context).toEqual(counted(2));
    expect(await runtime.deadLetters.list()).toEqual({ items: [], next: undefined });
  });
});

test('sendToActor delivers in order, and can create its recipient', async () => {
  const relay = setup({}).createMachine({
    on: {
      add: { actions: sendToActor('counter', 'total', ({ event }) => event) },
      build: {
        actions: sendToActor('door', 'new', { type: 'open' }, { input: { colour: 'green' } }),
      },
      stray: {
        actions: enqueueActions(({ enqueue }) =>
          enqueue(sendToActor('nobody', 'a', { type: 'add' })),
        ),
      },
    },
  });
  const { actors } = await startRuntime({
    actors: { relay, counter, door: durable(door, { autoCreate: false }) },
  });
  await Promise.all(upTo(1200).map((n) => actors.relay.get('a').send({ type: 'add', n })));
  expect(
    (await actors.counter.get('total').waitFor(({ context }) => context.count === 1200)).context,
  ).toEqual(counted(1200));
  await actors.relay.get('a').send({ type: 'build' });
  expect(
    (await actors.door.get('new').waitFor((snapshot) => snapshot.matches('open'))).context.colour,
  ).toBe('green');
  await expect(actors.relay.get('a').apply({ type: 'stray' })).rejects.toThrow(
    'There is no actor named "nobody"',
  );
});

test('list filters by state, tag and status, and pages by key', async () => {
  const { actors } = await startRuntime({ actors: { door } });
  const events = { a: 'open', b: 'brick', c: 'close', 'é 😀': 'open' };
  for (const [key, type] of Object.entries(events)) await actors.door.get(key).send({ type });
  await actors.door.get('c').pause();
  const keys = async (filter) => (await actors.door.list(filter)).items.map(({ key }) => key);
  for (const filter of [
    { state: 'open' },
    { state: 'open.wide' },
    { state: { open: 'wide' } },
    { tag: 'draughty' },
    { status: 'active' },
  ]) {
    expect(await keys(filter)).toEqual(['a', 'é 😀']);
  }
  expect([await keys({ status: 'done' }), await keys({ status: 'paused' })]).toEqual([
    ['b'],
    ['c'],
  ]);
  const page = await actors.door.list({ limit: 3 });
  expect(page.items[0]).toMatchObject({ key: 'a', status: 'active', value: { open: 'wide' } });
  expect(await actors.door.list({ limit: 3, after: page.next })).toMatchObject({
    items: [{ key: 'é 😀' }],
    next: undefined,
  });
});

test('with room for two actors in memory, fifty still keep their counts', async () => {
  const { actors } = await startRuntime({ actors: { counter }, limits: { maxLoadedActors: 2 } });
  const handles = upTo(50).map((key) => actors.counter.get(String(key)));
  for (const n of upTo(4))
    await Promise.all(handles.map((handle) => handle.send({ type: 'add', n })));
  expect(await Promise.all(handles.map(contextOf))).toEqual(handles.map(() => counted(4)));
});

test.each([
  ['an empty key', (actors) => actors.get(''), 'must not be empty'],
  ['a key with NUL', (actors) => actors.get('a\0'), 'must not contain NUL'],
  ['a long key', (actors) => actors.get('é'.repeat(300)), 'at most 512 bytes'],
  ['a number as key', (actors) => actors.get(7), 'must be a string, not number'],
  [
    'a function in an event',
    (actors) => actors.get('a').send({ type: 'add', next: { run() {} } }),
    'next.run',
  ],
  ['an internal event', (actors) => actors.get('a').send({ type: 'xstate.stop' }), 'xstate.'],
  [
    'a huge event',
    (actors) => actors.get('a').send({ type: 'add', text: 'x'.repeat(2000) }),
    'limits.maxEventBytes',
  ],
  [
    'a delay that is no number',
    (actors) => actors.get('a').send({ type: 'add' }, { delayMs: NaN }),
    'delayMs',
  ],
])('%s is refused, with the reason', async (_, attempt, reason) => {
  const { actors } = await startRuntime({ actors: { counter }, limits: { maxEventBytes: 1000 } });
  await expect((async () => attempt(actors.counter))()).rejects.toThrow(reason);
  expect((await actors.counter.list()).items).toEqual([]);
});

test('a pause comes after the sends before it, even those for which a turn had no room', async () => {
  const midTurn = gate();
  const padding = 'x'.repeat(500_000);
  const wordy = setup({}).createMachine({
    context: { count: 0 },
    on: {
      add: {
        actions: [
          sendToActor('counter', 'a', { type: 'ignored', padding }),
          assign(({ context }) => (midTurn.open(), { count: context.count + 1 })),
        ],
      },
    },
  });
  const handle = (await startRuntime({ actors: { wordy, counter } })).actors.wordy.get('a');
  const sends = upTo(45).map(() => handle.send({ type: 'add' }));
  await midTurn.opened;
  await handle.pause();
  await Promise.all(sends);
  expect(await contextOf(handle)).toEqual({ count: 45 });
});
