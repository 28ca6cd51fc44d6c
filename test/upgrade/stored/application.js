import { assign, fromCallback, fromPromise, raise, sendTo, setup } from 'xstate';
import {
  deliveryOf,
  durable,
  fromRpc,
  handle,
  reply,
  route,
  sendToActor,
  sendToServer,
} from 'xstate-serverconn';
import { CounterService } from '../../gen/counter/v1/counter_pb.js';
import { HelloService } from '../../gen/hellotest/v1/hello_pb.js';
import { skippingClock } from '../../support/skipping-clock.js';

// A user's application, which is the same before and after the upgrade. The committed dump holds
// its actors, so a change to a machine here must be one that stored actors can take.

export const { add, addAndGet, echo, peek } = CounterService.method;
export const { sayHello } = HelloService.method;

export const hourMs = 3_600_000;

/** The date by the application's clock, so that nothing stored expires as real time passes. */
export const storedAt = Date.UTC(2025, 0, 1);

export function clockAt(time) {
  const clock = skippingClock();
  clock.skip(time - Date.now());
  return clock;
}

class Money {
  constructor(cents) {
    this.cents = cents;
  }
}

const codecs = {
  money: {
    test: (value) => value instanceof Money,
    encode: ({ cents }) => cents,
    decode: (cents) => new Money(cents),
  },
};

export const richValues = {
  json: [null, true, -1.5, 'it\'s "quoted" \\ \0 é 🦉', { nested: [] }],
  missing: undefined,
  notANumber: NaN,
  big: 2n ** 70n,
  date: new Date(86_400_000),
  bytes: Uint8Array.of(0, 127, 255),
  map: new Map([[1n, new Set(['a', 'b'])]]),
  error: new RangeError('out of range'),
  message: { $typeName: 'counter.v1.Total', count: 7 },
  money: new Money(250n),
};

/** An actor that writes down what happens to it, so that its `entries` show any loss or repeat. */
function journalMachine(outside) {
  const write = (entryOf) =>
    assign({
      entries: ({ context, event }) => {
        outside.check(context.key, entryOf(event));
        return [...context.entries, entryOf(event)];
      },
    });
  const note = write((event) => event.entry);
  const call = (self, key, data) =>
    outside.call({ key, idempotencyKey: deliveryOf(self).idempotencyKey, data });
  const finish = (entryOf) => ({ target: 'idle', actions: write(entryOf) });
  const publish = ({ self, context, event }, params) =>
    call(self, context.key, { entries: context.entries, event, params });
  const input = ({ context }) => context;

  const child = setup({}).createMachine({
    context: { count: 0 },
    on: { poke: { actions: assign({ count: ({ context }) => context.count + 1 }) } },
    initial: 'counting',
    states: { counting: { after: { [hourMs]: 'done' } }, done: { type: 'final' } },
    output: ({ context }) => `poked ${context.count} times`,
  });

  return setup({
    actors: {
      child,
      total: fromRpc(addAndGet, { timeoutMs: 24 * hourMs }),
      fetch: fromPromise(async ({ self, input }) => call(self, input.key, input.entries)),
      listen: fromCallback(({ self, input, sendBack }) => {
        void call(self, input.key, input.entries).then(() => sendBack({ type: 'heard' }));
      }),
    },
    actions: { publish },
  }).createMachine({
    context: ({ input }) => ({ key: input.key, entries: input.entries ?? [] }),
    output: ({ context }) => context.entries,
    on: {
      note: { actions: note },
      publish: {
        actions: [note, { type: 'publish', params: ({ event }) => ({ topic: event.entry }) }],
      },
      publishInline: { actions: [note, (args) => publish(args, null)] },
      remind: { actions: raise({ type: 'note', entry: 'reminded' }, { delay: hourMs }) },
      introduce: {
        actions: sendToActor(
          'journal',
          'paused unborn',
          { type: 'note', entry: 2 },
          { input: { entries: [1] } },
        ),
      },
      mail: { actions: sendToServer(add, ({ event }) => event.message, { to: 'client' }) },
      spawn: { actions: assign({ spawned: ({ spawn }) => spawn('child', { id: 'spawned' }) }) },
      poke: { actions: sendTo(({ context }) => context.spawned ?? 'invoked', { type: 'poke' }) },
      'xstate.done.actor.spawned': { actions: write((event) => event.output) },
      asked: { actions: assign({ request: ({ event }) => event.request }) },
      answer: {
        actions: reply(
          ({ context }) => context.request,
          ({ event }) => ({ count: event.count }),
        ),
      },
    },
    initial: 'idle',
    states: {
      idle: {
        on: {
          fetch: 'fetching',
          listen: 'listening',
          sleep: 'sleeping',
          nap: 'napping',
          delegate: 'delegating',
          ask: 'asking',
          close: 'closed',
        },
      },
      fetching: { invoke: { src: 'fetch', input, onDone: finish(() => 'fetched') } },
      listening: { invoke: { src: 'listen', input }, on: { heard: finish(() => 'heard') } },
      sleeping: { tags: 'asleep', after: { [hourMs]: finish(() => 'woke') } },
      napping: { after: { 1: finish(() => 'woke') } },
      delegating: {
        invoke: { id: 'invoked', src: 'child', onDone: finish((event) => event.output) },
      },
      asking: {
        invoke: {
          src: 'total',
          input: ({ context }) => ({ key: context.key }),
          onDone: finish((event) => event.output.count),
        },
      },
      closed: { type: 'final' },
    },
  });
}

/**
 * The options of the application's two runtimes. `outside` decides what is broken: steps and routes
 * pass through `check(key, entry)`, which may throw, and effects and handlers await `call(details)`.
 */
export function application(outside, edge) {
  const machine = journalMachine(outside);
  const retry = { attempts: 2, retryBaseMs: 1, retryMaxMs: 2 };
  const actors = {
    journal: durable(machine, { retry }),
    audited: durable(machine, { history: true }),
    brief: durable(machine, { retainDoneMs: 1 }),
  };
  const addRoute = route(add, {
    actor: 'journal',
    key: ({ key, n }) => (outside.check('route', n), key),
    event: ({ n }) => ({ type: 'note', entry: n }),
  });
  const connection = { edge, retryBaseMs: 10, retryMaxMs: 200 };
  return {
    server: {
      actors,
      codecs,
      connection: { ...connection, mailbox: 'server' },
      routes: [
        addRoute,
        route(addAndGet, {
          actor: 'journal',
          key: ({ key }) => key,
          event: (_, { request }) => ({ type: 'asked', request }),
        }),
        handle(sayHello, async ({ name }, { idempotencyKey }) => {
          await outside.call({ key: 'handler', idempotencyKey, data: name });
          return {};
        }),
        handle(echo, async (blob, { idempotencyKey }) => {
          await outside.call({ key: 'echo', idempotencyKey, data: [...blob.data] });
          return blob;
        }),
      ],
    },
    client: {
      actors: { journal: actors.journal },
      connection: { ...connection, mailbox: 'client', remote: 'server' },
      routes: [addRoute],
    },
  };
}
