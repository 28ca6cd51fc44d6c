import { assign, setup } from 'xstate';
import { fromRpc, handle, route, sendToActor, sendToServer, StatusError } from 'xstate-serverconn';
import { createTestActor, createTestWorld } from 'xstate-serverconn/testing';
import { CounterService } from '../../../test/gen/counter/v1/counter_pb.js';
import { counted, counter } from '../../../test/support/counter.js';

const { add, addAndGet } = CounterService.method;
const dayMs = 86_400_000;

const reminder = setup({ actors: { ask: fromRpc(addAndGet) } }).createMachine({
  context: ({ input }) => ({ key: input.key, sent: 0 }),
  initial: 'idle',
  states: {
    idle: {
      on: {
        wait: 'waiting',
        ask: 'asking',
        tell: { actions: sendToActor('counter', 'a', { type: 'add', n: 0 }) },
      },
    },
    waiting: {
      after: {
        [10 * dayMs]: {
          target: 'waiting',
          reenter: true,
          actions: [
            sendToServer(add, ({ context }) => ({ key: context.key, n: context.sent })),
            assign({ sent: ({ context }) => context.sent + 1 }),
          ],
        },
      },
    },
    asking: {
      invoke: {
        src: 'ask',
        input: { n: 4 },
        onDone: { target: 'idle', actions: assign({ answer: ({ event }) => event.output.count }) },
        onError: { target: 'idle', actions: assign({ answer: ({ event }) => event.error.code }) },
      },
    },
  },
});

describe('a test actor', () => {
  test('records what it sends, as its timers fire', () => {
    const { actor, sent, advance } = createTestActor(reminder, { input: { key: 'a' } });
    actor.send({ type: 'tell' });
    actor.send({ type: 'wait' });
    advance(30 * dayMs - 1);
    expect(sent).toMatchObject([
      { kind: 'actor', actor: 'counter', key: 'a', event: { type: 'add' } },
      { kind: 'event', method: 'Add', message: { key: 'a', n: 0 } },
      { kind: 'event', method: 'Add', message: { key: 'a', n: 1 } },
    ]);
  });

  test.each([
    [{ count: 5 }, 5],
    [new StatusError('NOT_FOUND', 'no'), 'NOT_FOUND'],
  ])('has its call answered, case %#', async (response, answer) => {
    const { actor, sent } = createTestActor(reminder);
    actor.send({ type: 'ask' });
    expect(sent).toMatchObject([{ kind: 'request', message: { n: 4 } }]);
    await sent[0].respond(response);
    expect(actor.getSnapshot().context.answer).toBe(answer);
  });
});

describe('a test world', () => {
  let world, client, server;
  const counts = async () => (await server.actors.counter.get('a').getSnapshot())?.context;

  beforeEach(async () => {
    world = createTestWorld();
    const routes = [
      route(add, {
        actor: 'counter',
        key: ({ key }) => key,
        event: ({ n }) => ({ type: 'add', n }),
      }),
      handle(addAndGet, ({ n }) => ({ count: n + 1 })),
    ];
    server = await world.start({ actors: { counter }, routes, connection: { mailbox: 'server' } });
    client = await world.start({
      actors: { reminder, counter },
      connection: { mailbox: 'client', remote: 'server' },
    });
  });
  afterEach(() => world.stop());

  test('fires each timer of a long wait at its own moment, with the link still up', async () => {
    const states = [];
    client.connection.subscribe(({ value }) => value === 'ready' || states.push(value));
    await client.actors.reminder.get('a').send({ type: 'wait' });
    await world.advance(30 * dayMs - 1);
    expect(await counts()).toEqual(counted(2));
    await world.advance(1);
    expect([await counts(), states]).toEqual([counted(3), []]);
  });

  test('holds mail through a partition and a crash', async () => {
    await world.partition(client);
    await client.send(add, { key: 'a', n: 0 });
    await world.advance(dayMs);
    expect([await counts(), client.connection.getSnapshot().matches('ready')]).toEqual([
      undefined,
      false,
    ]);
    await world.heal(client);
    expect(await counts()).toEqual(counted(1));

    await world.partition(client);
    await client.send(add, { key: 'a', n: 1 });
    await world.crash(client);
    await expect(client.send(add, {})).rejects.toMatchObject({ code: 'STOPPED' });
    await world.restart(client);
    expect(await counts()).toEqual(counted(2));
  });

  test('answers a call at once, and times one out only when time passes', async () => {
    const actor = client.actors.reminder.get('a');
    await actor.send({ type: 'ask' });
    await world.settle();
    expect((await actor.getSnapshot()).context.answer).toBe(5);
    await world.crash(server);
    await actor.send({ type: 'ask' });
    await world.advance(29_999);
    expect((await actor.getSnapshot()).value).toBe('asking');
    await world.advance(1);
    expect((await actor.getSnapshot()).context.answer).toBe('REQUEST_TIMEOUT');
  });
});

test('an id is remembered for receiptWindowMs, and then forgotten', async () => {
  const world = createTestWorld();
  try {
    const { actors } = await world.start({ actors: { counter }, receiptWindowMs: dayMs });
    const countAfterRepeat = async () =>
      (await actors.counter.get('a').apply({ type: 'add', n: 0 }, { id: 'same' })).context.count;
    expect(await countAfterRepeat()).toBe(1);
    await world.advance(dayMs - 1);
    expect(await countAfterRepeat()).toBe(1);
    await world.advance(dayMs / 12);
    expect(await countAfterRepeat()).toBe(2);
  } finally {
    await world.stop();
  }
});
