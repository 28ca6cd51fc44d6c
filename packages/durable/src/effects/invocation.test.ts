import { jest } from '@jest/globals';
import * as x from 'xstate';
import { refusal, TestHost } from '../machine/host.fixture.js';
import { deliveryOf } from './delivery.js';

const keep = x.assign(({ context, event }) => ({ seen: [...context.seen, event] }));
const invoking = (src, invoke) =>
  x.createMachine({
    context: { seen: [] },
    initial: 'working',
    on: { again: '.working', leave: '.idle', heard: { actions: keep } },
    states: {
      working: {
        invoke: {
          id: 'work',
          src,
          input: { amount: 5n },
          onDone: { target: 'idle', actions: keep },
          onError: { target: 'idle', actions: keep },
          ...invoke,
        },
        on: { tell: { actions: x.forwardTo('work') } },
      },
      idle: {},
    },
  });
const seenBy = async (host) => (await host.settle()).snapshot.context.seen;

function promises() {
  const runs = [];
  const logic = x.fromPromise(
    ({ input, signal, self }) =>
      new Promise((resolve) => runs.push({ input, signal, resolve, ...deliveryOf(self) })),
  );
  return { runs, machine: invoking(logic) };
}

describe('a promise', () => {
  test('starts after the commit, again after a crash, and its result is applied once', async () => {
    const { runs, machine } = promises();
    const host = new TestHost(machine);
    expect(runs).toEqual([]);
    host.commit().crash().reload().apply({ kind: 'recover' });
    const { idempotencyKey } = runs[0];
    const input = { amount: 5n };
    expect(runs).toMatchObject([1, 2].map((attempt) => ({ attempt, input, idempotencyKey })));
    for (const { resolve } of runs) resolve('paid');
    await host.runner.drained();
    host.inbox.push(...host.inbox);
    expect(await seenBy(host)).toMatchObject([{ output: 'paid' }]);
    expect([host.tree.busy, host.runner.idle]).toEqual([false, true]);
  });

  test('has a new key for each entry, and for an actor that is made again', async () => {
    const { runs, machine } = promises();
    const [old, remade] = [TestHost.start(machine), TestHost.start(machine)];
    runs[0].resolve('stale');
    await old.runner.drained();
    const [report] = old.inbox.map((text) => old.codec.decode(text));
    old.send('again');
    expect([old.apply(report), remade.apply(report)]).toEqual([false, false]);
    expect(new Set(runs.map(({ idempotencyKey }) => idempotencyKey)).size).toBe(3);
  });

  test('is started and then aborted when entered and left in one commit', () => {
    const { runs, machine } = promises();
    const host = new TestHost(machine);
    host.step({ kind: 'event', event: { type: 'leave' } });
    expect(host.commit().runner.idle).toBe(true);
    expect(runs.map(({ signal }) => signal.aborted)).toEqual([true]);
  });

  test('counts no attempt while the host runs no effects', () => {
    const { runs, machine } = promises();
    const host = Object.assign(TestHost.start(machine), { runsEffects: false });
    host.send('again');
    Object.assign(host, { runsEffects: true }).crash();
    expect(runs.map(({ attempt }) => attempt)).toEqual([1, 1]);
  });

  test('that rejects with no onError makes the step throw', async () => {
    const logic = x.fromPromise(() => Promise.reject(new RangeError('no')));
    await expect(TestHost.start(invoking(logic, { onError: undefined })).settle()).rejects.toThrow(
      RangeError,
    );
  });

  test('outside a durable actor has a stable key of its own', async () => {
    const logic = x.fromPromise(async ({ self }) => [deliveryOf(self), deliveryOf(self)]);
    const [one, other] = await Promise.all(
      [1, 2].map(() => x.toPromise(x.createActor(logic).start())),
    );
    expect(one).toEqual([one[1], { idempotencyKey: expect.any(String), attempt: 1 }]);
    expect(other[0]).not.toEqual(one[0]);
  });
});

