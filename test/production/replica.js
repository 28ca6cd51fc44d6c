import { setTimeout as delay } from 'node:timers/promises';
import { assign, fromCallback, fromPromise, setup } from 'xstate';
import { createRuntime, deliveryOf, handle } from 'xstate-serverconn';
import { CounterService } from '../gen/counter/v1/counter_pb.js';
import { HelloService } from '../gen/hellotest/v1/hello_pb.js';

// One replica of an application that misbehaves on request. It tells its parent what it runs.

const { database, schema, edge, mended } = JSON.parse(process.argv[2]);
const tell = (what, key) => process.send({ what, key });
const block = (ms) => void Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);

const harms = {
  none() {},
  exit: () => process.exit(9),
  killSoon: () => delay(200).then(() => process.kill(process.pid, 'SIGKILL')),
  throwLater: () => new Promise(() => setTimeout(() => JSON.parse('{'), 1800)),
  hang: () => block(Infinity),
  outlastLeases: () => block(12_000),
  neverEnd: () => new Promise(() => {}),
  compute: () => block(5),
  fillMemory() {
    for (const kept = []; ;) kept.push(Array.from({ length: 1e6 }).fill(1));
  },
};

const harmful = (harm) => (tell('ran', harm), harms[harm]());
const run = mended ? () => {} : harmful;
const count = assign({ count: ({ context }) => context.count + 1 });
const act = mended ? () => {} : ({ event }) => run(event.harm);

const worker = setup({
  actions: { act, innocent() {} },
  actors: { work: fromPromise(async ({ input }) => run(input)) },
}).createMachine({
  context: { count: 0 },
  initial: 'idle',
  states: {
    idle: { on: { invoke: 'working' } },
    working: {
      invoke: {
        src: 'work',
        input: ({ event }) => event.harm,
        onDone: { target: 'idle', actions: count },
        onError: 'failed',
      },
    },
    failed: {},
  },
  on: {
    act: { actions: [count, 'innocent', 'act', 'innocent'] },
    step: { actions: [assign(({ event }) => (harms[event.harm](), {})), count] },
  },
});

const listening = new Set();
const listen = fromCallback(({ input }) => (listening.add(input), () => listening.delete(input)));
const bystander = setup({ actors: { listen } }).createMachine({
  context: ({ input }) => input,
  invoke: { src: 'listen', input: ({ context }) => context.key },
});

/** Each of these fails for as long as the parent says that their dependency is down. */
let down = true;
const reach = () => {
  if (down) throw new Error('503');
};
const note = assign({ seen: ({ context, event }) => [...context.seen, event.n] });
const called = ({ key, n }, self) => (
  reach(),
  process.send({ what: 'called', key, n, ...deliveryOf(self) })
);
const dependent = setup({
  actions: { call: async ({ context, event, self }) => called({ ...context, ...event }, self) },
  actors: { call: fromPromise(async ({ input, self }) => called(input, self)) },
}).createMachine({
  context: ({ input }) => ({ key: input.key, seen: [], toCall: [] }),
  on: {
    act: { actions: [note, 'call'] },
    invoke: {
      actions: [note, assign({ toCall: ({ context, event }) => [...context.toCall, event.n] })],
    },
    step: { actions: [note, assign(() => (reach(), {}))] },
  },
  initial: 'idle',
  states: {
    idle: { always: { guard: ({ context }) => context.toCall.length > 0, target: 'calling' } },
    calling: {
      invoke: {
        src: 'call',
        input: ({ context }) => ({ key: context.key, n: context.toCall[0] }),
        onDone: {
          target: 'idle',
          actions: assign({ toCall: ({ context }) => context.toCall.slice(1) }),
        },
      },
    },
  },
});

const nothing = () => {};
const runtime = createRuntime({
  database,
  schema,
  actors: { worker, bystander, dependent },
  connection: edge && { edge, mailbox: 'server' },
  routes: edge && [
    handle(CounterService.method.add, mended ? nothing : async ({ key }) => run(key)),
    handle(
      HelloService.method.sayHello,
      async ({ name }) => (await run(name), { greeting: 'done' }),
    ),
  ],
  logger: {
    debug: nothing,
    info: nothing,
    error: nothing,
    warn: (_, message) => message.includes('taken for dead') && tell('evicted'),
  },
});

let longestStallMs = 0;
let tickedAt;
const answers = {
  heal: () => void (down = false),
  listening: () => [...listening],
  heapBytes: () => (globalThis.gc(), process.memoryUsage().heapUsed),
  longestStallMs: () => longestStallMs,
  stop: () => runtime.stop({ timeoutMs: 0 }),
};
process.on('message', async ({ ask }) => process.send({ what: ask, answer: await answers[ask]() }));
process.on('disconnect', () => process.exit());

await runtime.start();
setInterval(() => {
  const now = performance.now();
  longestStallMs = Math.max(longestStallMs, now - (tickedAt ?? now));
  tickedAt = now;
}, 1);
tell('started');
