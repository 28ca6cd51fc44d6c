import { assign, createActor, setup, waitFor } from 'xstate';
import {
  AdminService,
  durable,
  fromRpc,
  fromRuntime,
  handle,
  reply,
  RequestTimeoutError,
  route,
  sendToActor,
  StatusError,
} from 'xstate-serverconn';
import { CounterService } from '../gen/counter/v1/counter_pb.js';
import { HelloService } from '../gen/hellotest/v1/hello_pb.js';
import { freshStorage } from '../support/database.js';
import { startNetwork } from '../support/network.js';
import { contextOf, gate, nextNotice } from '../support/runtimes.js';
import { until } from '../support/until.js';

const { add, addAndGet } = CounterService.method;
const { sayHello, sayGoodbye } = HelloService.method;
const isDone = ({ status }) => status === 'done';
const statusOf = (call) =>
  call.then(
    () => 'OK',
    (error) => error.status ?? error.code,
  );

/** Counts at once, and answers at once unless `n` is zero: then it holds the request. */
const tally = setup({}).createMachine({
  context: { count: 0 },
  initial: 'open',
  states: {
    open: {
      on: {
        Add: { actions: assign({ count: ({ context }) => context.count + 1 }) },
        AddAndGet: [
          {
            guard: ({ event }) => event.message.n === 13,
            actions: assign(() => JSON.parse('a secret')),
          },
          {
            guard: ({ event }) => event.message.n === 0,
            actions: assign({ held: ({ event }) => event.request }),
          },
          {
            actions: [
              assign({ count: ({ context }) => context.count + 1 }),
              reply(
                ({ event }) => event.request,
                ({ context }) => ({ count: context.count }),
              ),
            ],
          },
        ],
        release: {
          actions: [
            reply(({ context }) => context.held, { count: 100 }),
            reply(({ context }) => context.held, { count: 200 }),
          ],
        },
        refuse: {
          actions: reply(
            ({ context }) => context.held,
            new StatusError('OUT_OF_RANGE', 'too many'),
          ),
        },
        delegate: {
          actions: sendToActor('tally', 'deputy', ({ context }) => ({
            type: 'take',
            request: context.held,
          })),
        },
        take: { actions: reply(({ event }) => event.request, { count: 300 }) },
        shut: 'shut',
        end: 'ended',
      },
    },
    shut: {},
    ended: { type: 'final' },
  },
});
const tallying = (options) => ({
  actors: { tally },
  routes: [add, addAndGet].map((method) =>
    route(method, { actor: 'tally', key: ({ key }) => key, ...options }),
  ),
});

const caller = (options) =>
  setup({ actors: { hello: fromRpc(sayHello, options) } }).createMachine({
    initial: 'calling',
    states: {
      calling: {
        invoke: {
          src: 'hello',
          input: { name: 'Alice' },
          onDone: {
            target: 'done',
            actions: assign({ greeting: ({ event }) => event.output.greeting }),
          },
          onError: { target: 'done', actions: assign({ error: ({ event }) => event.error }) },
        },
      },
      done: { type: 'final' },
    },
  });