test('a sendBack that cannot be stored reaches onError', async () => {
  const logic = x.fromCallback(({ sendBack }) => sendBack({ type: 'heard', run() {} }));
  const host = TestHost.start(invoking(logic));
  expect(await seenBy(host)).toMatchObject([{ error: refusal('NOT_STORABLE', /run"/) }]);
  expect(host.runner.idle).toBe(true);
});

test.each([
  [
    'sendBack',
    x.fromCallback(({ sendBack }) => {
      for (let n = 0; n < 100; n++) sendBack({ type: 'heard' });
    }),
  ],
  [
    "a ref's send",
    x.fromPromise(async ({ self }) => {
      for (let n = 0; n < 100; n++) self._parent.send({ type: 'heard' });
    }),
  ],
  [
    "an observable's next",
    x.fromObservable(() => ({
      subscribe(observer) {
        for (let n = 0; n < 100; n++) observer.next(n);
        return { unsubscribe() {} };
      },
    })),
  ],
])('a flood of %s ends at the limit, and reaches onError', async (_, logic) => {
  const host = TestHost.start(invoking(logic), { maxUnstoredBytes: 1500 });
  expect(host.inbox).toHaveLength(4);
  expect((await seenBy(host)).at(-1)).toMatchObject({
    error: refusal('TOO_MANY_UNSTORED_SENDS', /"work".*maxUnstoredBytes \(1500\)/),
  });
  expect(host.runner.idle).toBe(true);
});

describe('a callback', () => {
  test('gets an event that a crash kept from it, and what it sends back is a copy', async () => {
    const echo = x.fromCallback(({ receive, sendBack }) =>
      receive(({ list }) => {
        sendBack({ type: 'heard', list });
        list.push('later');
      }),
    );
    const host = Object.assign(TestHost.start(invoking(echo)), { runsEffects: false });
    host.send({ type: 'tell', list: [1] });
    await Object.assign(host, { runsEffects: true }).crash().advance(20);
    expect(await seenBy(host.crash())).toEqual([{ type: 'heard', list: [1] }]);
  });

  test('does not hold up drained, and is disposed of by stop, even if that throws', async () => {
    const dispose = jest.fn(() => JSON.parse(''));
    const host = TestHost.start(invoking(x.fromCallback(() => dispose)));
    await host.runner.drained();
    host.runner.stop();
    expect([dispose.mock.calls.length, host.inbox, host.runner.idle]).toEqual([1, [], true]);
  });

  test("can watch a sibling's commits and emits, and sees nothing uncommitted", () => {
    const heard = [];
    let sibling;
    const lamp = x.createMachine({
      initial: 'off',
      states: { off: { on: { flip: 'on' } }, on: { entry: x.emit({ type: 'lit' }) } },
    });
    const watcher = x.fromCallback(({ system }) => {
      sibling = system.get('lamp');
      sibling.subscribe(({ value }) => heard.push(value));
      sibling.on('lit', ({ type }) => heard.push(type));
    });
    const host = TestHost.start(
      x.createMachine({
        invoke: [{ id: 'lamp', src: lamp, systemId: 'lamp' }, { src: watcher }],
        on: { flip: { actions: x.forwardTo('lamp') } },
      }),
    );
    host.reload().step({ kind: 'event', event: { type: 'flip' } });
    expect([sibling.getSnapshot().value, heard]).toEqual(['off', []]);
    host.commit();
    expect([sibling.getSnapshot().value, heard, host.emitted]).toEqual(['on', ['lit', 'on'], []]);
  });
});

test('an observable subscribes again after a crash, and repeats no onSnapshot', async () => {
  let next = 0;
  const logic = x.fromObservable(() => ({
    subscribe: (observer) => (observer.next(++next), { unsubscribe() {} }),
  }));
  const host = await TestHost.start(invoking(logic, { onSnapshot: { actions: keep } })).settle();
  const seen = await seenBy(host.crash());
  expect(seen.map(({ snapshot }) => snapshot.context)).toEqual([undefined, 1, 2]);
});

test('custom logic with a start runs after the commit, and resumes from its last snapshot', async () => {
  const starts = [];
  const logic = {
    getInitialSnapshot: () => ({ status: 'active', told: 0 }),
    start: ({ told }) => void starts.push(told),
    transition: (snapshot, { type }) => ({ ...snapshot, told: snapshot.told + +(type === 'tell') }),
    getPersistedSnapshot: (snapshot) => snapshot,
  };
  const host = TestHost.start(invoking(logic));
  host.send('tell');
  await host.advance(20);
  host.crash();
  expect(starts).toEqual([0, 1]);
});
