import * as x from 'xstate';
import { deliveryOf } from '../effects/delivery.js';
import { refusal, TestHost, thrownBy } from './host.fixture.js';

const keys = [];
beforeEach(() => keys.splice(0));

const note = ({ self }) => void keys.push(deliveryOf(self).idempotencyKey);
const charge = x.fromPromise((args) => new Promise(() => note(args)));
const edited = x.fromPromise((it) => new Promise(() => note(it)));
const audit = x.fromPromise(() => new Promise(() => {}));
const listen = x.fromCallback(() => {});

/** Starts in the first of its states. */
const machine = (states, actors = { charge, audit, listen }) =>
  x.setup({ actors }).createMachine({ id: 'm', initial: Object.keys(states)[0], states });
const paying = (invoke, actors) => machine({ paying: { invoke } }, actors);
const charging = { invoke: { src: 'charge' } };
const named = machine({ paying: charging });
const inline = paying({ src: charge });
const migrating = (change) => ({ version: 2, migrate: (stored) => ({ ...stored, ...change }) });
const held = (message) => refusal('SNAPSHOT_MISFIT', message);

describe('an invoke keeps its key', () => {
  test.each([
    ['moved into setup()', paying({ id: 'c', src: charge }), paying({ id: 'c', src: 'charge' })],
    ['moved into setup(), with no id', inline, named],
    ['made inline', paying({ id: 'c', src: 'charge' }), paying({ id: 'c', src: charge }, {})],
    ['made inline, with no id, while its name is provided', named, inline],
    ['edited in place', inline, paying({ src: edited })],
    [
      'edited beside a new callback',
      inline,
      paying([{ src: x.fromCallback(() => {}) }, { src: edited }]),
    ],
    [
      'edited behind a new one, under the id that it had',
      inline,
      paying([
        { id: 'audit', src: audit },
        { id: '0.m.paying', src: edited },
      ]),
    ],
    [
      'moved by `migrate` past a forwarding `always`',
      named,
      machine({ paying: { always: 'charging' }, charging }),
      migrating({ value: 'charging' }),
    ],
  ])('%s', (...[, before, after, options]) => {
    TestHost.start(before).deploy(after, options);
    expect(keys).toEqual([keys[0], keys[0]]);
  });
});

describe('dropping one invoke and starting another holds the actor until `reenter`', () => {
  test.each([
    [
      'a renamed `src`',
      paying({ id: 'c', src: 'charge' }),
      paying({ id: 'c', src: 'chargeCard' }, { chargeCard: charge }),
      /drop the invoke "c" \(src "charge"\) in "paying", and start .*"chargeCard".*`reenter: true` for the root/,
    ],
    [
      'a forwarding `always`',
      named,
      machine({ paying: { always: 'charging' }, charging }),
      /drop .* in "paying", and start .* in "charging"/,
    ],
    [
      'an `always` out of a state that still has the invoke',
      named,
      machine({ paying: { ...charging, always: 'charging' }, charging }),
      /drop .* in "paying", and start .* in "charging"/,
    ],
    [
      'a state that is split',
      named,
      machine({
        paying: { initial: 'check', states: { check: { always: 'charging' }, charging } },
      }),
      /start .* in "paying.charging"/,
    ],
    [
      'inline logic that is edited and moved, while its old state remains',
      inline,
      machine({ paying: {}, charging: { invoke: { src: edited } } }),
      /\(inline\) in "paying", and start .*\(inline\) in "charging"/,
      { value: 'charging' },
    ],
    [
      'an inline invoke put before an edited one',
      inline,
      paying([{ src: audit }, { src: edited }]),
      /start the invoke "0.m.paying" .* and the invoke "1.m.paying"/,
    ],
    [
      'an invoke that is extracted to a child machine',
      named,
      paying({ id: 'p', src: 'payment' }, { payment: machine({ charging }) }),
      /"payment".* in "charging" of its child "p"/,
    ],
    [
      'a child machine that is merged into its parent',
      paying({ src: 'payment' }, { payment: machine({ charging }) }),
      named,
      /drop .*"payment".*, and start .*"charge"/,
    ],
  ])('%s', (...[, before, after, message, change]) => {
    const host = TestHost.start(before);
    const { saved } = host;
    expect(thrownBy(() => host.deploy(after, change && migrating(change)))).toMatchObject(
      held(message),
    );
    expect(thrownBy(() => host.deploy(after, migrating(change)))).toMatchObject(held(message));
    expect([host.saved, keys.length]).toEqual([saved, 1]);
    host.deploy(after, migrating({ ...change, reenter: true }));
    expect(new Set(keys).size).toBe(2);
  });

  test('an invoke that has finished, in a state that is still active', async () => {
    const quick = x.fromPromise(async (args) => note(args));
    const host = await TestHost.start(paying({ src: 'old' }, { old: quick })).settle();
    expect(thrownBy(() => host.deploy(named))).toMatchObject(held(/drop .*"old"/));
  });

  test('a guarded `always`, which the visit takes', () => {
    const always = { guard: () => true, target: 'charging' };
    const host = TestHost.start(named).deploy(
      machine({ paying: { ...charging, always }, charging }),
    );
    expect(thrownBy(() => host.apply({ kind: 'visit' }))).toMatchObject(held(/"charging"/));
  });

  test('in a child machine, which needs its own `reenter`', () => {
    const parent = (child) => paying({ id: 'p', src: 'child' }, { child });
    const host = TestHost.start(parent(named));
    const after = parent(paying({ src: 'other' }, { other: charge }));
    expect(thrownBy(() => host.deploy(after, migrating({ reenter: true })))).toMatchObject(
      held(/`reenter: true` for the child "p"/),
    );
    host.deploy(
      after,
      migrating({ children: { p: { value: 'paying', context: {}, reenter: true } } }),
    );
    expect(new Set(keys).size).toBe(2);
  });
});

describe('the actor is not held for', () => {
  test.each([
    ['a drop alone', named, machine({ paying: {} })],
    ['a start alone', named, paying([{ src: 'charge' }, { src: 'audit' }])],
    ['a callback that is dropped', paying({ src: 'listen' }), named],
    ['a callback that is started', named, paying({ src: 'listen' })],
  ])('%s', (_, before, after) => {
    expect(TestHost.start(before).deploy(after, migrating()).savedVersion).toBe(2);
  });

  test('an event that replaces an invoke after the deploy', () => {
    const after = machine({ paying: { ...charging, on: { next: 'charging' } }, charging });
    expect(TestHost.start(named).deploy(after, migrating()).send('next')).toBe(true);
  });
});
