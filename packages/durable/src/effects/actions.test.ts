import { deferred } from '#base';
import { jest } from '@jest/globals';
import * as x from 'xstate';
import { isAcknowledgement } from '../machine/effect.js';
import { microtasks, refusal, TestHost } from '../machine/host.fixture.js';
import { deliveryOf } from './delivery.js';

const count = x.assign({ n: ({ context }) => context.n + 1 });
const machineWith = (act, actions = [count, 'act']) =>
  x.setup({ actions: { act } }).createMachine({
    context: { n: 0, list: [] },
    on: { go: { actions }, add: { actions: count } },
  });
const go = { kind: 'event', event: { type: 'go' } };

test('actions run after the commit, each with what it would have seen', () => {
  const seen = [];
  const host = TestHost.start(machineWith(({ context }) => seen.push(context.n)));
  host.step(go);
  host.step(go);
  expect([seen, host.tree.pendingActions]).toEqual([[], 2]);
  host.commit().commit();
  expect(seen).toEqual([1, 2]);
});

test.each([
  ['a field', ({ context }) => void (context.n = 7)],
  ['a list in it', ({ context }) => context.list.push('more')],
  ['it after an await', async (args) => (await Promise.resolve(), delete args.context.list)],
  ['something unstorable', ({ context }) => context.list.push(() => {})],
])('an action that writes to %s of its context fails, and is not repeated', async (_, write) => {
  const act = jest.fn(write);
  const host = TestHost.start(machineWith(act));
  host.send('go');
  await host.advance(10_000);
  expect(host.failures).toMatchObject([{ error: refusal('NOT_DURABLE', /"act".*`assign`/) }]);
  expect([act.mock.calls.length, host.snapshot.context]).toEqual([1, { n: 1, list: [] }]);
});

test.each([
  ['its params', { type: 'act', params: ({ context }) => ({ list: context.list }) }, true],
  ['params of its own', { type: 'act', params: () => ({ list: [] }) }, false],
  ['a closure', x.enqueueActions(({ context, enqueue }) => enqueue(() => context.n++)), true],
])('a write through %s is told from one that a live actor would not keep', (_, action, fails) => {
  const host = TestHost.start(machineWith((_args, { list }) => list.push(1), [action]));
  host.send('go');
  expect(host.failures.map(({ error }) => error.code)).toEqual(fails ? ['NOT_DURABLE'] : []);
});

test('a context whose text differs each time it is stored does not count as changed', async () => {
  class Secret {
    constructor(text) {
      this.text = text;
    }
  }
  const codecs = {
    Secret: {
      test: (value) => value instanceof Secret,
      encode: ({ text }) => [Math.random(), text],
      decode: ([, text]) => new Secret(text),
    },
  };
  const seen = [];
  const entry = ({ context }) => seen.push((context.secret.cached ??= context.secret.text));
  const machine = x.createMachine({ context: () => ({ secret: new Secret('a') }), entry });
  const host = TestHost.start(machine, { codecs });
  await host.advance(10_000);
  expect([seen, host.failures]).toEqual([['a'], []]);
});

test('acknowledgements are lazy, and the latest covers those before it', async () => {
  const host = TestHost.start(machineWith(() => {}));
  for (let round = 0; round < 2; round++) {
    host.send('go');
    host.send('go');
    expect([host.inbox.length, host.runner.idle]).toEqual([round, false]);
    host.clock.fireNext();
  }
  const latest = host.codec.decode(host.inbox.at(-1));
  expect(isAcknowledgement(latest)).toBe(true);
  host.apply(latest);
  expect([host.tree.busy, host.runner.idle]).toEqual([false, true]);
});

test('an action that returns a promise holds back the next, and drained waits for both', async () => {
  const gate = deferred();
  const act = jest.fn(() => gate.promise);
  const host = TestHost.start(machineWith(act));
  host.send('go');
  host.send('go');
  const drained = jest.fn();
  void host.runner.drained().then(drained);
  await microtasks();
  expect([act.mock.calls.length, drained.mock.calls.length]).toEqual([1, 0]);
  gate.resolve();
  await host.settle();
  expect([act.mock.calls.length, drained.mock.calls.length, host.tree.busy]).toEqual([2, 1, false]);
});

test('a failing action is retried under one key, then holds up the rest, and is not lost', async () => {
  const tries = [];
  const error = new Error('down');
  const host = TestHost.start(
    machineWith(async ({ self, context }) => {
      tries.push({ n: context.n, ...deliveryOf(self) });
      if (context.n === 2 && tries.length <= 4) throw error;
    }),
  );
  for (let n = 0; n < 3; n++) host.send('go');
  await host.advance(10_000);
  expect(tries.map(({ n, attempt }) => `${n}.${attempt}`)).toEqual(['1.1', '2.1', '2.2', '2.3']);
  expect([host.failures, host.tree.pendingActions]).toMatchObject([[{ error }], 2]);
  await host.crash().advance(20);
  expect(tries.slice(4).map(({ n }) => n)).toEqual([2, 3]);
  expect(new Set(tries.map(({ idempotencyKey }) => idempotencyKey)).size).toBe(3);
});

