import * as x from 'xstate';
import { deliveryOf } from '../effects/delivery.js';
import { refusal, TestHost, thrownBy } from './host.fixture.js';
import { labelTraffic, markCall } from './marks.js';

const ran = [];
beforeEach(() => ran.splice(0));

const note = ({ self, input }) => ran.push({ input, ...deliveryOf(self) });
const charge = x.fromPromise((args) => new Promise(() => note(args)));
const inState = (name, state, rest) => ({ initial: name, states: { [name]: state, ...rest } });
const regions = (states) => ({ type: 'parallel', states });
const machine = (config, more) =>
  x.setup({ ...more, actors: { charge, ...more?.actors } }).createMachine({ id: 'm', ...config });
const to = (value, rest) => ({
  version: 2,
  migrate: ({ context }) => ({ value, context, ...rest }),
});
const misfit = (message) => refusal('SNAPSHOT_MISFIT', message);
const waits = (target = '#m.over') => ({ invoke: { src: 'charge' }, after: { 100: target } });
const over = { over: {} };

/** Deploys 40 ms after the start. */
async function deploy(before, after, options) {
  const host = TestHost.start(before);
  await host.advance(40);
  return host.deploy(after, options);
}
const dueIn = (host) => host.tree.wakeAt - host.clock.time;
const keys = () => new Set(ran.map(({ idempotencyKey }) => idempotencyKey)).size;

