import { maxEnvelopeBytes } from '#wire';
import { context, propagation, SpanKind, SpanStatusCode } from '@opentelemetry/api';
import { assign, createActor, fromPromise, setup } from 'xstate';
import {
  durable,
  fromRpc,
  fromRuntime,
  handle,
  reply,
  route,
  sendToActor,
  sendToServer,
  StatusError,
} from 'xstate-serverconn';
import { CounterService } from '../gen/counter/v1/counter_pb.js';
import { HelloService } from '../gen/hellotest/v1/hello_pb.js';
import { counter } from '../support/counter.js';
import { describeOnPostgres, freshStorage, sql } from '../support/database.js';
import { addRoute, startNetwork } from '../support/network.js';
import { gate, quickRetry, startRuntime } from '../support/runtimes.js';
import { until } from '../support/until.js';
import { byCode, inSpan, registerSdk } from './sdk.js';

const { add, addAndGet } = CounterService.method;
const { sayHello } = HelloService.method;

const order = setup({}).createMachine({
  on: {
    place: { actions: sendToServer(add, { key: 'k', n: 1 }) },
    tell: { actions: sendToActor('counter', 'k', { type: 'add', n: 1 }) },
    fail: {
      actions: [
        sendToActor('counter', 'k', { type: 'add', n: 1 }),
        assign(() => JSON.parse('a secret')),
      ],
    },
  },
});
const desk = setup({}).createMachine({
  on: {
    Add: { actions: sendToActor('counter', 'k', { type: 'add', n: 1 }) },
    AddAndGet: { actions: reply(({ event }) => event.request, { count: 1 }) },
  },
});
const toDesk = (method) => route(method, { actor: 'desk', key: () => 'k' });

/** The paths of spans that are each the child of the one before. */
const chain = (...names) => names.map((_, n) => names.slice(0, n + 1).join(' > '));
const sorted = (...paths) => [...new Set(paths.flat())].sort(byCode);

