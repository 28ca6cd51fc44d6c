import { assign, fromPromise, setup } from 'xstate';
import { createRuntime, deliveryOf, handle, route } from 'xstate-serverconn';
import { createEdge } from 'xstate-serverconn/edge';
import { CounterService } from '../../gen/counter/v1/counter_pb.js';
import { HelloService } from '../../gen/hellotest/v1/hello_pb.js';
import { fold } from '../../support/counter.js';

// One process of a service, on either version: an `edge`, a `replica`, or a `sender` that hosts
// nothing. It runs its parent's commands, and tells it of every effect and every error that it logs.

const { role, database, listen, edges, stuck } = JSON.parse(process.argv[2]);
const { add, echo } = CounterService.method;
const { sayHello } = HelloService.method;

const tellEffect = (name, { idempotencyKey }) => process.send({ effect: { name, idempotencyKey } });

const counter = setup({
  actions: {
    publish: ({ self, context, event }) =>
      tellEffect(`${context.key} ${event.n}`, deliveryOf(self)),
  },
  actors: {
    work: fromPromise(async ({ self, input }) => {
      tellEffect(`${input.key} work`, deliveryOf(self));
      if (stuck) await new Promise(() => {});
    }),
  },
}).createMachine({
  context: ({ input }) => ({ key: input.key, count: 0, hash: 0 }),
  on: {
    fail: {
      actions: assign(() => {
        throw new Error('This step always fails.');
      }),
    },
    add: {
      actions: [
        assign(({ context, event }) => ({
          count: context.count + 1,
          hash: fold(context.hash, event.n),
        })),
        'publish',
      ],
    },
  },
  initial: 'working',
  states: {
    working: { invoke: { src: 'work', input: ({ context }) => context, onDone: 'worked' } },
    worked: {},
  },
});

const nothing = () => {};
const tellError = (fields, message) => process.send({ logged: { message, ...fields } });
const logger = { debug: nothing, info: nothing, warn: nothing, error: tellError };

const service =
  role === 'edge'
    ? createEdge({ database, logger, listen })
    : createRuntime({
        database,
        logger,
        host: role === 'replica',
        actors: { counter },
        connection: { edge: edges, mailbox: 'service', remote: 'service', retryMaxMs: 500 },
        routes: [
          route(add, {
            actor: 'counter',
            key: ({ key }) => key,
            event: ({ n }) => ({ type: 'add', n }),
          }),
          handle(sayHello, ({ name }, meta) => (tellEffect(name, meta), {})),
          handle(echo, (blob) => blob),
        ],
      });

const actor = (key) => service.actors.counter.get(key);

const commands = {
  start: () => service.start(),
  stop: () => service.stop({ timeoutMs: 3000 }),
  health: () => service.health(),
  send: (key, n) => actor(key).send({ type: 'add', n }),
  apply: (key, n) => actor(key).apply({ type: 'add', n }),
  mail: (key, n) => service.send(add, { key, n }),
  greet: (key, n) => service.send(sayHello, { name: `${key} ${n}` }),
  call: () => service.request(echo, {}),
  list: (status) => service.actors.counter.list(status ? { status } : {}),
  fail: (key) => actor(key).send({ type: 'fail' }),
  resume: (key, options) => actor(key).resume(options),
  delete: (key) => actor(key).delete(),
  async read(key) {
    const snapshot = await actor(key).getSnapshot();
    return { state: snapshot?.value, count: 0, ...snapshot?.context };
  },
};

process.on('disconnect', () => process.exit());
process.on('message', ({ id, command, args }) =>
  commands[command](...args).then(
    (result) => process.send({ id, result }),
    ({ code, message }) => process.send({ id, error: { code, message } }),
  ),
);