test('recover does not repeat what this runner has run, and a crash does', async () => {
  const act = jest.fn();
  const host = TestHost.start(machineWith(act));
  host.send('go');
  host.reload().apply({ kind: 'recover' });
  expect(act).toHaveBeenCalledTimes(1);
  await host.crash().advance(20);
  host.crash();
  expect(act).toHaveBeenCalledTimes(2);
});

test('a crash repeats an inline action, but not one made inside enqueueActions', () => {
  const ran = [];
  const made = x.enqueueActions(({ enqueue }) => enqueue(() => ran.push('made')));
  const host = TestHost.start(machineWith(() => {}, [made, () => ran.push('inline')]));
  host.send('go');
  host.crash();
  expect(ran).toEqual(['made', 'inline', 'inline']);
});

test('log waits for the commit', () => {
  const log = jest.spyOn(console, 'log').mockImplementation(() => {});
  const host = new TestHost(x.createMachine({ entry: x.log('hello') }));
  expect(log).not.toHaveBeenCalled();
  host.commit();
  expect(log.mock.calls).toEqual([['hello']]);
  log.mockRestore();
});

test('a send from outside a step goes through the inbox, even once the runner is let go', async () => {
  const refs = [];
  const leak = x.assign(({ self }) => (refs.push(self), {}));
  const host = TestHost.start(machineWith(({ self }) => refs.push(self), [leak, 'act']));
  host.send('go');
  await host.advance(20);
  host.runner.stop();
  for (const ref of refs) ref.send({ type: 'add' });
  expect(host.commit().snapshot.context.n).toBe(0);
  expect((await host.reload().settle()).snapshot.context.n).toBe(2);
  for (const ref of refs) {
    expect(() => ref.send({ type: 'xstate.stop' })).toThrow(/reserved/);
    expect(() => ref.subscribe(() => {})).toThrow(/listener/);
  }
});

describe('actions that fall behind', () => {
  const behind = (context, change, act = () => new Promise(() => {})) =>
    x.setup({ actions: { act } }).createMachine({
      context,
      on: { go: { actions: [x.assign(({ context: now }) => change(now)), 'act'] } },
    });
  const doc = 'lorem ipsum '.repeat(1000);
  const counting = ({ n }) => ({ n: n + 1, last: n });

  test('store what their contexts share once, and each still sees its own after a crash', () => {
    const host = TestHost.start(behind({ n: 0, doc, last: 0 }, counting));
    for (let n = 0; n < 300; n++) host.send('go');
    expect([host.tree.behindOnActions, host.saved.length < 7 * doc.length]).toEqual([false, true]);
    const seen = [];
    host.deploy(behind({}, counting, ({ context }) => seen.push(context)));
    expect(seen).toEqual(Array.from({ length: 300 }, (_, n) => ({ n: n + 1, doc, last: n })));
  });

  test.each([
    ['their number', { n: 0 }, counting, 1000],
    ['what they store', { n: 0 }, ({ n }) => ({ n: n + 1, doc: `${n % 10}`.repeat(100_000) }), 4],
    ['what they hold in memory', { n: 0, doc: 'x'.repeat(4 * 2 ** 20) }, counting, 9],
  ])('hold up their actor by %s', (_, context, change, most) => {
    const host = TestHost.start(behind(context, change));
    while (!host.tree.behindOnActions) host.step(go);
    expect([host.tree.pendingActions, host.commit().reload().tree.behindOnActions]).toEqual([
      most,
      true,
    ]);
  });
});

test('an action or an invoke that begins after a restore from a backup gets a key of its own', async () => {
  const keys = [];
  const note = ({ self }) => keys.push(deliveryOf(self).idempotencyKey);
  const machine = x.createMachine({
    on: { go: { target: '.busy', actions: note } },
    initial: 'busy',
    states: { busy: { invoke: { src: x.fromCallback((args) => void note(args)) } } },
  });
  const { saved } = TestHost.start(machine);
  for (const _ of ['before', 'after']) new TestHost(machine, { saved }).send('go');
  expect(new Set(keys).size).toBe(5);
});

test('effects keep their order when the host puts them off', async () => {
  const seen = [];
  const listen = x.fromCallback(({ receive }) => {
    seen.push('start');
    receive(({ type }) => seen.push(type));
    return () => seen.push('stop');
  });
  const host = new TestHost(
    x.createMachine({
      initial: 'open',
      entry: [() => seen.push('a'), () => seen.push('b')],
      states: {
        open: {
          invoke: { id: 'it', src: listen },
          on: { go: { actions: x.forwardTo('it') }, end: 'shut' },
        },
        shut: {},
      },
    }),
  );
  host.port.enter = (_, run) => microtasks().then(run);
  for (const type of ['go', 'end']) host.step({ kind: 'event', event: { type } });
  await host.commit().runner.begun;
  expect(seen).toEqual(['start', 'a', 'b', 'go', 'stop']);
});