describeOnPostgres('a trace', () => {
  describe.each(['link', 'poll'])('over %s', (transport) => {
    test('follows an event from client to edge to server', async () => {
      const { join } = await startNetwork(transport);
      await join('server', { actors: { desk, counter }, routes: [toDesk(add)] });
      const client = await join('client', { actors: { order, counter } });
      const sdk = registerSdk();

      await inSpan('app', () => client.actors.order.get('o-1').send({ type: 'place' }));

      const sent = ['app', 'send order', 'step order', 'send Add'];
      expect(await sdk.trace('app', 8)).toEqual(
        sorted(
          chain(...sent, 'relay'),
          chain(...sent, 'step desk', 'send counter', 'step counter'),
        ),
      );
      const named = (name) => sdk.spans().find((span) => span.name === name);
      expect(named('send counter.v1.CounterService/Add').kind).toBe(SpanKind.PRODUCER);
      expect(named('step order').kind).toBe(SpanKind.CONSUMER);
      expect(named('step order').attributes).toEqual({
        'messaging.system': 'serverconn',
        'messaging.operation.type': 'process',
        'messaging.operation.name': 'step',
        'messaging.destination.name': 'order',
        'serverconn.actor.key': 'o-1',
        'serverconn.actor.state': '{}',
        'serverconn.event.type': 'place',
        'serverconn.event.accepted': true,
      });
    });

    test('reaches handlers, which run in their span and get no baggage', async () => {
      const sdk = registerSdk();
      const { join } = await startNetwork(transport);
      const headers = [];
      const work = (_, meta) =>
        inSpan('work', () => void headers.push(meta.headers)).then(() => ({}));
      await join('server', { routes: [handle(sayHello, work), handle(add, work)] });
      const client = await join('client');

      const baggage = propagation.createBaggage({ user: { value: 'ada' } });
      await context.with(propagation.setBaggage(context.active(), baggage), async () => {
        await inSpan('asks', () => client.request(sayHello, {}));
        await inSpan('sends', () => client.send(add, {}));
        await inSpan('notifies', () => client.notify(add, {}));
      });

      const call = ['asks', 'call SayHello'];
      const relay = chain(...call, 'relay').at(-1);
      expect(await sdk.trace('asks', 6)).toEqual([
        ...chain(...call, 'process SayHello', 'work'),
        relay,
        relay,
      ]);
      for (const root of ['sends', 'notifies'])
        expect(await sdk.trace(root, 5)).toEqual(
          sorted(chain(root, 'send Add', 'process Add', 'work'), chain(root, 'send Add', 'relay')),
        );
      expect(headers).toEqual(
        Array(3).fill({ traceparent: expect.stringMatching(/^00-\w{32}-\w{16}-01$/) }),
      );
    });
  });

  test('follows a durable call there and back, and an invoked promise', async () => {
    const sdk = registerSdk();
    const asker = setup({
      actors: { ask: fromRpc(addAndGet), work: fromPromise(() => inSpan('work')) },
    }).createMachine({
      initial: 'asking',
      states: {
        asking: { invoke: { src: 'ask', input: {}, onDone: 'working' } },
        working: { invoke: { src: 'work', onDone: 'done' } },
        done: {},
      },
    });
    const { join } = await startNetwork('link');
    await join('server', { actors: { desk, counter }, routes: [toDesk(addAndGet)] });
    const client = await join('client', { actors: { asker } });

    await inSpan('app', () => client.actors.asker.get('a').create({}));

    const call = ['app', 'create asker', 'step asker', 'call AddAndGet'];
    const answer = [...call, 'step desk', 'reply AddAndGet'];
    expect(await sdk.trace('app', 11)).toEqual(
      sorted(
        chain(...call, 'relay'),
        chain(...answer, 'relay'),
        chain(...answer, 'step asker', 'work'),
        chain(...answer, 'step asker', 'step asker'),
      ),
    );
  });

  test('passes through a live machine', async () => {
    const sdk = registerSdk();
    const { add: addRuntime, join } = await startNetwork('link');
    const server = addRuntime('server', {
      actors: { counter },
      routes: [route(add, { systemId: 'desk' })],
    });
    const app = createActor(
      setup({}).createMachine({
        invoke: [
          { src: fromRuntime(server), systemId: 'serverconn' },
          { src: desk, systemId: 'desk' },
        ],
      }),
    ).start();
    const client = await join('client');

    await inSpan('app', () => client.send(add, {}));

    expect(await sdk.trace('app', 6)).toEqual(
      sorted(
        chain('app', 'send Add', 'relay'),
        chain('app', 'send Add', 'process Add', 'send counter', 'step counter'),
      ),
    );
    app.stop();
  });

  test('outlasts a restart, in the inbox and in the outbox', async () => {
    const sdk = registerSdk();
    const { edge, add: addRuntime, join } = await startNetwork('link');
    const options = { ...freshStorage(), actors: { order, counter } };
    await edge.stop();
    const before = addRuntime('client', { ...options, host: false });
    const neverReady = before.start().catch(() => {});
    await inSpan('inbox', () => before.actors.order.get('o').send({ type: 'place' }));
    await inSpan('outbox', () => before.send(add, { key: 'k' }));
    await before.stop({ timeoutMs: 100 });
    await neverReady;

    await edge.start();
    await join('server', { actors: { counter }, routes: [addRoute] });
    await join('client', options);

    expect(await sdk.trace('inbox', 6)).toContain(
      'inbox > send order > step order > send Add > step counter',
    );
    expect(await sdk.trace('outbox', 4)).toContain('outbox > send Add > step counter');
  });

  test('shows each committed step once, and nothing of one that threw', async () => {
    const sdk = registerSdk();
    const runtime = await startRuntime({
      actors: { order: durable(order, { retry: quickRetry }), counter },
    });
    const apply = (root, type) => inSpan(root, () => runtime.actors.order.get('o').apply({ type }));

    // One turn takes all three, so the throw makes the first step run again.
    await Promise.allSettled([
      apply('first', 'tell'),
      apply('throws', 'fail'),
      apply('last', 'tell'),
    ]);

    for (const root of ['first', 'last'])
      expect(await sdk.trace(root, 5)).toEqual(
        chain(root, 'apply order', 'step order', 'send counter', 'step counter'),
      );
    expect(await sdk.trace('throws', 2)).toEqual(chain('throws', 'apply order'));
    const failed = sdk.spans().filter(({ status }) => status.code === SpanStatusCode.ERROR);
    expect(failed.map(({ attributes }) => attributes['error.type'])).toEqual(['ServerConnError']);
  });

  test('shows no step whose commit was refused', async () => {
    const sdk = registerSdk();
    const runtime = await startRuntime({ actors: { counter } });
    const send = (root) =>
      inSpan(root, () =>
        runtime.actors.counter.get('k').apply({ type: 'add', n: 1 }, { id: 'one' }),
      );
    await send('first');
    await send('repeat');
    expect(await sdk.trace('repeat', 2)).toEqual(chain('repeat', 'apply counter'));
  });

  test('is left off an envelope that has no room for it', async () => {
    const { join } = await startNetwork('link');
    const { open, opened } = gate();
    await join('server', { routes: [handle(add, (_, { headers }) => open(headers))] });
    const client = await join('client');
    const send = (length) => client.send(add, { padding: new Uint8Array(length) });
    const { message } = await send(maxEnvelopeBytes).catch((error) => error);
    const overhead = /is (\d+) bytes/.exec(message)[1] - maxEnvelopeBytes;
    registerSdk();

    await send(maxEnvelopeBytes - overhead);

    expect(await opened).toEqual({});
  });

  test('starts anew after a malformed traceparent', async () => {
    const { join } = await startNetwork('link');
    const client = await join('client');
    await client.notify(
      add,
      { key: 'k' },
      { headers: { traceparent: `00-${'0'.repeat(32)}-junk` } },
    );
    const sdk = registerSdk();
    await join('server', { actors: { counter }, routes: [addRoute] });
    await until(() => sdk.spans().length > 0);
    expect(await sdk.trace('step counter', 1)).toEqual(['step counter']);
  });

  test.each(['onStart', 'onEnd'])('cannot fail a step by throwing in %s', async (hook) => {
    const broken = () => JSON.parse('');
    registerSdk({ processors: [{ onStart() {}, onEnd() {}, [hook]: broken }] });
    const runtime = await startRuntime({ actors: { counter } });
    const snapshot = await runtime.actors.counter.get('k').apply({ type: 'add', n: 1 });
    expect([snapshot.context.count, runtime.notices]).toEqual([1, []]);
  });

  test.each([
    ['no SDK', () => {}],
    ['only a meter', () => registerSdk({ tracing: false })],
  ])('is neither stored nor sent with %s', async (_, register) => {
    register();
    const { join } = await startNetwork('link');
    const storage = freshStorage();
    const headers = [];
    const note = (_message, meta) => (headers.push(meta.headers), {});
    await join('server', { routes: [handle(add, note), handle(sayHello, note)] });
    const client = await join('client', { ...storage, actors: { order, counter } });
    await client.actors.counter.get('k').pause();

    await client.actors.counter.get('k').send({ type: 'add', n: 1 });
    for (const type of ['tell', 'place']) await client.actors.order.get('o').apply({ type });
    await client.request(sayHello, {});

    await until(() => headers.length === 2);
    expect(headers).toEqual([{}, {}]);
    expect(await sql(`select meta from ${storage.schema}.inbox`)).toEqual([
      { meta: null },
      { meta: null },
    ]);
  });
});

