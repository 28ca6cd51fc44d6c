import { assign, enqueueActions, fromCallback, fromPromise, raise, setup } from 'xstate';
import type { AnyStateMachine } from 'xstate';
import { backoffMs, type Outbox, type OutboxItem, type Transport } from '#protocol';
import { reportFailure, type Environment } from '../environment.js';
import type { News } from '../lifecycle/news.js';
import { Sealed } from '../primitives/sealed.js';
import { flightsOf, fly, type Carrier } from './flight.js';
import { Lanes } from './lanes.js';

interface EgressContext {
  transport: Transport | undefined;
  /** A `take` may find something that the last one did not. */
  stirred: boolean;
  flights: number;
  attempt: number;
}

type EgressEvent =
  News | { type: 'stir' } | { type: 'landed'; stalled: number } | { type: 'lanes.paused' };

/** Empties an outbox into the edge: one batch in flight for each recipient, so in order. */
export function createEgress(
  env: Environment,
  outbox: Outbox,
  delivered: Carrier['delivered'],
): AnyStateMachine {
  const lanes = new Lanes(env);
  const carrier = { env, outbox, lanes, delivered };
  const mayHold = () => outbox.mayHold?.((recipient) => lanes.isOpen(recipient)) ?? true;

  return setup({
    types: {} as { context: EgressContext; events: EgressEvent; tags: 'taking' },
    actors: {
      // A closed lane needs no stir, since it gets one as it opens.
      watch: fromCallback(({ sendBack }) =>
        outbox.watch(() => mayHold() && sendBack({ type: 'stir' })),
      ),
      take: fromPromise<Sealed<OutboxItem>, Transport>(async ({ input: { limits } }) => {
        const { maxEnvelopes, maxBytes } = limits;
        return new Sealed(await outbox.take({ skip: lanes.closed, maxEnvelopes, maxBytes }));
      }),
    },
    actions: {
      stir: assign({ stirred: true }),
      launch: enqueueActions(({ context, enqueue, self }, items: Sealed<OutboxItem>) => {
        const { transport } = context;
        if (!transport || items.size === 0) return;
        const flights = flightsOf(transport, items.open());
        // At once, since the guards of this very step ask which lanes are open.
        for (const flight of flights) {
          void fly(carrier, transport, flight).then(({ stalled }) =>
            self.send({ type: 'landed', stalled }),
          );
        }
        enqueue.assign({ flights: context.flights + flights.length, stirred: true });
      }),
    },
    guards: {
      canTake: ({ context: { transport, stirred, flights } }) =>
        stirred && transport !== undefined && flights < transport.limits.maxSends && mayHold(),
      offline: ({ context }) => !context.transport,
    },
    delays: {
      backoff: ({ context }) => backoffMs(context.attempt, env.settings),
      nextRetry: () => lanes.nextRetryMs,
    },
  }).createMachine({
    id: 'egress',
    type: 'parallel',
    context: { transport: undefined, stirred: false, flights: 0, attempt: 0 },
    on: {
      stir: { actions: 'stir' },
      closing: { actions: 'stir' },
      online: {
        actions: assign(({ event }) => {
          lanes.reset();
          return { transport: event.transport, stirred: true };
        }),
      },
      offline: { actions: assign({ transport: undefined }) },
      landed: {
        actions: enqueueActions(({ context, event, enqueue }) => {
          enqueue.assign({ flights: context.flights - 1, stirred: true });
          if (event.stalled > 0) enqueue.raise({ type: 'lanes.paused' });
        }),
      },
    },
    states: {
      outbox: {
        initial: 'idle',
        states: {
          idle: { always: { guard: 'canTake', target: 'taking' } },
          taking: {
            tags: 'taking',
            entry: assign({ stirred: false }),
            always: { guard: 'offline', target: 'idle' },
            invoke: {
              src: 'take',
              input: ({ context }) => context.transport!,
              onDone: {
                target: 'idle',
                actions: [
                  assign({ attempt: 0 }),
                  { type: 'launch', params: ({ event }) => event.output },
                ],
              },
              onError: {
                target: 'backingOff',
                actions: [
                  assign({ attempt: ({ context }) => context.attempt + 1, stirred: true }),
                  ({ context, event }) =>
                    reportFailure(env, 'egress', event.error, context.attempt),
                ],
              },
            },
          },
          backingOff: { always: { guard: 'offline', target: 'idle' }, after: { backoff: 'idle' } },
        },
      },
      lanes: {
        initial: 'offline',
        states: {
          offline: { always: { guard: ({ context }) => !!context.transport, target: 'online' } },
          online: {
            entry: raise({ type: 'lanes.paused' }),
            invoke: { src: 'watch' },
            always: { guard: 'offline', target: 'offline' },
            initial: 'flowing',
            states: {
              flowing: {
                on: { 'lanes.paused': { guard: () => lanes.anyPaused, target: 'backingOff' } },
              },
              backingOff: {
                on: { 'lanes.paused': { target: 'backingOff', reenter: true } },
                after: {
                  nextRetry: {
                    target: 'flowing',
                    actions: [
                      assign(() => {
                        lanes.resumeDue();
                        return { stirred: true };
                      }),
                      raise({ type: 'lanes.paused' }),
                    ],
                  },
                },
              },
            },
          },
        },
      },
    },
  });
}