describe.each(['link', 'poll'])('over %s', (transport) => {
  test('a handler runs once for a key, across a restart too', async () => {
    const { join } = await startNetwork(transport);
    let runs = 0;
    const options = {
      ...freshStorage(),
      routes: [
        handle(sayHello, ({ name }, { sender }) => ({
          greeting: `${name} of ${sender} #${++runs}`,
        })),
      ],
    };
    const [server, client] = [await join('server', options), await join('client')];
    const hello = async (idempotencyKey) =>
      (await client.client(HelloService).sayHello({ name: 'Alice' }, { idempotencyKey })).greeting;
    expect(await Promise.all([hello('k'), hello('k')])).toEqual([
      'Alice of client #1',
      'Alice of client #1',
    ]);
    await server.stop();
    const pending = hello('k');
    await join('server', options);
    expect([await pending, await hello()]).toEqual(['Alice of client #1', 'Alice of client #2']);
    const { correlationId } = await client.sendRequest(sayHello, { name: 'Bob' });
    expect((await client.awaitResponse(sayHello, correlationId)).greeting).toBe('Bob of client #3');
  });

  test('a call without a handler is UNIMPLEMENTED, and retrying its dead letter runs it once and answers nobody', async () => {
    const { join } = await startNetwork(transport);
    const [server, client] = [await join('server'), await join('client')];
    const [letter, status] = await Promise.all([
      nextNotice(server, 'deadLetter'),
      statusOf(client.request(sayGoodbye, { name: 'x' }, { idempotencyKey: 'k' })),
    ]);
    expect(status).toBe('UNIMPLEMENTED');
    let runs = 0;
    server.addRoutes(handle(sayGoodbye, () => ({ farewell: `#${++runs}` })));
    await server.deadLetters.retry(letter.id);
    await until(() => runs === 1);
    expect(
      (await client.request(sayGoodbye, { name: 'x' }, { idempotencyKey: 'k' })).farewell,
    ).toBe('#1');
  });

  test('a machine answers a request once, and a repeat gets the same answer', async () => {
    const { join } = await startNetwork(transport);
    const [server, client] = [await join('server', tallying()), await join('client')];
    const ask = async (idempotencyKey) =>
      (await client.request(addAndGet, { key: 'a', n: 1 }, { idempotencyKey })).count;
    expect(await Promise.all([ask('k'), ask('k')])).toEqual([1, 1]);
    await client.request(add, { key: 'a' }, { idempotencyKey: 'k' });
    expect([await ask('other'), await ask('k')]).toEqual([3, 1]);
    await client.send(addAndGet, { key: 'a', n: 1 });
    await server.actors.tally.get('a').waitFor(({ context }) => context.count === 4);
  });

  test('a held request is answered after a restart, to a caller that gave up and asked again', async () => {
    const { join } = await startNetwork(transport);
    const options = { ...freshStorage(), ...tallying() };
    const [first, client] = [await join('server', options), await join('client')];
    const ask = (more) =>
      client.request(addAndGet, { key: 'a', n: 0 }, { idempotencyKey: 'k', ...more });
    const givingUp = new AbortController();
    const abandoned = ask({ signal: givingUp.signal }).catch((error) => error);
    await first.actors.tally.get('a').waitFor(({ context }) => context.held);
    givingUp.abort();
    expect((await abandoned).outcome).toBe('unknown');
    await first.stop();
    const again = ask();
    await (await join('server', options)).actors.tally.get('a').send({ type: 'release' });
    expect([(await again).count, (await ask()).count]).toEqual([100, 100]);
  });

  test('a request that a machine cannot answer gets the status that says why', async () => {
    const { join } = await startNetwork(transport);
    const [server, client] = [
      await join('server', tallying({ create: false })),
      await join('client'),
    ];
    const after = async (type) => {
      const handle = server.actors.tally.get(type);
      await handle.create({});
      const call = client.request(addAndGet, { key: type, n: 0 }).then(
        ({ count }) => count,
        (error) => error.status,
      );
      await handle.waitFor(({ context }) => context.held);
      await (type === 'delete' ? handle.delete() : handle.send({ type }));
      return call;
    };
    expect(await Promise.all(['refuse', 'end', 'delete', 'delegate'].map(after))).toEqual([
      'OUT_OF_RANGE',
      'ABORTED',
      'ABORTED',
      300,
    ]);
    await server.actors.tally.get('shut').send({ type: 'shut' });
    const ask = (key, n) => client.request(addAndGet, { key, n });
    expect(await Promise.all([ask('shut', 1), ask('missing', 1)].map(statusOf))).toEqual([
      'FAILED_PRECONDITION',
      'NOT_FOUND',
    ]);
    await expect(ask('refuse', 13)).rejects.toMatchObject({
      status: 'INTERNAL',
      message: "The handler failed. The recipient's log has the cause.",
    });
    expect((await ask('refuse', 1)).count).toBe(1);
  });

  test("a response over the edge's limit becomes an error that says so", async () => {
    const { join } = await startNetwork(transport, { limits: { maxEnvelopeBytes: 2000 } });
    const long = 'x'.repeat(2000);
    const answer = reply(({ event }) => event.request, { farewell: long });
    await join('server', {
      actors: { talker: setup({}).createMachine({ on: { SayGoodbye: { actions: answer } } }) },
      routes: [
        handle(sayHello, () => ({ greeting: long })),
        route(sayGoodbye, { actor: 'talker', key: () => 'a' }),
      ],
    });
    const client = await join('client', { actors: { caller: caller() } });
    const explained = {
      status: 'INTERNAL',
      message: expect.stringMatching(/was handled.*too large.*maxEnvelopeBytes/),
    };
    await expect(client.request(sayHello, {})).rejects.toMatchObject(explained);
    await expect(client.request(sayGoodbye, {})).rejects.toMatchObject(explained);
    await client.actors.caller.get('a').create({});
    expect((await client.actors.caller.get('a').waitFor(isDone)).context.error).toMatchObject(
      explained,
    );
  });

  test('a request that expired in the inbox is not applied', async () => {
    const { join } = await startNetwork(transport);
    const [server, client] = [await join('server', tallying()), await join('client')];
    await server.actors.tally.get('a').pause();
    await expect(
      client.request(addAndGet, { key: 'a', n: 1 }, { timeoutMs: 300 }),
    ).rejects.toBeInstanceOf(RequestTimeoutError);
    // The server counts the time that was left from when the request arrived.
    await until(async () => (await server.health()).backlog.inbox.count === 1);
    const expiredBy = Date.now() + 300;
    await until(() => Date.now() > expiredBy);
    await server.actors.tally.get('a').resume();
    expect((await client.request(addAndGet, { key: 'a', n: 1 })).count).toBe(1);
  });

  test('fromRpc gets its answer once, though caller and handler both die during the call', async () => {
    const { join } = await startNetwork(transport);
    const [clientOptions, serverStorage] = [
      { ...freshStorage(), actors: { caller: caller() } },
      freshStorage(),
    ];
    const began = gate();
    const server = await join('server', {
      ...serverStorage,
      routes: [handle(sayHello, (_, meta) => new Promise(() => began.open(meta.idempotencyKey)))],
    });
    const client = await join('client', clientOptions);
    await client.actors.caller.get('a').create({});
    const key = await began.opened;
    await Promise.all([client.stop({ timeoutMs: 0 }), server.stop({ timeoutMs: 0 })]);
    await join('server', {
      ...serverStorage,
      routes: [handle(sayHello, (_, meta) => ({ greeting: meta.idempotencyKey }))],
    });
    const { actors } = await join('client', clientOptions);
    expect((await actors.caller.get('a').waitFor(isDone)).context).toEqual({ greeting: key });
    expect(await actors.caller.get('a').history()).toHaveLength(1);
  });

  test('fromRpc fails with errors that keep their class through storage', async () => {
    const { join } = await startNetwork(transport);
    await join('server', {
      routes: [handle(sayHello, () => Promise.reject(new StatusError('NOT_FOUND', 'no Alice')))],
    });
    const nobody = caller(({ input }) => ({ message: input, to: 'nobody', timeoutMs: 50 }));
    const { actors } = await join('client', {
      actors: { refused: caller(), nobody: durable(nobody) },
    });
    const errorOf = async (name) => {
      await actors[name].get('a').create({});
      await actors[name].get('a').waitFor(isDone);
      return (await contextOf(actors[name].get('a'))).error;
    };
    expect(await errorOf('refused')).toEqual(new StatusError('NOT_FOUND', 'no Alice'));
    expect(await errorOf('refused')).toMatchObject({ status: 'NOT_FOUND', outcome: 'failed' });
    expect(await errorOf('nobody')).toBeInstanceOf(RequestTimeoutError);
  });

  test('live machines call and reply too', async () => {
    const { add: addRuntime } = await startNetwork(transport);
    const live = (runtime, config, actors) =>
      createActor(
        setup({ actors: { serverconn: fromRuntime(runtime), ...actors } }).createMachine({
          invoke: { src: 'serverconn', systemId: 'serverconn' },
          ...config,
        }),
        { systemId: 'app' },
      ).start();
    live(addRuntime('server', { routes: [route(sayHello, { systemId: 'app' })] }), {
      on: {
        SayHello: {
          actions: reply(
            ({ event }) => event.request,
            ({ event }) => ({ greeting: `Hello, ${event.message.name}` }),
          ),
        },
      },
    });
    const asking = { invoke: { src: 'caller', id: 'caller' } };
    const client = live(
      addRuntime('client'),
      { initial: 'asking', states: { asking } },
      { caller: caller() },
    );
    expect((await waitFor(client.getSnapshot().children.caller, isDone)).context).toEqual({
      greeting: 'Hello, Alice',
    });
  });

  test('admin requests are answered for an admin, and for nobody else', async () => {
    const { join } = await startNetwork(transport);
    const server = await join('server', {
      ...tallying(),
      admins: ['ops'],
      connection: { acceptFrom: ['client'] },
    });
    const [client, ops] = [await join('client'), await join('ops')];
    await Promise.all([nextNotice(server, 'deadLetter'), client.send(sayHello, {})]);
    const admin = ops.client(AdminService);
    expect(await admin.getStatus({})).toMatchObject({
      live: true,
      ready: true,
      actors: ['tally'],
      deadLetters: 1,
      routes: expect.arrayContaining(['counter.v1.CounterService/Add']),
    });
    const [{ id, reason }] = (await admin.listDeadLetters({})).items;
    expect(reason).toBe('UNROUTED');
    for (const call of Object.values(client.client(AdminService)))
      expect(await statusOf(call({}))).toBe('PERMISSION_DENIED');
    const [, { found }] = await Promise.all([
      nextNotice(server, 'deadLetter'),
      admin.retryDeadLetter({ id }),
    ]);
    expect([
      found,
      (await admin.discardDeadLetter({ id })).found,
      (await admin.discardDeadLetter({ id })).found,
    ]).toEqual([true, true, false]);
  });
});
