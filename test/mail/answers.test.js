import { assign, setup } from 'xstate';
import { fromRpc, handle, reply, route, StatusError } from 'xstate-serverconn';
import { CounterService } from '../gen/counter/v1/counter_pb.js';
import { freshStorage } from '../support/database.js';
import { startNetwork } from '../support/network.js';
import { gate } from '../support/runtimes.js';
import { until } from '../support/until.js';
import { answerHeld, callDurably, caller, callLive, holder } from './parties.js';
import { sayGoodbye, sayHello, startLive } from './parties.js';

const { add, echo, peek } = CounterService.method;
const busy = () => new StatusError('RESOURCE_EXHAUSTED', 'Not now.');
const once = { idempotencyKey: 'k' };
const toRequest = ({ event }) => event.request;

describe.each(['link', 'poll'])('over %s', (transport) => {
  test("another service's RESOURCE_EXHAUSTED does not run the handler that it passes through again", async () => {
    const { join } = await startNetwork(transport);
    await join('mailer', { routes: [handle(echo, () => Promise.reject(busy()))] });
    let charges = 0;
    const charge = async () => {
      charges++;
      await server.request(echo, {}, { to: 'mailer' });
    };
    const server = await join('server', { routes: [handle(sayHello, charge)] });
    const client = await join('client');
    expect([await callLive(client, '', once), await callLive(client, '', once)]).toEqual([
      'UNAVAILABLE',
      'UNAVAILABLE',
    ]);
    expect(charges).toBe(1);
  });

  describe("a durable call with an id of its own never takes another call's answer", () => {
    const shared = { correlationId: 'order-1' };
    const actors = { hello: fromRpc(sayHello, shared), bye: fromRpc(sayGoodbye, shared) };
    const keep = (name) => assign({ [name]: ({ event }) => event.output ?? event.error.code });
    const invoke = (src) => ({
      src,
      input: {},
      onDone: { actions: keep(src) },
      onError: { actions: keep(src) },
    });

    async function start(config) {
      const { join } = await startNetwork(transport);
      const [hello, bye] = [gate(), gate()];
      const routes = [
        handle(sayHello, () => hello.opened.then(() => ({ greeting: 'hello' }))),
        handle(sayGoodbye, () => bye.opened.then(() => ({ farewell: 'bye' }))),
      ];
      await join('server', { routes });
      const machine = setup({ actors }).createMachine({ context: {}, ...config });
      const client = await join('client', { actors: { machine } });
      const actor = client.actors.machine.get('a');
      await actor.create();
      return { client, actor, hello, bye };
    }

    test('while that call is open', async () => {
      const { actor, hello } = await start({ invoke: [invoke('hello'), invoke('bye')] });
      hello.open();
      const { context } = await actor.waitFor((it) => it.context.hello !== undefined);
      expect(context).toMatchObject({ hello: { greeting: 'hello' }, bye: 'INVALID_ARGUMENT' });
    });

    test('after that call was left', async () => {
      const { client, actor, hello, bye } = await start({
        initial: 'first',
        states: {
          first: { invoke: invoke('hello'), on: { next: 'second' } },
          second: { invoke: invoke('bye') },
        },
      });
      await actor.apply({ type: 'next' });
      hello.open();
      // Its answer comes behind the one to the call that was left.
      await client.request(sayHello, {});
      bye.open();
      const { context } = await actor.waitFor((it) => it.context.bye !== undefined);
      expect(context.bye).toMatchObject({ farewell: 'bye' });
    });
  });

  describe('RESOURCE_EXHAUSTED is asked again with the same key, which is then served once', () => {
    test('from a handler, on any replica', async () => {
      const { join } = await startNetwork(transport);
      const runs = { Echo: 0, Peek: 0, SayHello: 0 };
      const busyAtFirst = (method, answer) =>
        handle(method, () => {
          if (++runs[method.name] === 1) throw busy();
          return answer;
        });
      const blob = { data: Uint8Array.of(1) };
      const routes = [
        busyAtFirst(echo, blob),
        busyAtFirst(peek, blob),
        busyAtFirst(sayHello, { greeting: 'served' }),
      ];
      const options = { ...freshStorage(), routes };
      await join('server', options);
      const [client] = await Promise.all([
        join('client', { actors: { caller } }),
        join('server', options),
      ]);
      const durably = callDurably(client, 'a', once);
      for (const method of [echo, echo, echo, peek])
        expect(await client.request(method, {}, once)).toMatchObject(blob);
      expect([await durably, await callLive(client, 'a', once)]).toEqual(['served', 'served']);
      expect(runs).toEqual({ Echo: 2, Peek: 2, SayHello: 2 });
    });

    test('from a live actor', async () => {
      const { add: addRuntime, join } = await startNetwork(transport);
      let runs = 0;
      const answer = reply(toRequest, () => (++runs === 1 ? busy() : { greeting: `#${runs}` }));
      const server = addRuntime('server', { routes: [route(sayHello, { systemId: 'app' })] });
      startLive(server, { on: { SayHello: { actions: answer } } });
      const client = await join('client');
      expect([await callLive(client, '', once), await callLive(client, '', once)]).toEqual([
        '#2',
        '#2',
      ]);
    });

    test('from a durable actor: in the same step, in a later one, or by throwing', async () => {
      const { join } = await startNetwork(transport);
      let isOverloaded = true;
      const desk = setup({}).createMachine({
        context: { asked: 0 },
        on: {
          SayGoodbye: {
            actions: [
              assign({
                asked: ({ context, event }) => {
                  if (event.message.name === 'throws' && isOverloaded) throw busy();
                  return context.asked + 1;
                },
              }),
              reply(toRequest, ({ context: { asked }, event }) =>
                event.message.name === 'replies' && asked === 1
                  ? busy()
                  : { farewell: `#${asked}` },
              ),
            ],
          },
        },
      });
      const key = ({ name }) => name;
      const server = await join('server', {
        actors: { desk, holder },
        routes: [
          route(sayGoodbye, { actor: 'desk', key }),
          route(sayHello, { actor: 'holder', key }),
        ],
      });
      const client = await join('client');
      const ask = async (name) => (await client.request(sayGoodbye, { name }, once)).farewell;
      expect([await ask('replies'), await ask('replies')]).toEqual(['#2', '#2']);

      await expect(ask('throws')).rejects.toMatchObject({ status: 'RESOURCE_EXHAUSTED' });
      isOverloaded = false;
      expect([await ask('throws'), await ask('throws')]).toEqual(['#1', '#1']);

      const call = callLive(client, 'later', once);
      await answerHeld(server.actors.holder.get('later'), busy());
      await answerHeld(server.actors.holder.get('later'), { greeting: 'served' });
      expect([await call, await callLive(client, 'later', once)]).toEqual(['served', 'served']);
    });
  });

  test('an event whose handler throws RESOURCE_EXHAUSTED keeps its place', async () => {
    const { join } = await startNetwork(transport);
    const tried = [];
    const handler = ({ n }) => {
      if (tried.push(n) <= 2) throw busy();
    };
    const handlerRetry = { retryBaseMs: 1, retryMaxMs: 2 };
    const server = await join('server', { routes: [handle(add, handler)], handlerRetry });
    const client = await join('client');
    await Promise.all([1, 2].map((n) => client.send(add, { n })));
    await until(() => tried.includes(2));
    expect([tried, (await server.deadLetters.list()).items]).toEqual([[1, 1, 1, 2], []]);
  });

  test('an answer that is missing or of the wrong type is an error, unless its output is Empty', async () => {
    const { join } = await startNetwork(transport);
    const answers = { nothing: undefined, null: null, number: { greeting: 1 }, empty: {} };
    const answer = reply(toRequest, ({ event }) => answers[event.message.name]);
    const server = await join('server', {
      actors: { desk: setup({}).createMachine({ on: { SayGoodbye: { actions: answer } } }) },
      routes: [
        handle(sayHello, ({ name }) => answers[name]),
        handle(add, () => {}),
        handle(echo, () => {}),
        route(sayGoodbye, { actor: 'desk', key: () => 'a' }),
      ],
    });
    const client = await join('client');
    expect(await Promise.all(Object.keys(answers).map((name) => callLive(client, name)))).toEqual([
      'INTERNAL',
      'INTERNAL',
      'INTERNAL',
      '',
    ]);
    await expect(client.request(sayGoodbye, { name: 'nothing' })).rejects.toMatchObject({
      status: 'INTERNAL',
    });
    expect((await client.request(sayGoodbye, { name: 'empty' })).farewell).toBe('');
    await client.request(add, {});
    await expect(client.send(add, { n: '1' })).rejects.toMatchObject({ code: 'INVALID_MESSAGE' });
    await expect(client.request(sayHello, { name: 1 })).rejects.toMatchObject({
      code: 'INVALID_MESSAGE',
    });

    // Nobody waits for the answer to an event, so its handler need give none.
    const failures = server.notices.length;
    await client.send(echo, {});
    await client.send(add, {});
    await until(async () => (await client.health()).backlog.outbox.count === 0);
    await client.request(add, {});
    await until(async () => (await server.health()).backlog.inbox.count === 0);
    expect(server.notices.slice(failures)).toEqual([]);
  });
});
