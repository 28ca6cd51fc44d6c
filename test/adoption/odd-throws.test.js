import { messageOf } from '#base';
import { assign, fromCallback, fromPromise, setup } from 'xstate';
import { durable, handle, route } from 'xstate-serverconn';
import { CounterService } from '../gen/counter/v1/counter_pb.js';
import { counted, counter } from '../support/counter.js';
import { startNetwork } from '../support/network.js';
import { nextNotice, startRuntime } from '../support/runtimes.js';
import { until } from '../support/until.js';

const { add, echo, peek } = CounterService.method;
const once = { attempts: 1 };

const fail = () => {
  throw new Error('Do not look at me.');
};

const oddValues = {
  'an object without a prototype': () => Object.create(null),
  'an error whose getters throw': () =>
    Object.defineProperties(new Error(), { message: { get: fail }, cause: { get: fail } }),
  'a Proxy whose traps throw': () => new Proxy({}, new Proxy({}, { get: () => fail })),
  'a symbol': () => Symbol('odd'),
};

test.each(Object.keys(oddValues))('%s has a message', (kind) => {
  expect(messageOf(oddValues[kind]())).toMatch(/no string form|Symbol\(odd\)/);
});

// An exception or a rejection that nothing hears would fail this file, as it would end an application.
describe('user code that throws a value on which every operation throws', () => {
  const odd = () => {
    throw oddValues['a Proxy whose traps throw']();
  };

  test('in a route, a handler, a token or auth fails only what it was called for', async () => {
    let [tokens, logins] = [0, 0];
    const auth = ({ mailbox }) => (logins++ === 0 ? odd() : { mailbox });
    const { join } = await startNetwork('link', { auth });
    const server = await join('server', {
      actors: { counter },
      routes: [route(peek, { actor: 'counter', key: odd }), handle(echo, odd), handle(add, odd)],
      handlerRetry: once,
      connection: {
        token: () => (tokens++ === 0 ? odd() : 'token'),
        acceptFrom: (sender) => sender === 'server' || odd(),
        retryBaseMs: 1,
      },
    });
    const stranger = await join('stranger');
    const to = { to: 'server' };
    await expect(server.request(echo, {}, to)).rejects.toMatchObject({ status: 'INTERNAL' });
    for (const [from, method] of [
      [server, peek],
      [server, add],
      [stranger, add],
    ]) {
      const [letter] = await Promise.all([
        nextNotice(server, 'deadLetter'),
        from.send(method, {}, to),
      ]);
      expect(letter.message).toEqual(expect.any(String));
    }
    expect(await server.health()).toMatchObject({ live: true });
  });

  test('in a step, an action or an invoke troubles only its actor', async () => {
    const actors = { promise: fromPromise(async () => odd()), callback: fromCallback(odd) };
    const machine = setup({ actions: { odd }, actors }).createMachine({
      initial: 'idle',
      states: {
        idle: {
          on: {
            step: { actions: assign(odd) },
            action: { actions: 'odd' },
            promise: 'promise',
            callback: 'callback',
          },
        },
        promise: { invoke: { src: 'promise' } },
        callback: { invoke: { src: 'callback' } },
      },
    });
    const runtime = await startRuntime({ actors: { machine: durable(machine, { retry: once }) } });
    const types = ['action', 'callback', 'promise', 'step'];
    for (const type of types) await runtime.actors.machine.get(type).send({ type });
    const suspended = () =>
      new Set(runtime.notices.filter(({ type }) => type === 'suspended').map(({ key }) => key));
    await until(() => suspended().size === types.length);
    expect(suspended()).toEqual(new Set(types));
  });

  test('in a listener or a predicate stops nothing else', async () => {
    const runtime = await startRuntime({ actors: { counter } });
    const actor = runtime.actors.counter.get('a');
    runtime.on('error', odd);
    actor.subscribe(odd);
    const waited = actor.waitFor(odd).then(undefined, () => 'rejected');
    await Promise.all([nextNotice(runtime, 'error'), actor.send({ type: 'add', n: 0 })]);
    expect(await waited).toBe('rejected');
    expect((await actor.apply({ type: 'add', n: 1 })).context).toEqual(counted(2));
  });
});
