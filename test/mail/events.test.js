import { decodeEnvelope } from '#wire';
import { assign, createActor, setup, waitFor } from 'xstate';
import {
  defineMethod,
  fromRuntime,
  handle,
  payloadId,
  route,
  sendToServer,
} from 'xstate-serverconn';
import { CounterService } from '../gen/counter/v1/counter_pb.js';
import { HelloStartedEventSchema } from '../gen/hellotest/v1/hello_pb.js';
import { counted, counter, upTo } from '../support/counter.js';
import { describeOnPostgres, freshStorage, sql } from '../support/database.js';
import { addRoute, startNetwork } from '../support/network.js';
import { contextOf, gate, nextNotice, quickRetry } from '../support/runtimes.js';
import { until } from '../support/until.js';

const { add } = CounterService.method;
const helloStarted = defineMethod({
  service: 'hellotest.v1.HelloService',
  method: 'HelloStarted',
  input: HelloStartedEventSchema,
});
const counting = { actors: { counter }, routes: [addRoute] };
const reaches = async (runtime, key, count) =>
  (await runtime.actors.counter.get(key).waitFor(({ context }) => context.count >= count)).context;

describe.each(['link', 'poll'])('over %s, an event', (transport) => {
  test('goes from a machine to a machine, in order, though nobody was there at first', async () => {
    const { join } = await startNetwork(transport);
    const relay = setup({}).createMachine({
      on: { add: { actions: sendToServer(add, ({ event }) => ({ key: 'a', n: event.n })) } },
    });
    const client = await join('client', { actors: { relay } });
    await Promise.all(upTo(150).map((n) => client.actors.relay.get('a').send({ type: 'add', n })));
    await client.stop();
    expect(await reaches(await join('server', counting), 'a', 150)).toEqual(counted(150));
  });

  test('counts twice if sent twice, and once if its id repeats, for each recipient', async () => {
    const { join } = await startNetwork(transport);
    const client = await join('client');
    const servers = [
      await join('server', counting),
      await join('other', { ...counting, connection: { remote: 'client' } }),
    ];
    const to = ['server', 'other'];
    const message = { key: 'a', n: 0 };
    for (const id of [undefined, undefined, payloadId(add, message), payloadId(add, message)])
      await client.send(add, message, { to, id });
    await client.send(add, { key: 'a', n: 1 }, { to });
    const hash = [0, 0, 0, 1].reduce((sum, n) => sum * 31 + n + 1, 0);
    for (const server of servers) expect(await reaches(server, 'a', 4)).toEqual({ count: 4, hash });
  });

  test('waits in the outbox while the edge is down, from before the first connection', async () => {
    const { edge, add: addRuntime, join } = await startNetwork(transport);
    const server = await join('server', counting);
    await edge.stop();
    const client = addRuntime('client');
    const started = client.start();
    for (const n of upTo(20)) await client.send(add, { key: 'a', n });
    await until(() => client.connection.getSnapshot().context.attempt > 5);
    expect(await client.health()).toMatchObject({
      live: true,
      ready: false,
      backlog: { outbox: { count: 20 } },
    });
    await Promise.all([edge.start(), started]);
    expect(await reaches(server, 'a', 20)).toEqual(counted(20));
    await until(async () => (await client.health()).backlog.outbox.count === 0);
  });

  test('keeps its order among those of one commit, of which the edge takes a few at a time', async () => {
    const limits = { maxBacklogEnvelopes: 7, maxEnvelopeBytes: 600 };
    const { join } = await startNetwork(transport, { limits });
    const client = await join('client');
    const refused = nextNotice(client, 'deadLetter');
    const large = { key: 'a', n: 99, padding: new Uint8Array(700) };
    const messages = upTo(40).map((n) => ({ key: 'a', n }));
    await Promise.all(messages.toSpliced(3, 0, large).map((message) => client.send(add, message)));
    expect(await refused).toMatchObject({ reason: 'ENVELOPE_TOO_LARGE' });
    await until(async () => (await client.health()).backlog.outbox.count === 33);
    expect(await reaches(await join('server', counting), 'a', 40)).toEqual(counted(40));
    await until(async () => (await client.health()).backlog.outbox.count === 0);
  });

  test('flows past a stuck handler, an absent live actor and a paused actor', async () => {
    const { join } = await startNetwork(transport);
    const { peek, echo } = CounterService.method;
    const routes = [
      addRoute,
      handle(helloStarted, () => new Promise(() => {})),
      route(peek, { systemId: 'absent' }),
      handle(echo, (blob) => blob),
    ];
    const server = await join('server', { actors: { counter }, routes });
    const client = await join('client');
    await server.actors.counter.get('paused').pause();
    await Promise.all(
      upTo(30).flatMap((n) => [
        client.send(helloStarted, {}),
        client.send(peek, {}),
        client.send(add, { key: 'paused', n }),
        client.send(add, { key: 'a', n }),
      ]),
    );
    expect(await reaches(server, 'a', 30)).toEqual(counted(30));
    expect((await client.request(echo, { data: Uint8Array.of(1) })).data).toEqual(Uint8Array.of(1));
  });

  test('that cannot be delivered is a dead letter with its bytes, and the next one is handled', async () => {
    const { join } = await startNetwork(transport);
    const keys = {
      throws: () => JSON.parse('{'),
      empty: () => '',
      fine: () => 'a',
      unstorable: () => 'a',
    };
    const event = ({ key, n }) => ({
      type: 'add',
      n,
      extra: key === 'unstorable' ? Symbol('no') : undefined,
    });
    const server = await join('server', {
      actors: { counter },
      routes: [route(add, { actor: 'counter', key: ({ key }) => keys[key](), event })],
    });
    const client = await join('client');
    for (const key of ['throws', 'empty', 'unstorable']) await client.send(add, { key });
    await client.send(
      { service: 'counter.v1.CounterService', method: 'Add', input: HelloStartedEventSchema },
      { sessionId: 'x' },
    );
    await client.send(helloStarted, {});
    await client.send(add, { key: 'fine', n: 0 });
    expect(await reaches(server, 'a', 1)).toEqual(counted(1));
    await until(() => server.notices.length === 5);
    const { items } = await server.deadLetters.list();
    expect(items.map(({ reason }) => reason)).toEqual([
      'ADAPTER_FAILED',
      'ADAPTER_FAILED',
      'ADAPTER_FAILED',
      'UNDECODABLE',
      'UNROUTED',
    ]);
    expect(items.map(({ envelope }) => decodeEnvelope(envelope).sender)).toEqual(
      items.map(() => 'client'),
    );
  });

  test('that lacked a route is delivered, ahead of later ones, when the route is added', async () => {
    const { join } = await startNetwork(transport);
    const server = await join('server', { actors: { counter } });
    const client = await join('client');
    for (const n of upTo(5)) await client.send(add, { key: 'a', n });
    await until(() => server.notices.length === 5);
    await client.send(add, { key: 'a', n: 5 });
    server.addRoutes(addRoute);
    await client.send(add, { key: 'a', n: 6 });
    expect(await reaches(server, 'a', 7)).toEqual(counted(7));
    await until(async () => (await server.deadLetters.list()).items.length === 0);
    expect(() => server.addRoutes(addRoute)).toThrow('two routes');
  });

  test('for a handler is retried in order, then a dead letter that runs once more when retried', async () => {
    const { join } = await startNetwork(transport);
    const seen = [];
    let broken = true;
    const handler = ({ n }) => {
      seen.push(n);
      if (n === 1 && broken) throw new Error('not now');
    };
    const server = await join('server', {
      routes: [handle(add, handler)],
      handlerRetry: quickRetry,
    });
    const client = await join('client');
    const [letter] = await Promise.all([
      nextNotice(server, 'deadLetter'),
      ...[0, 1, 2, 0].map((n) => client.send(add, { n }, { id: `${n}` })),
    ]);
    await until(() => seen.includes(2));
    expect(letter).toMatchObject({ reason: 'HANDLER_FAILED', message: 'not now' });
    broken = false;
    await server.deadLetters.retry(letter.id);
    await until(() => seen.length === 6);
    await client.notify(add, { n: 3 });
    await until(() => seen.includes(3));
    expect(seen).toEqual([0, 1, 1, 1, 2, 1, 3]);
  });

  test('that is too large is refused when stored, or by the edge becomes a dead letter', async () => {
    const { join } = await startNetwork(transport, { limits: { maxEnvelopeBytes: 2000 } });
    const server = await join('server', counting);
    const client = await join('client');
    await expect(client.send(add, { padding: new Uint8Array(4 << 20) })).rejects.toMatchObject({
      code: 'MESSAGE_TOO_LARGE',
    });
    await expect(client.send(add, { kye: 'a' })).rejects.toThrow('no field "kye"');
    await Promise.all([
      nextNotice(client, 'deadLetter'),
      client.send(add, { key: 'a', n: 9, padding: new Uint8Array(3000) }),
      client.send(add, { key: 'a', n: 0 }),
    ]);
    expect(await reaches(server, 'a', 1)).toEqual(counted(1));
    const [letter] = (await client.deadLetters.list()).items;
    expect(letter).toMatchObject({ reason: 'ENVELOPE_TOO_LARGE', recipient: 'server' });
    const [again] = await Promise.all([
      nextNotice(client, 'deadLetter'),
      client.deadLetters.retry(letter.id),
    ]);
    expect(again.reason).toBe('ENVELOPE_TOO_LARGE');
  });

  test('from a stranger is refused, and only the latest hundred are kept', async () => {
    const { join } = await startNetwork(transport);
    const server = await join('server', { ...counting, connection: { acceptFrom: ['client'] } });
    const stranger = await join('stranger');
    await Promise.all(upTo(130).map((n) => stranger.send(add, { key: 'a', n })));
    await until(() => server.notices.length === 130);
    await until(async () => (await server.health()).backlog.deadLetters.count === 100);
    expect(await contextOf(server.actors.counter.get('a'))).toBeUndefined();
  });

  test('waits while its recipient is disabled, whose own calls are still answered', async () => {
    const { join } = await startNetwork(transport);
    const { echo } = CounterService.method;
    const server = await join('server', { ...counting, connection: { autoEnable: false } });
    const client = await join('client', { routes: [handle(echo, (blob) => blob)] });
    await client.notify(add, { key: 'a', n: 0 });
    await server.request(echo, {}, { to: 'client' });
    expect(await contextOf(server.actors.counter.get('a'))).toBeUndefined();
    await server.enable();
    expect(await reaches(server, 'a', 1)).toEqual(counted(1));
  });

  test('that a handler was cut off from at stop is handled after the restart', async () => {
    const { join } = await startNetwork(transport);
    const storage = freshStorage();
    const [began, handled] = [gate(), gate()];
    const stuck = await join('server', {
      ...storage,
      routes: [handle(add, (_, { signal }) => new Promise(() => began.open(signal)))],
    });
    await (await join('client')).send(add, { n: 7 });
    const signal = await began.opened;
    await stuck.stop({ timeoutMs: 200 });
    expect([signal.aborted, stuck.connection.getSnapshot().value]).toEqual([true, 'closed']);
    await join('server', { ...storage, routes: [handle(add, ({ n }) => handled.open(n))] });
    expect(await handled.opened).toBe(7);
  });

  test('reaches a live actor once that exists, and a live machine sends through its runtime', async () => {
    const { join, add: addRuntime } = await startNetwork(transport);
    const server = await join('server', counting);
    const runtime = addRuntime('client', {
      routes: [route(helloStarted, { systemId: 'greeter' })],
    });
    const greeter = setup({}).createMachine({
      context: { sessions: [] },
      on: {
        HelloStarted: {
          actions: assign({
            sessions: ({ context, event }) => [
              ...context.sessions,
              `${event.sender} ${event.message.sessionId}`,
            ],
          }),
        },
      },
    });
    const app = setup({ actors: { serverconn: fromRuntime(runtime), greeter } }).createMachine({
      entry: sendToServer(add, { key: 'a', n: 0 }),
      invoke: {
        src: 'serverconn',
        systemId: 'serverconn',
        onSnapshot: { actions: assign({ online: ({ event }) => event.snapshot.matches('ready') }) },
      },
      initial: 'alone',
      states: {
        alone: { on: { open: 'greeting' } },
        greeting: { invoke: { src: 'greeter', systemId: 'greeter' } },
      },
    });
    const actor = createActor(app).start();
    await waitFor(actor, ({ context }) => context.online);
    expect(await reaches(server, 'a', 1)).toEqual(counted(1));
    for (const sessionId of ['x', 'y'])
      await server.send(helloStarted, { sessionId }, { to: 'client' });
    await until(async () => (await runtime.health()).backlog.inbox.count === 2);
    actor.send({ type: 'open' });
    expect(
      (await waitFor(actor.system.get('greeter'), ({ context }) => context.sessions.length === 2))
        .context.sessions,
    ).toEqual(['server x', 'server y']);
    actor.stop();
    await waitFor(runtime.connection, (snapshot) => snapshot.matches('closed'));
  });
});

