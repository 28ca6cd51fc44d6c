import { assign, emit, enqueueActions, fromPromise, setup } from 'xstate';
import {
  deliveryOf,
  fromRpc,
  handle,
  reply,
  route,
  sendToActor,
  sendToServer,
} from 'xstate-serverconn';
import { CounterService } from '../gen/counter/v1/counter_pb.js';
import { HelloService } from '../gen/hellotest/v1/hello_pb.js';

export const { add, echo } = CounterService.method;
const { addAndGet } = CounterService.method;
export const { sayHello, sayGoodbye } = HelloService.method;

export const actorKeys = ['a', 'b', 'c'];
/** Its events go straight to the server's actor. */
export const directKey = 'direct';
/** Its events go to the server's event handler. */
export const handledKey = 'handled';
/** No trouble is this actor's own. */
export const bystanderKey = 'bystander';
export const killerKey = 'killer';

/** Long enough that no storm outlasts it. */
export const patienceMs = 590_000;

const append = (list, item) => assign({ [list]: (args) => [...args.context[list], item(args)] });
const eventNumber = ({ event }) => event.n;

/**
 * The two sides' machines and routes. Whatever escapes from them is told to `witness`. Each piece of
 * their code calls `meet`, through which troubles slow it, fail it or end its process.
 */
export function application(clock, witness, meet) {
  function perform(place, fact) {
    witness('attempt', { ...fact, place });
    meet(place, fact);
    witness(place, fact);
  }

  const errand = setup({
    actors: {
      work: fromPromise(async ({ input, self }) =>
        perform('invoke', { ...input, ...deliveryOf(self) }),
      ),
      ask: fromRpc(addAndGet, { timeoutMs: patienceMs }),
    },
    delays: { nap: ({ context }) => context.napMs },
  }).createMachine({
    context: ({ input }) => input,
    initial: 'napping',
    states: {
      napping: {
        entry: assign({ sleptAt: () => clock.now() }),
        after: {
          nap: {
            target: 'working',
            actions: assign(({ context }) => {
              meet('timer', context);
              return { wokeAt: clock.now() };
            }),
          },
        },
      },
      working: {
        invoke: {
          src: 'work',
          input: ({ context }) => ({ key: context.key, n: context.n }),
          onDone: 'asking',
        },
      },
      asking: {
        invoke: {
          src: 'ask',
          input: ({ context }) => ({ key: context.key, n: context.n }),
          onDone: {
            target: 'done',
            actions: assign({ position: ({ event }) => event.output.count }),
          },
        },
      },
      done: { type: 'final' },
    },
    output: ({ context }) => context,
  });

  const source = setup({
    actors: { errand },
    actions: {
      note: ({ context: { key, seen }, event: { n }, self }) =>
        perform('action', { key, n, position: seen.length, ...deliveryOf(self) }),
    },
  }).createMachine({
    context: ({ input }) => ({ key: input.key, seen: [], errands: [] }),
    on: {
      add: {
        actions: [
          assign({ stamp: ({ context: { key }, event: { n } }) => meet('step', { key, n }) }),
          append('seen', eventNumber),
          sendToServer(add, ({ context, event }) => ({ key: context.key, n: event.n })),
          'note',
          emit(({ context, event }) => ({
            type: 'added',
            n: event.n,
            position: context.seen.length,
          })),
          enqueueActions(({ context, event: { n, napMs }, enqueue }) => {
            if (napMs !== undefined)
              enqueue.spawnChild('errand', {
                id: `errand${n}`,
                input: { key: context.key, n, napMs },
              });
          }),
        ],
      },
      'xstate.done.actor.*': { actions: append('errands', ({ event }) => event.output) },
    },
  });

  const sink = setup({}).createMachine({
    context: { seen: [], asked: [] },
    on: {
      Add: {
        actions: [
          assign({ stamp: ({ event }) => meet('sink', event.message) }),
          append('seen', ({ event }) => event.message.n),
          sendToActor(
            'mirror',
            ({ event }) => event.message.key,
            ({ event }) => ({ type: 'add', n: event.message.n }),
          ),
        ],
      },
      AddAndGet: {
        actions: [
          append('asked', ({ event }) => event.message.n),
          reply(
            ({ event }) => event.request,
            ({ context }) => ({ count: context.asked.length }),
          ),
        ],
      },
    },
  });

  const mirror = setup({}).createMachine({
    context: { seen: [] },
    on: { add: { actions: append('seen', eventNumber) } },
  });

  const greet = async ({ name }) => {
    witness('greeting', { name });
    await new Promise((resolve) => clock.setTimeout(resolve, name.length * 20));
    return { greeting: `Hello, ${name}` };
  };

  return {
    client: { actors: { source }, routes: [] },
    server: {
      actors: { sink, mirror },
      routes: [
        ...[add, addAndGet].map((method) =>
          route(method, { actor: 'sink', key: ({ key }) => key }),
        ),
        handle(sayHello, greet),
        // A route of its own, since an event that is held keeps those behind it waiting.
        handle(echo, (_, { idempotencyKey }) => {
          perform('echo', { key: killerKey, n: 0, idempotencyKey });
          return {};
        }),
        handle(sayGoodbye, ({ name }, { idempotencyKey }) => {
          perform('handler', { key: handledKey, n: Number(name), idempotencyKey });
          return {};
        }),
      ],
    },
  };
}
