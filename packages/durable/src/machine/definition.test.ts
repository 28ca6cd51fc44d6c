import * as x from 'xstate';
import { Codec } from '../codec/codec.js';
import { Definition } from './definition.js';
import { refusal, TestHost, thrownBy } from './host.fixture.js';

const define = (machine) => new Definition(machine, { name: 'order', codec: new Codec() });
const inState = (state) => x.createMachine({ initial: 'paying', states: { paying: state } });
const idle = x.createMachine({});

describe('refused at start', () => {
  test.each([
    ['action', { exit: 'gone' }],
    ['action', { on: { go: { actions: { type: 'gone' } } } }],
    ['guard', { always: { guard: x.not(x.and([() => true, 'gone'])) } }],
    ['delay', { after: { gone: {} } }],
    ['delay', { entry: x.sendParent({ type: 'go' }, { delay: 'gone' }) }],
    ['actor', { invoke: { src: 'gone' } }],
    ['actor', { entry: x.spawnChild('gone') }],
  ])('an %s that is not provided, in a child too (%#)', (kind, state) => {
    const named = (title) =>
      refusal('NOT_PROVIDED', new RegExp(`state "paying" of "${title}" names the ${kind} "gone"`));
    const parent = x.setup({ actors: { kid: inState(state) } }).createMachine({});
    expect(thrownBy(() => define(inState(state)))).toMatchObject(named('order'));
    expect(thrownBy(() => define(parent))).toMatchObject(named('order > kid'));
  });

  const wrapped = Object.assign({}, idle);
  test.each([
    [inState({ entry: x.spawnChild(idle) }), 'NOT_DURABLE', /"paying".*inline logic/],
    [inState({ invoke: { src: wrapped } }), 'NOT_DURABLE', /paying.*wraps a machine/],
    [inState({ invoke: { src: async () => 1 } }), 'NOT_DURABLE', /paying.*not actor logic/],
    [x.createMachine({ context: { run() {} } }), 'NOT_STORABLE', /initial context.*"run"/],
    [x.fromPromise(async () => 1), 'INVALID_OPTIONS', /must be an XState machine/],
  ])('what cannot be durable (%#)', (machine, code, message) => {
    expect(thrownBy(() => define(machine))).toMatchObject(refusal(code, message));
  });
});

describe('refused in a step, even where a parent would catch an error', () => {
  const outsider = x.createActor(idle).start();
  const enqueue = (action) => x.enqueueActions(({ enqueue }) => enqueue(action));
  const listen = x.assign(({ spawn }) => (spawn('idle').subscribe(() => {}), {}));

  test.each([
    [x.assign({ ref: ({ spawn }) => spawn(x.createMachine({})) }), 'NOT_DURABLE', /inline logic/],
    [x.sendTo(outsider, { type: 'go' }), 'NOT_DURABLE', /outside its own tree/],
    [listen, 'NOT_DURABLE', /listener/],
    [enqueue('gone'), 'NOT_PROVIDED', /action "gone"/],
    [enqueue(x.spawnChild('gone')), 'NOT_PROVIDED', /actor "gone"/],
    [x.assign({ run: () => () => {} }), 'NOT_STORABLE', /context of "test > kid": "run"/],
    [x.raise({ type: 'go', run() {} }, { delay: 1 }), 'NOT_STORABLE', /delayed event: "run"/],
    [x.raise({ type: 'go' }), 'STEP_UNSETTLED', /100000 microsteps/],
    [x.sendParent({ type: 'go' }), 'STEP_UNSETTLED', /100000 microsteps/],
  ])('case %#', (actions, code, message) => {
    const kid = x.setup({ actors: { idle } }).createMachine({ on: { go: { actions } } });
    const host = TestHost.start(
      x.createMachine({
        invoke: { id: 'kid', src: kid, onError: {} },
        on: { go: { actions: x.forwardTo('kid') } },
      }),
    );
    expect(thrownBy(() => host.send('go'))).toMatchObject(refusal(code, message));
  });

  test('a cycle that piles up actions', () => {
    const loop = x.createMachine({
      context: { text: 'x'.repeat(1_000_000) },
      initial: 'idle',
      states: {
        idle: { on: { go: 'a' } },
        a: { entry: () => {}, always: 'b' },
        b: { always: 'a' },
      },
    });
    expect(thrownBy(() => TestHost.start(loop).send('go'))).toMatchObject(
      refusal('STEP_UNSETTLED', /effects/),
    );
  });

  test('a machine that starts itself without end', () => {
    const actors = {};
    actors.again = x.createMachine({ invoke: { src: 'again' } }, { actors });
    const error = thrownBy(() => new TestHost(actors.again));
    expect(error).toMatchObject(refusal('NOT_DURABLE', /limit of 100/));
  });
});

test('logic that setup provides may be spawned by reference', () => {
  const context = ({ spawn }) => ({ ref: spawn(idle) });
  const host = TestHost.start(x.setup({ actors: { idle } }).createMachine({ context }));
  expect(host.crash().commit().snapshot.context.ref.getSnapshot().status).toBe('active');
});

test.each([['go'], [null], [{}], [{ type: 1 }], [{ type: 'xstate.stop' }], [{ type: '*' }]])(
  'the event %j is refused',
  (event) => {
    expect(thrownBy(() => define(idle).saveEvent(event)).code).toBe('INVALID_ARGUMENT');
  },
);

test('the structure can be drawn, and its fingerprint changes with a child', () => {
  const order = (kid) =>
    x.setup({ actors: { kid }, guards: { paid: () => true } }).createMachine({
      initial: 'open',
      states: {
        open: {
          invoke: { id: 'helper', src: 'kid' },
          on: { ship: { guard: x.not('paid'), target: 'closed', actions: x.assign({}) } },
          after: { 50: 'closed' },
        },
        closed: { type: 'final' },
      },
    });
  const { structure, fingerprint } = define(order(idle));
  expect(JSON.parse(JSON.stringify(structure))).toStrictEqual(structure);
  expect(structure).toMatchObject({ initial: 'open', machines: { kid: { type: 'atomic' } } });
  expect(structure.states[0]).toMatchObject({
    path: 'open',
    delays: ['50'],
    invokes: [{ id: 'helper', src: 'kid', kind: 'machine' }],
    transitions: [
      { event: 'ship', guard: 'not(paid)', targets: ['closed'], actions: ['assign'] },
      { delay: 50, targets: ['closed'] },
    ],
  });
  expect(define(order(x.createMachine({}))).fingerprint).toBe(fingerprint);
  expect(define(order(inState({}))).fingerprint).not.toBe(fingerprint);
});