test('a live machine without a runtime is told what it lacks', () => {
  const errors = [];
  const actor = createActor(
    setup({}).createMachine({ on: { go: { actions: sendToServer(add, {}) } } }),
  );
  actor.subscribe({ error: (error) => errors.push(error) });
  actor.start().send({ type: 'go' });
  expect(errors).toMatchObject([{ code: 'NO_RUNTIME' }]);
});

describeOnPostgres('the checkpoint', () => {
  test('does not move while its batch cannot be committed', async () => {
    const { join } = await startNetwork('link');
    const storage = freshStorage();
    const server = await join('server', { ...storage, ...counting });
    await sql(`alter table ${storage.schema}.actors add constraint broken check (key <> 'a')`);
    const [client] = await Promise.all([
      join('client').then(async (it) => (await it.notify(add, { key: 'a', n: 0 }), it)),
      nextNotice(server, 'error'),
    ]);
    expect(await sql(`select from ${storage.schema}.checkpoints where committed > 0`)).toEqual([]);
    await sql(`alter table ${storage.schema}.actors drop constraint broken`);
    await client.send(add, { key: 'a', n: 1 });
    expect(await reaches(server, 'a', 2)).toEqual(counted(2));
  });

  test('that cannot be read fails start', async () => {
    const { join } = await startNetwork('link');
    const storage = freshStorage();
    await (await join('server', storage)).stop();
    await sql(`alter table ${storage.schema}.checkpoints drop column pull`);
    await expect(join('server', storage)).rejects.toMatchObject({ code: 'CHECKPOINT_UNREADABLE' });
  });
});
