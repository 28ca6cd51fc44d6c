import * as x from 'xstate';
import { deliveryOf } from '../effects/delivery.js';
import { refusal, TestHost, thrownBy } from './host.fixture.js';

const waitingIn = (waiting, rest) =>
  x.createMachine({ initial: 'waiting', states: { waiting, a: {}, b: {} }, ...rest });
const misfit = (message) => refusal('SNAPSHOT_MISFIT', message);
const ran = [];
const watched = (name) =>
  x.fromCallback(({ self, input }) => void ran.push({ name, input, ...deliveryOf(self) }));
beforeEach(() => ran.splice(0));

describe('timers', () => {
  test.each([
    ['a changed delay', { 100: 'a' }, { 900: 'a' }, 100, 'a'],
    ['a changed target', { 100: 'a' }, { 100: 'b' }, 100, 'b'],
    ['a changed delay and target', { 100: 'a' }, { 900: 'b' }, 940, 'b'],
    ['a delay that another now has', { 100: 'a', 500: 'b' }, { 500: 'a', 900: 'b' }, 100, 'a'],
    ['a removed after', { 100: 'a', 500: 'b' }, { 500: 'b' }, 500, 'b'],
    ['a new after, which counts from the deploy', {}, { 100: 'a' }, 140, 'a'],
  ])('%s', async (_, before, after, firesAt, state) => {
    const host = TestHost.start(waitingIn({ after: before }));
    await host.advance(40);
    await host.deploy(waitingIn({ after }, { id: 'renamed' })).advance(firesAt - 41);
    expect(host.snapshot.value).toBe('waiting');
    await host.crash().advance(1);
    expect(host.snapshot.value).toBe(state);
  });

  test('an after that has fired is not armed again, even when edited', async () => {
    const ignoring = (delay) => waitingIn({ after: { [delay]: { guard: () => false } } });
    const host = TestHost.start(ignoring(10));
    await host.advance(10);
    expect(host.crash().tree).toMatchObject({ wakeAt: undefined, changedByRestore: false });
    expect(host.deploy(ignoring(20)).tree.wakeAt).toBeUndefined();
  });

  test('a new after is still armed if the tree was saved before its next input', () => {
    const { saved } = TestHost.start(waitingIn({}));
    const host = new TestHost(waitingIn({ after: { 100: 'a' } }), { saved }).commit();
    expect(host.tree.wakeAt).toBeUndefined();
    expect(host.crash().tree.wakeAt).toBe(host.clock.time + 100);
  });
});

describe('invokes', () => {
  const first = { src: x.fromCallback((args) => watched('first').config(args)), input: 1 };
  const second = { src: x.fromCallback((args) => watched('second').config(args)), input: 2 };

  test('a new one starts, and one that moved keeps its input and key', () => {
    const host = TestHost.start(waitingIn({ invoke: first }));
    host.deploy(waitingIn({ invoke: [second, first] }));
    expect(ran.slice(1)).toMatchObject([
      { ...ran[0], attempt: 2 },
      { name: 'second', input: 2, attempt: 1 },
    ]);
  });

  test('a removed one goes', () => {
    const host = TestHost.start(waitingIn({ invoke: first })).deploy(waitingIn({}));
    expect([ran.length, host.tree.busy]).toEqual([1, false]);
  });

  test('a promise that is edited, in a machine that is renamed, still reaches onDone', async () => {
    const invoking = (run, id) =>
      waitingIn({ invoke: { src: x.fromPromise(run), onDone: 'a' } }, { id });
    const host = TestHost.start(invoking(() => new Promise(() => {}), 'old'));
    await host
      .deploy(invoking(async ({ self }) => ran.push(deliveryOf(self).attempt), 'new'))
      .settle();
    expect([host.snapshot.value, ran]).toEqual(['a', [2]]);
  });
});

describe('states', () => {
  test('a new state and transition change nothing that is stored', () => {
    const host = TestHost.start(waitingIn({})).deploy(waitingIn({ on: { go: 'a' } }));
    expect([host.tree.changedByRestore, host.send('go')]).toEqual([false, true]);
  });

  test('a new region begins in its initial state, with its timer and no entry action', async () => {
    const parallel = (states) => x.createMachine({ type: 'parallel', states });
    const idle = { entry: () => ran.push('entry'), after: { 10: 'late' } };
    const host = TestHost.start(parallel({ old: {} }));
    host.deploy(parallel({ old: {}, added: { initial: 'idle', states: { idle, late: {} } } }));
    await host.advance(10);
    expect([host.snapshot.value, ran]).toEqual([{ old: {}, added: 'late' }, []]);
  });

  test('a state that has become final finishes the actor', () => {
    const host = TestHost.start(waitingIn({})).deploy(waitingIn({ type: 'final' }, { output: 5 }));
    expect(host.snapshot).toMatchObject({ status: 'done', output: 5 });
  });

  test('history that remembers a removed state falls back to its default', () => {
    const nested = (initial, states) =>
      waitingIn(
        { initial, states: { ...states, past: { type: 'history' } }, on: { leave: 'a' } },
        { on: { back: '.waiting.past' } },
      );
    const host = TestHost.start(nested('old', { old: {} }));
    host.send('leave');
    host.deploy(nested('fresh', { fresh: {} })).send('back');
    expect(host.snapshot.value).toEqual({ waiting: 'fresh' });
  });

  test('a removed state is a misfit that names it, and can still be viewed', () => {
    const host = TestHost.start(waitingIn({ initial: 'old', states: { old: {} } }));
    const error = thrownBy(() => host.deploy(waitingIn({})));
    expect(error).toMatchObject(misfit(/"test".*state "waiting.old".*`migrate`/));
    expect([host.snapshot.matches('waiting.old'), host.snapshot.can({ type: 'go' })]).toEqual([
      true,
      false,
    ]);
  });

  test('a finished actor needs none of its states', () => {
    const host = TestHost.start(waitingIn({ type: 'final' })).deploy(x.createMachine({}));
    expect(host.commit().snapshot).toMatchObject({ value: 'waiting', status: 'done' });
  });
});