describe('an invoke and a timer are the same ones', () => {
  const old = inState('a', waits(), over);
  const nested = inState('a', inState('in', waits()), over);

  test.each([
    ['in a renamed state', old, inState('b', waits(), over), 'b'],
    ['with a renamed target', old, inState('b', waits('ended'), { ended: {} }), 'b'],
    ['in a state that was there before', old, inState('a', {}, { b: waits(), ...over }), 'b'],
    ['in a new group', old, inState('g', inState('a', waits()), over), { g: 'a' }],
    ['pushed into a child', old, nested, { a: 'in' }],
    ['hoisted to a parent', nested, inState('a', { ...inState('in', {}), ...waits() }, over), 'a'],
    ['in a new region', old, inState('p', regions({ q: {}, r: waits() }), over), 'p'],
  ])('%s', async (_, before, after, value) => {
    const host = await deploy(machine(before), machine(after), to(value));
    expect(ran).toEqual([ran[0], { ...ran[0], attempt: 2 }]);
    expect(dueIn(host.crash())).toBe(60);
    await host.advance(60);
    expect([host.snapshot.value, host.tree.busy]).toEqual([
      expect.stringMatching(/over|ended/),
      false,
    ]);
  });

  test('hoisted with no new version', async () => {
    const host = await deploy(machine(old), machine({ ...inState('a', {}, over), ...waits() }));
    expect([keys(), dueIn(host)]).toEqual([1, 60]);
  });

  test('pushed into a child of a state that gets another timer with the same target', async () => {
    const after = inState('a', { ...inState('in', waits()), after: { 70: 'over' } }, over);
    const host = await deploy(machine(old), machine(after), to({ a: 'in' }));
    await host.advance(59);
    expect([host.saved.match(/"due"/g).length, dueIn(host)]).toEqual([2, 1]);
    expect(host.saved).toMatch(/"timers":\[{[^}]*xstate\.after\.100/);
  });

  test.each([
    ['a named delay', 'trial', 'trial', { trial: () => 100 }, 60],
    ['a delay that is renamed too', 'trial', 'period', { period: () => 100 }, 60],
    ['a delay that is given a name', 100, 'period', { period: 100 }, 60],
    ['but not another named delay', 'trial', 'grace', { trial: 100, grace: 500 }, 500],
    ['nor another number', 100, 500, {}, 500],
  ])('%s', async (_, before, after, delays, due) => {
    const version = (name, delay, named) =>
      machine(inState(name, { after: { [delay]: 'over' } }, over), { delays: named });
    const first = version('a', before, { trial: 100 });
    expect(dueIn(await deploy(first, version('b', after, delays), to('b')))).toBe(due);
  });

  test('each region keeps its own, whatever their order', async () => {
    const answer = x.fromPromise(({ self, input }) =>
      deliveryOf(self).attempt > 1 && input === 'card' ? Promise.resolve() : new Promise(() => {}),
    );
    const region = (name, input) =>
      inState(name, { invoke: { src: answer, input, onDone: 'over' } }, over);
    const before = regions({ card: region('a', 'card'), bank: region('a', 'bank') });
    const after = regions({ bank: region('b', 'bank'), card: region('b', 'card') });
    const host = await (await deploy(machine(before), machine(after), to({}))).settle();
    expect(host.snapshot.value).toEqual({ card: 'over', bank: 'b' });
  });

  test('what has finished or fired does not happen again', async () => {
    const quick = x.fromPromise(async (args) => note(args));
    const version = (name) => machine(inState(name, { invoke: { src: quick }, after: { 10: {} } }));
    const host = await deploy(version('a'), version('b'), to('b'));
    expect([ran.length, host.tree.wakeAt]).toEqual([1, undefined]);
  });

  test('a result that waits in the inbox reaches the renamed state', async () => {
    const invoke = { src: x.fromPromise(async () => ran.push('ran')), onDone: 'over' };
    const host = TestHost.start(machine(inState('a', { invoke }, over)));
    await new Promise(setImmediate);
    const [result] = host.inbox;
    host.deploy(machine(inState('b', { invoke }, over)), to('b')).apply(host.codec.decode(result));
    expect(host.snapshot.value).toBe('over');
  });
});

describe('an open call', () => {
  const calling = (method) => {
    const call = markCall(charge, {
      open(_input, { now }, callId) {
        ran.push({ method, callId });
        return { request: { recipient: 'server', bytes: new Uint8Array() }, expiresAt: now + 1000 };
      },
      read: () => ({ output: method }),
    });
    return { invoke: { src: labelTraffic(call, { kind: 'calls', to: method }), onDone: 'over' } };
  };
  const before = machine(inState('a', calling('Pay'), over));

  test('is not made again in a renamed state, and takes its response', async () => {
    const host = await deploy(before, machine(inState('b', calling('Pay'), over)), to('b'));
    host.apply({ kind: 'response', callId: ran[0].callId, sender: 'server' });
    expect([ran.length, host.snapshot.value]).toEqual([1, 'over']);
  });

  test('is not taken for a call of another method', async () => {
    const after = machine(inState('a', calling('Pay'), { b: calling('Refund'), ...over }));
    const host = TestHost.start(before);
    expect(thrownBy(() => host.deploy(after, to('b')))).toMatchObject(misfit(/would drop/));
    // The step that was refused had opened a call, which was never committed.
    ran.splice(1);
    host.deploy(after, to('b', { reenter: true }));
    expect(ran.map(({ method }) => method)).toEqual(['Pay', 'Refund']);
  });
});

describe('a child machine', () => {
  const kid = (name) =>
    machine({
      ...inState(name, waits(), over),
      context: { n: 0 },
      on: { add: { actions: x.assign({ n: 1 }) } },
    });
  const parent = (name, child) =>
    machine({
      ...inState(name, { invoke: { src: kid(child), systemId: 'kid' } }),
      context: ({ self }) => ({ self }),
      on: { add: { actions: x.sendTo(({ system }) => system.get('kid'), { type: 'add' }) } },
    });

  test.each([
    ['keeps its state, invokes and timers when both are renamed', {}, {}, [1, 1, 60]],
    ['starts its own afresh with `reenter`', {}, { reenter: true }, [1, 2, 100]],
    ['starts afresh with its parent’s `reenter`', { reenter: true }, {}, [0, 2, 100]],
  ])('%s', async (_, forParent, forChild, expected) => {
    const host = TestHost.start(parent('a', 'x'));
    host.send('add');
    await host.advance(40);
    const migrate = ({ context, children }) => {
      const [[id, child]] = Object.entries(children);
      const moved = { ...child, value: 'y', ...forChild };
      return { value: 'b', context, children: { [id]: moved }, ...forParent };
    };
    host.deploy(parent('b', 'y'), { version: 2, migrate });
    const { n } = host.snapshot.context.self.system.get('kid').getSnapshot().context;
    expect([n, keys(), dueIn(host)]).toEqual(expected);
  });
});

describe('reenter', () => {
  const version = (name) =>
    machine({ ...inState(name, { id: 'fixed', ...waits() }, over), invoke: { src: 'charge' } });

  test('starts afresh only in the states that the actor is moved to', async () => {
    const host = await deploy(version('a'), version('b'), to('b', { reenter: true }));
    expect([ran.map(({ attempt }) => attempt), dueIn(host)]).toEqual([[1, 1, 2, 1], 100]);
  });

  test('leaves an actor alone that is not moved', async () => {
    const host = await deploy(version('a'), version('a'), to('a', { reenter: true }));
    expect([keys(), dueIn(host)]).toEqual([2, 60]);
  });

  test('is true or false', async () => {
    await expect(
      deploy(version('a'), version('b'), to('b', { reenter: ['b'] })),
    ).rejects.toMatchObject(misfit(/`reenter` must be true or false/));
  });
});

describe('a match that is in doubt holds the actor', () => {
  const timer = { after: { 100: {} } };
  const invoke = { invoke: { src: 'charge' } };
  const edited = (id) => ({
    invoke: { id, src: x.fromPromise((it) => new Promise(() => note(it))) },
  });

  test.each([
    [
      regions({ a: timer, b: timer }),
      regions({ c: timer, d: timer }),
      /had the after "100" in "a" and the after "100" in "b", and now has .*"c".*"d".*`reenter: true`/,
    ],
    [
      inState('a', invoke),
      regions({ c: invoke, d: invoke }),
      /drop the invoke "0.m.a" \(src "charge"\) in "a", and start .*"0.m.c".*"0.m.d".*the `id` that it had/,
    ],
    [inState('a', { invoke: { src: charge } }), inState('b', edited()), /"0.m.a".*"0.m.b"/],
  ])('until `reenter` settles it (%#)', (before, after, message) => {
    const host = TestHost.start(machine(before));
    expect(thrownBy(() => host.deploy(machine(after), to({})))).toMatchObject(misfit(message));
    expect(host.deploy(machine(after), to({}, { reenter: true })).savedVersion).toBe(2);
  });

  test('until the invoke has its old id', () => {
    const host = TestHost.start(machine(inState('a', { invoke: { src: charge } })));
    host.deploy(machine(inState('b', edited('0.m.a'))), to('b'));
    expect(ran).toEqual([ran[0], { ...ran[0], attempt: 2 }]);
  });
});

describe('a renamed state', () => {
  const say = (word) => () => ran.push(word);
  /** Its first actions have yet to run. */
  const pending = (config) => new TestHost(machine(config)).tree.save();
  const resume = (saved, config, options) =>
    new TestHost(machine(config), { saved, ...options }).crash();

  test('runs its own pending action, though another state has one with the same source', () => {
    const version = (name) => ({
      initial: name,
      states: { other: { entry: say('other') }, [name]: { entry: say('own') } },
    });
    resume(pending(version('a')), version('b'), to('b'));
    expect(ran).toEqual(['own']);
  });

  test('is held if it has been left, and its pending action has a twin', () => {
    const version = (name) =>
      inState(
        name,
        { entry: say('own'), always: 'over' },
        { ...over, other: { entry: say('other') } },
      );
    const saved = pending(version('a'));
    expect(thrownBy(() => resume(saved, version('b'), to('over')))).toMatchObject(
      misfit(/action in "a\/entry", which may now be the one in "b\/entry" or in "other\/entry"/),
    );
    resume(saved, version('b'), to('over', { reenter: true }));
    expect(ran).toEqual([]);
  });

  test('runs the pending action of an inline child that has finished', () => {
    const src = machine(inState('end', { type: 'final', entry: say('child') }));
    const version = (name) => inState(name, { invoke: { src, onDone: 'over' } }, over);
    resume(pending(version('a')), version('b'), to('over'));
    expect(ran).toEqual(['child']);
  });

  test.each([
    [false, ['entry']],
    [true, ['entry', 'entry']],
  ])('that is final is entered again only with `reenter` (%s)', async (reenter, expected) => {
    const version = (name) =>
      machine(regions({ p: inState(name, { type: 'final', entry: say('entry') }), q: {} }));
    await deploy(version('a'), version('b'), to({ p: 'b' }, { reenter }));
    expect(ran).toEqual(expected);
  });

  test('keeps what its history state remembers', () => {
    const version = (name) => {
      const states = { second: {}, past: { type: 'history' } };
      const form = {
        ...inState('first', { on: { next: 'second' } }, states),
        on: { leave: 'over' },
      };
      return machine(inState(name, form, { over: { on: { back: `${name}.past` } } }));
    };
    const host = TestHost.start(version('a'));
    for (const event of ['next', 'leave']) host.send(event);
    host.deploy(version('b'), to('over')).send('back');
    expect(host.snapshot.value).toEqual({ b: 'second' });
  });
});
