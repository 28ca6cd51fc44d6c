import { handle } from 'xstate-serverconn';
import { createTestActor, createTestWorld } from 'xstate-serverconn/testing';
import { CounterService } from '../gen/counter/v1/counter_pb.js';
import { counted, counter } from '../support/counter.js';
import { startNetwork } from '../support/network.js';
import { contextOf } from '../support/runtimes.js';

const { add, echo } = CounterService.method;
const event = { type: 'add', n: 0 };
const listener = () => true;

const methodsOf = (thing) =>
  [...Object.keys(thing), ...Object.getOwnPropertyNames(Object.getPrototypeOf(thing))].filter(
    (name) => !(name in {}) && typeof thing[name] === 'function',
  );

test('every method refuses an option that it would not honour', async () => {
  const { edge, join } = await startNetwork();
  const runtime = await join('client', { actors: { counter } });
  const actor = runtime.actors.counter.get('a');
  await actor.apply(event);

  // Each method that is not named here takes its options first, so a new one is tried too.
  const surfaces = [
    [
      actor,
      {
        create: [{}],
        send: [event],
        apply: [event],
        cancel: ['id'],
        waitFor: [listener],
        subscribe: [listener],
        on: ['*', listener],
      },
    ],
    [runtime.actors.counter, { get: ['a'] }],
    [runtime.deadLetters, { retry: ['id'], discard: ['id'] }],
    [edge, { presence: [['a']] }],
    [
      runtime.client(CounterService),
      Object.fromEntries(Object.keys(CounterService.method).map((name) => [name, [{}]])),
    ],
    [
      { ...runtime, client: (options) => runtime.client(CounterService, options).echo({}) },
      {
        send: [add, {}],
        notify: [add, {}],
        request: [echo, {}],
        sendRequest: [echo, {}],
        awaitResponse: [echo, 'id'],
        presence: [['a']],
        on: ['error', listener],
      },
    ],
    [
      { handle, createTestActor, createTestWorld },
      { handle: [echo, listener], createTestActor: [counter] },
    ],
  ];
  const accepted = [];
  for (const [thing, leading] of surfaces) {
    for (const name of methodsOf(thing)) {
      const call = async () => thing[name](...(leading[name] ?? []), { unheardOf: true });
      const error = await call().catch((error) => error);
      if (error?.code !== 'INVALID_OPTIONS') accepted.push(name);
    }
  }
  expect(accepted).toEqual([]);

  await expect(actor.delete({ transaction: {} })).rejects.toThrow('"transaction" is not one of');
  expect(await contextOf(actor)).toEqual(counted(1));
});

test('a method without options can still be a listener', async () => {
  const { edge, join } = await startNetwork();
  const runtime = await join('client');
  await expect(runtime.disable(new Event('click'))).resolves.toBeUndefined();
  await edge.stop('SIGTERM');
  await expect(edge.presence()).rejects.toMatchObject({ code: 'NOT_STARTED' });
});