describeOnPostgres('metrics', () => {
  test('count sends, steps, handlers and notices, under names of our own', async () => {
    const sdk = registerSdk({ tracing: false });
    const { join } = await startNetwork('link');
    const refuse = () => Promise.reject(new StatusError('NOT_FOUND', 'No such name.'));
    const server = await join('server', {
      actors: { counter },
      routes: [addRoute, handle(sayHello, refuse)],
    });
    const client = await join('client');

    for (const key of ['a', 'b', 'c']) await client.send(add, { key });
    for (const key of ['a', 'b', 'c']) await server.actors.counter.get(key).waitFor(() => true);
    await server.actors.counter.get('a').send({ type: 'unheard of' });
    await expect(client.request(sayHello, {})).rejects.toThrow('No such name.');
    await until(() => server.notices.length > 0);

    const values = async (name) =>
      Object.fromEntries(
        (await sdk.points(name)).map(({ attributes, value }) => [
          Object.values(attributes).join(' '),
          value.count ?? value,
        ]),
      );
    for (const name of ['messaging.client.sent.messages', 'messaging.client.operation.duration'])
      expect(await values(name)).toEqual({
        'serverconn send send counter.v1.CounterService/Add': 3,
        'serverconn send send counter': 1,
        'serverconn send call hellotest.v1.HelloService/SayHello NOT_FOUND': 1,
      });
    for (const name of ['messaging.client.consumed.messages', 'messaging.process.duration'])
      expect(await values(name)).toEqual({
        'serverconn process step counter': 4,
        'serverconn process process hellotest.v1.HelloService/SayHello NOT_FOUND': 1,
      });
    expect(await values('serverconn.notices')).toEqual({ unhandled: 1 });
  });
});
