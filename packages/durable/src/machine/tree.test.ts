import { jest } from '@jest/globals';
import * as x from 'xstate';
import { TestHost, thrownBy } from './host.fixture.js';
import { markAction } from './marks.js';

const day = 86_400_000;
const count = x.assign({ n: ({ context }) => context.n + 1 });
const counter = x.createMachine({ context: { n: 0 }, on: { add: { actions: count }, no: {} } });

test('a simple actor saves only its state and context, and has no effects', () => {
  const host = TestHost.start(counter);
  const { value } = host.tree;
  expect([host.send('add'), host.send('unknown'), host.send('no')]).toEqual([true, false, false]);
  expect(host.saved).toBe('t{"value":{}}\nj{"n":1}');
  expect(host.tree.value).toBe(value);
  expect(host.tree).toMatchObject({ busy: false, wakeAt: undefined, status: 'active' });
});

test('the summary has every active state and tag', () => {
  const region = { tags: 'outer', initial: 'b', states: { b: { tags: 'inner' } } };
  const host = TestHost.start(x.createMachine({ type: 'parallel', states: { a: region, c: {} } }));
  expect(host.tree.summary()).toEqual({
    value: { a: 'b', c: {} },
    paths: ['a', 'a.b', 'c'],
    tags: ['inner', 'outer'],
  });
});

test('a timer past the range of setTimeout fires once, at its time, after a restart', async () => {
  const states = { waiting: { after: { [30 * day]: 'late' } }, late: { entry: count } };
  const host = TestHost.start(x.createMachine({ context: { n: 0 }, initial: 'waiting', states }));
  await host.advance(30 * day - 1);
  expect(host.crash().apply({ kind: 'timer', until: host.clock.time })).toBe(false);
  await host.advance(1);
  await host.crash().advance(60 * day);
  expect(host.snapshot).toMatchObject({ value: 'late', context: { n: 1 } });
});

test.each([
  [Infinity, 253_402_300_799_000],
  [NaN, 1_000_000],
  [-5, 1_000_000],
  [0.2, 1_000_001],
])('a delay of %d has a due time that can be stored', (delay, due) => {
  const host = TestHost.start(x.createMachine({ entry: x.raise({ type: 'go' }, { delay }) }));
  expect(host.reload().tree.wakeAt).toBe(due);
});

test("a parent ref from input, a system id and a child's own timer all come back", async () => {
  const child = x.createMachine({
    context: ({ input }) => input,
    after: { 50: { actions: x.sendTo(({ context }) => context.parent, { type: 'add' }) } },
    on: { ping: { actions: x.sendParent({ type: 'add' }) } },
  });
  const host = TestHost.start(
    x.createMachine({
      context: { n: 0 },
      invoke: { src: child, systemId: 'kid', input: ({ self }) => ({ parent: self }) },
      on: {
        add: { actions: count },
        ping: { actions: x.forwardTo(({ system }) => system.get('kid')) },
      },
    }),
  );
  await host.crash().advance(50);
  host.crash().send('ping');
  expect(host.snapshot.context.n).toBe(2);
});

test('automatic child ids do not collide after a restart', () => {
  const spawn = x.assign({ refs: ({ context, spawn }) => [...context.refs, spawn('counter')] });
  const host = TestHost.start(
    x
      .setup({ actors: { counter } })
      .createMachine({ context: { refs: [] }, on: { spawn: { actions: spawn } } }),
  );
  for (let round = 0; round < 3; round++) host.crash().send('spawn');
  expect(host.snapshot.context.refs.map(({ id }) => id)).toEqual(['x:1', 'x:2', 'x:3']);
});

test('restoring runs no context factory, entry action, onSnapshot or onDone again', async () => {
  const ran = [];
  const note = (name) => x.assign(() => (ran.push(name), {}));
  const host = TestHost.start(
    x.createMachine({
      context: () => (ran.push('context'), {}),
      entry: note('entry'),
      invoke: [
        { src: counter, onSnapshot: { actions: note('onSnapshot') } },
        { src: x.createMachine({ type: 'final' }), onDone: { actions: note('onDone') } },
      ],
    }),
  );
  await host.crash().crash().settle();
  host.send('anything');
  expect(ran).toEqual(['context', 'entry', 'onSnapshot', 'onDone']);
});

test('a done tree stays done, without timers or children, and its actions still run', async () => {
  const farewell = jest.fn();
  const host = TestHost.start(
    x.createMachine({
      entry: x.raise({ type: 'late' }, { delay: 5 }),
      invoke: [{ src: counter }, { src: x.fromCallback(() => {}) }],
      initial: 'open',
      states: { open: { on: { close: 'closed' } }, closed: { type: 'final', entry: farewell } },
      output: 7n,
    }),
  );
  host.runsEffects = false;
  host.send('close');
  host.runsEffects = true;
  await host.crash().advance(20);
  expect(farewell).toHaveBeenCalledTimes(1);
  expect(host.send('close')).toBe(false);
  expect(host.tree).toMatchObject({ status: 'done', busy: false, wakeAt: undefined });
  expect({ ...host.snapshot }).toEqual({
    value: 'closed',
    context: {},
    status: 'done',
    output: 7n,
  });
  expect(host.saved).not.toContain('nodes');
});

