import { assign, fromCallback, fromPromise, sendTo, setup } from 'xstate';
import { durable, fromRpc, handle, StatusError } from 'xstate-serverconn';
import { HelloService } from '../gen/hellotest/v1/hello_pb.js';
import { upTo } from '../support/counter.js';
import { contextOf, gate } from '../support/runtimes.js';
import {
  dependency,
  minuteMs,
  pass,
  start,
  started,
  summaryOf,
  working,
  world,
} from './outages.js';

const { sayHello } = HelloService.method;

test('only the effect at fault is tried, and other promises start again once it has passed', async () => {
  const service = dependency();
  const log = [];
  const machine = setup({
    actors: {
      other: fromPromise(
        ({ signal }) =>
          new Promise(() => (log.push('start'), (signal.onabort = () => log.push('stop')))),
      ),
      work: fromPromise(async () => service.call(0)),
    },
  }).createMachine({ invoke: [{ src: 'other' }, { src: 'work' }] });
  await (await start(machine)).actors.job.get('a').create({});
  await pass(2 * minuteMs);
  expect(log).toEqual(['start', 'stop']);
  service.down = false;
  await pass(minuteMs);
  expect([log, service.done()]).toEqual([['start', 'stop', 'start'], [0]]);
});

test('a try that never ends holds up its actor for a minute, and no longer', async () => {
  let runs = 0;
  const hangs = fromPromise(() =>
    runs++ === 0 ? Promise.reject(new Error('503')) : new Promise(() => {}),
  );
  const actor = (await start(working(hangs))).actors.job.get('a');
  await actor.send({ type: 'go', n: 0 });
  await world.settle();
  await actor.send({ type: 'abandon' });
  await pass(minuteMs);
  expect((await actor.getSnapshot()).value).toBe('working');
  await pass(1000);
  expect([(await actor.getSnapshot()).value, runs]).toEqual(['idle', 2]);
});

test.each([
  [
    'its onError throws',
    () => Promise.reject(new Error('no')),
    { onError: { actions: assign(() => JSON.parse('{')) } },
  ],
  [
    'what the machine keeps of its result cannot be stored',
    async () => () => {},
    { onDone: { actions: assign({ kept: ({ event }) => event.output }) } },
  ],
])('a promise does not run again because %s', async (_, work, more) => {
  let runs = 0;
  const src = fromPromise(() => (runs++, work()));
  const runtime = await start(setup({}).createMachine({ invoke: { src, ...more } }));
  await runtime.actors.job.get('a').create({});
  await pass(minuteMs);
  expect([(await summaryOf(runtime)).status, runs]).toEqual(['suspended', 1]);
});

test('a call that times out with no onError is made again, under its key', async () => {
  const machine = working(
    fromRpc(sayHello, ({ input }) => ({
      message: { name: JSON.stringify(input) },
      timeoutMs: 5000,
    })),
  );
  const client = await start(durable(machine), {
    connection: { mailbox: 'client', remote: 'server' },
  });
  const actor = client.actors.job.get('a');
  await actor.send({ type: 'go', n: 0 });
  await pass(minuteMs);
  await actor.send({ type: 'go', n: 1 });
  expect((await summaryOf(client)).status).toBe('suspended');
  const asked = [];
  const routes = [handle(sayHello, ({ name }) => (asked.push(name), {}))];
  started.push(await world.start({ connection: { mailbox: 'server' }, routes }));
  await pass(minuteMs + 5000);
  expect([asked, (await actor.getSnapshot()).value]).toEqual([['0', '1'], 'idle']);
});

describe('a call that is answered with a failure', () => {
  async function keysAsked(error, options) {
    const keys = [];
    const answer = (_, { idempotencyKey }) => {
      if (keys.push(idempotencyKey) < 7) throw error;
      return {};
    };
    const schema = `server ${started.length} ${Math.random()}`;
    const routes = [handle(sayHello, answer)];
    started.push(await world.start({ schema, connection: { mailbox: schema }, routes }));
    const call = fromRpc(sayHello, () => ({ message: {}, ...options }));
    const client = await start(working(call), {
      connection: { mailbox: `client of ${schema}`, remote: schema },
    });
    await client.actors.job.get('a').send({ type: 'go', n: 0 });
    await pass(minuteMs);
    return [keys.length, new Set(keys).size, (await summaryOf(client)).value];
  }

  test('is made again under a new key, since the old one would get the same answer', async () => {
    expect(await keysAsked(new Error('503'))).toEqual([7, 7, 'idle']);
  });

  test.each([
    ['its outcome is in doubt', new StatusError('DEADLINE_EXCEEDED', 'slow'), {}],
    ['the key is the user’s', new Error('503'), { idempotencyKey: 'mine' }],
  ])('keeps its key where %s', async (_, error, options) => {
    expect(await keysAsked(error, options)).toEqual([1, 1, 'working']);
  });
});