describe('migrate', () => {
  const version = (name, delay) =>
    x.createMachine({
      context: { n: 1 },
      invoke: { id: 'lasting', src: watched('lasting') },
      after: { 500: { actions: () => {} } },
      initial: name,
      states: {
        [name]: { invoke: { src: watched(name) }, after: { [delay]: 'over' } },
        over: { type: 'final' },
      },
      output: ({ context }) => context.n,
    });

  test('surviving states carry on, removed ones go, and new ones start', async () => {
    const host = TestHost.start(version('paying', 100));
    const due = host.clock.time + 500;
    await host.advance(50);
    const migrate = ({ context }, from) => ({ value: 'charging', context: { ...context, from } });
    host.deploy(version('charging', 900), { version: 3, migrate });
    expect(ran.slice(2)).toMatchObject([{ ...ran[0], attempt: 2 }, { name: 'charging' }]);
    expect(host.snapshot).toMatchObject({ value: 'charging', context: { n: 1, from: 1 } });
    expect(host.crash().tree).toMatchObject({ wakeAt: due, changedByRestore: false });
  });

  test('a view migrates too, and a migration can finish the actor', () => {
    const { saved } = TestHost.start(version('paying', 100));
    const migrate = () => ({ value: 'over', context: { n: 9 } });
    const host = new TestHost(version('charging', 100), { saved, version: 2, migrate });
    expect(host.snapshot.context).toEqual({ n: 9 });
    expect(host.crash().snapshot).toMatchObject({ status: 'done', output: 9 });
    expect(host.tree).toMatchObject({ busy: false, wakeAt: undefined });
  });

  test.each([
    [(old) => old, /state "paying"/],
    [async (old) => old, /must return { value, context }/],
    [() => JSON.parse(''), /`migrate` of "test" failed on a snapshot of version 1/],
  ])('one that does not fit is a misfit (%#)', (migrate, message) => {
    const host = TestHost.start(version('paying', 100));
    const deploy = () => host.deploy(version('charging', 100), { version: 2, migrate });
    expect(thrownBy(deploy)).toMatchObject(misfit(message));
  });

  test('a child that does not fit is named, and can be migrated or dropped', () => {
    const parent = (state) =>
      x
        .setup({ actors: { kid: x.createMachine({ initial: state, states: { [state]: {} } }) } })
        .createMachine({ context: ({ spawn }) => ({ kid: spawn('kid', { id: 'k' }) }) });
    const deploy = (options) => TestHost.start(parent('old')).deploy(parent('new'), options);
    const kidAfter = (change) => {
      const migrate = (old) => ({ ...old, children: { k: change(old.children.k) } });
      return deploy({ version: 2, migrate }).snapshot.context.kid.getSnapshot();
    };
    expect(thrownBy(deploy)).toMatchObject(misfit(/child "k" is in the state "old".*`children`/));
    expect(kidAfter((kid) => ({ ...kid, value: 'new' }))).toMatchObject({
      status: 'active',
      value: 'new',
    });
    expect(kidAfter(() => null).status).toBe('stopped');
  });
});

describe('actions that are pending at a deploy', () => {
  const a = () => ran.push('a');
  const b = () => ran.push('b');
  const c = () => ran.push('c');
  const closure = (name) => () => ran.push(name);
  const deploy = (entry, waiting, options) => {
    const old = new TestHost(waitingIn({ entry }).provide({ actions: { named: a } }));
    return new TestHost(waitingIn(waiting), { saved: old.tree.save(), ...options }).crash();
  };

  test.each([
    ['reordered and added', [a, b], { entry: [c, b, a] }, ['a', 'b']],
    ['moved', [a], { entry: c, exit: a }, ['a']],
    ['edited', [a, b], { entry: [a, c] }, ['a', 'c']],
    [
      'made by one factory',
      [closure(1), closure(2)],
      { entry: [c, closure(1), closure(2)] },
      [1, 2],
    ],
  ])('%s, they run as they were meant to', (_, entry, waiting, expected) => {
    deploy(entry, waiting);
    expect(ran).toEqual(expected);
  });

  test.each([
    ['named and gone', ['named'], {}],
    ['inline and gone', [a, b], { entry: b }],
    ['not to be told apart', [closure(1)], { entry: [closure(2), closure(1)] }],
  ])('%s, they are a misfit until the version rises', (_, entry, waiting) => {
    expect(thrownBy(() => deploy(entry, waiting))).toMatchObject(misfit(/action.*`version`/));
    deploy(entry, waiting, { version: 2 });
    expect(ran).toEqual(waiting.entry === b ? ['b'] : []);
  });
});
