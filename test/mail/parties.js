import { create, toBinary } from '@bufbuild/protobuf';
import { assign, createActor, setup } from 'xstate';
import { fromRpc, fromRuntime, reply } from 'xstate-serverconn';
import { HelloService } from '../gen/hellotest/v1/hello_pb.js';

export const { sayHello, sayGoodbye } = HelloService.method;

/** Makes one durable call of `SayHello`. Its input is `{ call: { name, ...options } }`. */
export const caller = setup({
  actors: {
    hello: fromRpc(sayHello, ({ input: { name = '', ...options } }) => ({
      message: { name },
      ...options,
    })),
  },
}).createMachine({
  context: ({ input }) => ({ call: input.call }),
  initial: 'calling',
  states: {
    calling: {
      invoke: {
        src: 'hello',
        input: ({ context }) => context.call,
        onDone: { target: 'done', actions: assign({ end: ({ event }) => event.output.greeting }) },
        onError: {
          target: 'done',
          actions: assign({ end: ({ event }) => event.error.status ?? event.error.code }),
        },
      },
    },
    done: { type: 'final' },
  },
});

/** The greeting that a `caller` got, or the status or code of its error. */
export async function endOf(runtime, key) {
  const actor = runtime.actors.caller.get(key);
  return (await actor.waitFor(({ status }) => status === 'done', { timeoutMs: 20_000 })).context
    .end;
}

export async function callDurably(runtime, key, call = {}) {
  await runtime.actors.caller.get(key).create({ call: { name: key, ...call } });
  return endOf(runtime, key);
}

/** The same for a live call. */
export const callLive = (runtime, name, options) =>
  runtime.request(sayHello, { name }, { timeoutMs: 20_000, ...options }).then(
    ({ greeting }) => greeting,
    (error) => error.status ?? error.code,
  );

export const greet = ({ name }) => ({ greeting: `Hello, ${name}` });

/** Holds each `SayHello` until it is told `answer`. */
export const holder = setup({}).createMachine({
  context: {},
  on: {
    SayHello: { actions: assign({ request: ({ event }) => event.request }) },
    tick: { actions: assign({ hasTicked: true }) },
    answer: {
      actions: [
        reply(
          ({ context }) => context.request,
          ({ event }) => event.with,
        ),
        assign({ request: undefined }),
      ],
    },
  },
});

/** Waits until a `holder` has a request, and answers it some steps later. */
export async function answerHeld(actor, answer) {
  await actor.waitFor(({ context }) => context.request !== undefined, { timeoutMs: 20_000 });
  await actor.apply({ type: 'tick' });
  await actor.apply({ type: 'answer', with: answer });
}

/** Starts the runtime under a live actor, whose system id is `app`. */
export const startLive = (runtime, config) =>
  createActor(
    setup({ actors: { serverconn: fromRuntime(runtime) } }).createMachine({
      invoke: { src: 'serverconn', systemId: 'serverconn' },
      ...config,
    }),
    { systemId: 'app' },
  ).start();

/** An envelope's `body`, as a plain `mailbox.v1` client gives it. */
export const packed = (schema, message) => ({
  type_url: `type.googleapis.com/${schema.typeName}`,
  value: toBinary(schema, create(schema, message)),
});

/** A plain client's envelope for a method: a request if it has a `correlationId`, else an event. */
export const envelopeFor = (method, message, { correlationId, ...fields }) => ({
  protocolVersion: 1,
  arkProtocolVersion: 1,
  msgId: correlationId,
  body: packed(method.input, message),
  rpc: {
    kind: correlationId ? 1 : 3,
    service: method.parent.typeName,
    method: method.name,
    replyTo: fields.sender,
    correlationId,
  },
  ...fields,
});