test('an action that needs the socket of a callback gets it, also after a restart', async () => {
  const service = dependency();
  let connected = false;
  const socket = fromCallback(() => {
    const connecting = setImmediate(() => (connected = true));
    return () => (clearImmediate(connecting), (connected = false));
  });
  const write = ({ event }) => (connected ? service.call(event.n) : JSON.parse('{'));
  const machine = setup({}).createMachine({
    invoke: { src: socket },
    on: { go: { actions: write } },
  });
  const first = await start(machine);
  await first.actors.job.get('a').send({ type: 'go', n: 0 });
  await pass(minuteMs);
  expect([connected, (await summaryOf(first)).status]).toEqual([true, 'suspended']);
  await world.crash(first);
  service.down = false;
  await (await start(machine)).actors.job.get('a').send({ type: 'go', n: 1 });
  await pass(2 * minuteMs);
  expect(service.done()).toEqual([0, 1]);
});

test('a callback that throws at an event gets it again, and those behind it', async () => {
  const service = dependency();
  const src = fromCallback(({ receive }) => receive(({ n }) => service.call(n)));
  const machine = setup({}).createMachine({
    invoke: { id: 'socket', src },
    on: { go: { actions: sendTo('socket', ({ event }) => event) } },
  });
  const actor = (await start(machine)).actors.job.get('a');
  await Promise.all(upTo(3).map((n) => actor.send({ type: 'go', n })));
  await pass(minuteMs);
  await actor.send({ type: 'go', n: 3 });
  service.down = false;
  await pass(2 * minuteMs);
  expect(service.done()).toEqual([0, 1, 2, 3]);
});

test.each([
  ['resume', (actor) => actor.resume()],
  ['a pause', (actor) => actor.pause().then(() => actor.resume())],
])('%s in the middle of a try lets no event past it', async (_, interfere) => {
  const { open, opened } = gate();
  const done = [];
  let runs = 0;
  const work = async ({ input }) => {
    if (runs++ === 0) throw new Error('503');
    done.push(await opened.then(() => input));
  };
  const actor = (await start(working(fromPromise(work)))).actors.job.get('a');
  await actor.send({ type: 'go', n: 0 });
  await pass(1000);
  await actor.send({ type: 'go', n: 1 });
  await interfere(actor);
  await pass(1000);
  open();
  await pass(1000);
  expect(done).toEqual([0, 1]);
});

test('the end of a try is found behind all that a callback has sent', async () => {
  const service = dependency();
  let say;
  const machine = setup({})
    .createMachine({
      invoke: { src: fromCallback(({ sendBack }) => void (say = sendBack)) },
      ...working(undefined).config,
    })
    .provide({ actors: { work: fromPromise(async ({ input }) => service.call(input)) } });
  const runtime = await start(machine);
  await runtime.actors.job.get('a').send({ type: 'go', n: 0 });
  await pass(500);
  for (const _ of upTo(600)) say({ type: 'noise', pad: 'x'.repeat(600) });
  await runtime.actors.job.get('a').send({ type: 'go', n: 1 });
  service.down = false;
  await pass(5000);
  expect(service.done()).toEqual([0, 1]);
});

test('a migrate that throws does not make an actor forget the invoke that it waits for', async () => {
  const service = dependency();
  const machine = working(fromPromise(async ({ input }) => service.call(input)));
  let runtime = await start(machine);
  const deploy = async (migrate) => {
    await world.crash(runtime);
    runtime = await start(durable(machine, { version: 2, migrate }));
    await pass(minuteMs);
  };
  await runtime.actors.job.get('a').send({ type: 'go', n: 0 });
  await pass(minuteMs);
  await runtime.actors.job.get('a').send({ type: 'go', n: 1 });
  await deploy(() => JSON.parse('{'));
  service.down = false;
  await deploy((snapshot) => snapshot);
  expect([service.done(), await contextOf(runtime.actors.job.get('a'))]).toEqual([
    [0, 1],
    { seen: [0, 1] },
  ]);
});

test('an actor that is behind on its actions goes on when they have finished during a pause', async () => {
  const { open, opened } = gate();
  const machine = setup({}).createMachine({
    context: { n: 0 },
    on: { go: { actions: [assign({ n: ({ context }) => context.n + 1 }), () => opened] } },
  });
  const actor = (await start(machine)).actors.job.get('a');
  await Promise.all(upTo(10).map(() => actor.send({ type: 'go', pad: 'x'.repeat(100_000) })));
  await world.settle();
  await actor.pause();
  await world.settle();
  open();
  await pass(1000);
  expect(await contextOf(actor)).toEqual({ n: 4 });
  await actor.resume();
  await pass(1000);
  expect(await contextOf(actor)).toEqual({ n: 10 });
});

test('an actor is suspended however many attempts it is allowed', async () => {
  const named = (name) => setup({}).createMachine({ initial: name, states: { [name]: {} } });
  const first = await start(named('old'));
  await first.actors.job.get('a').create({});
  await world.crash(first);
  const retry = { attempts: Number.MAX_SAFE_INTEGER };
  const second = await start(durable(named('new'), { retry, version: 2 }));
  await second.actors.job.get('a').send({ type: 'go' });
  await world.settle();
  expect((await summaryOf(second)).status).toBe('suspended');
});