test('mutating context in place changes nothing handed out, and no other actor', () => {
  const push = x.assign(({ context }) => (context.list.push(1), {}));
  const tell = x.emit(({ context }) => ({ type: 'list', list: context.list }));
  const machine = x.createMachine({
    context: { list: [] },
    on: { push: { actions: [push, tell] } },
  });
  const host = TestHost.start(machine);
  host.send('push');
  const before = host.snapshot;
  host.send('push');
  expect(before.context.list).toEqual([1]);
  expect(host.emitted.map(({ list }) => list.length)).toEqual([1, 2]);
  expect(TestHost.start(machine).snapshot.context.list).toEqual([]);
});

test('a view answers questions, shows its children, and starts nothing', () => {
  const started = jest.fn();
  const host = TestHost.start(
    x.setup({ actors: { counter } }).createMachine({
      context: ({ spawn }) => ({ child: spawn('counter') }),
      initial: 'idle',
      states: {
        idle: { tags: 'calm', on: { go: { guard: ({ event }) => event.ok, target: 'busy' } } },
        busy: { entry: started, invoke: { src: x.fromCallback(started) } },
      },
    }),
  );
  const { snapshot } = host;
  expect([snapshot.matches('idle'), snapshot.hasTag('calm')]).toEqual([true, true]);
  expect([true, false].map((ok) => snapshot.can({ type: 'go', ok }))).toEqual([true, false]);
  expect(snapshot.context.child.getSnapshot().context).toEqual({ n: 0 });
  expect(() => snapshot.context.child.send({ type: 'add' })).toThrow(/handle/);
  expect(started).not.toHaveBeenCalled();
});

test("a child's snapshot can be kept in context", () => {
  const keep = x.assign({ seen: ({ event }) => event.snapshot });
  const child = x.createMachine({ initial: 'on', states: { on: { tags: 'lit' } } });
  const invoke = { src: child, onSnapshot: { actions: keep } };
  const { seen } = TestHost.start(x.createMachine({ invoke })).reload().commit().snapshot.context;
  expect([seen.matches('on'), seen.hasTag('lit')]).toEqual([true, true]);
});

test("a step throws the user's own error, from the root or an unwatched child", () => {
  const error = new Error('mine');
  const failing = x.createMachine({
    on: {
      fail: {
        actions: x.assign(() => {
          throw error;
        }),
      },
    },
  });
  const parent = x.createMachine({
    invoke: { id: 'child', src: failing },
    on: { fail: { actions: x.forwardTo('child') } },
  });
  expect(thrownBy(() => TestHost.start(failing).send('fail'))).toBe(error);
  expect(thrownBy(() => TestHost.start(parent).send('fail'))).toBe(error);
});

test('the children of a child that has thrown are stopped', () => {
  const dispose = jest.fn();
  const child = x.createMachine({
    invoke: { src: x.fromCallback(() => dispose) },
    on: { fail: { actions: x.assign(() => JSON.parse('')) } },
  });
  const host = TestHost.start(
    x.createMachine({
      invoke: { id: 'child', src: child, onError: {} },
      on: { fail: { actions: x.forwardTo('child') } },
    }),
  );
  host.send('fail');
  expect([dispose.mock.calls.length, host.tree.busy]).toEqual([1, false]);
});

test('a marked action runs in the step wherever it stands, and without one when live', () => {
  const ran = [];
  const marked = (name) => markAction((_, params, step) => ran.push([name, params, step?.now]));
  const machine = x.setup({ actions: { named: marked('named') } }).createMachine({
    entry: [
      marked('inline'),
      { type: 'named', params: 1 },
      x.enqueueActions(({ enqueue }) => enqueue(marked('enqueued'))),
    ],
    invoke: { src: x.createMachine({ entry: marked('child') }) },
  });
  const expected = (now) =>
    ['child', 'inline', 'named', 'enqueued'].map((n) => [n, n === 'named' ? 1 : undefined, now]);
  expect(new TestHost(machine).tree.busy).toBe(false);
  expect(ran.splice(0)).toEqual(expected(1_000_000));
  x.createActor(machine).start();
  expect(ran).toEqual(expected(undefined));
});

test('states that XState leaves active outside its own value come back too', () => {
  const both = { initial: 'a', states: { a: { tags: 'a' }, b: { tags: 'b' }, c: {} } };
  const machine = x.createMachine({ ...both, on: { split: { target: ['.b', '.a'] } } });
  const live = x.createActor(machine).start();
  live.send({ type: 'split' });
  const host = TestHost.start(machine);
  host.send('split');
  expect(host.reload().tree.changedByRestore).toBe(false);
  expect(host.tree.summary()).toMatchObject({ value: live.getSnapshot().value, tags: ['a', 'b'] });
  expect([...live.getSnapshot().tags]).toEqual(['a', 'b']);
});
