import { backoffMs } from '#base';
import { assign, enqueueActions, fromCallback, fromPromise, raise, setup } from 'xstate';
import type { AnyStateMachine } from 'xstate';
import type { Broadcast } from '../broadcast.js';
import { reportFailure, type Environment } from '../environment.js';
import { Sealed } from '../primitives/sealed.js';
import type { Outbox, OutboxItem } from '../seams/outbox.js';
import type { Transport } from '../seams/transport.js';
import { Lanes } from './lanes.js';
import { batchesOf, sendBatch, type EgressParts } from './send-batch.js';

interface EgressContext {
  transport: Transport | undefined;
  /** A `take` may find something that the last one did not. */
  mayHaveMail: boolean;
  sending: number;
  attempt: number;
}

type EgressEvent =
  Broadcast | { type: 'wake' } | { type: 'sent'; stalled: number } | { type: 'lanes.paused' };

/** Empties an outbox into the edge: one batch in flight for each recipient, so in order. */
export function createEgress(
  env: Environment,
  outbox: Outbox,
  delivered: EgressParts['delivered'],
): AnyStateMachine {
  const lanes = new Lanes(env);
  const parts = { env, outbox, lanes, delivered };
  const mayHold = () => outbox.mayHold?.((recipient) => lanes.isOpen(recipient)) ?? true;

  return setup({
    types: {} as { context: EgressContext; events: EgressEvent; tags: 'taking' },
    actors: {
      // A closed lane is looked at when it opens, so new mail for it wakes nobody.
      watch: fromCallback(({ sendBack }) =>
        outbox.watch(() => mayHold() && sendBack({ type: 'wake' })),
      ),
      take: fromPromise<Sealed<OutboxItem>, Transport>(async ({ input: { limits } }) => {
        const { maxEnvelopes, maxBytes } = limits;
        return new Sealed(await outbox.take({ skip: lanes.closed, maxEnvelopes, maxBytes }));
      }),
    },
    actions: {
      wake: assign({ mayHaveMail: true }),
      send: enqueueActions(({ context, enqueue, self }, items: Sealed<OutboxItem>) => {
        const { transport } = context;
        if (!transport || items.size === 0) return;
        const batches = batchesOf(transport, items.open());
        // At once, since the guards of this very step ask which lanes are open.
        for (const batch of batches) {
          void sendBatch(parts, transport, batch).then(({ stalled }) =>
            self.send({ type: 'sent', stalled }),
          );
        }
        enqueue.assign({ sending: context.sending + batches.length, mayHaveMail: true });
      }),
    },
    guards: {
      canTake: ({ context: { transport, mayHaveMail, sending } }) =>
        mayHaveMail && transport !== undefined && sending < transport.limits.maxSends && mayHold(),
      offline: ({ context }) => !context.transport,
    },
    delays: {
      backoff: ({ context }) => backoffMs(context.attempt, env.settings),
      nextRetry: () => lanes.nextRetryMs,
    },
  }).createMachine({
    id: 'egress',
    type: 'parallel',
    context: { transport: undefined, mayHaveMail: false, sending: 0, attempt: 0 },
    on: {
      wake: { actions: 'wake' },
      closing: { actions: 'wake' },
      online: {
        actions: assign(({ event }) => {
          lanes.reset();
          return { transport: event.transport, mayHaveMail: true };
        }),
      },
      offline: { actions: assign({ transport: undefined }) },
      sent: {
        actions: enqueueActions(({ context, event, enqueue }) => {
          enqueue.assign({ sending: context.sending - 1, mayHaveMail: true });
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
            entry: assign({ mayHaveMail: false }),
            always: { guard: 'offline', target: 'idle' },
            invoke: {
              src: 'take',
              input: ({ context }) => context.transport!,
              onDone: {
                target: 'idle',
                actions: [
                  assign({ attempt: 0 }),
                  { type: 'send', params: ({ event }) => event.output },
                ],
              },
              onError: {
                target: 'backingOff',
                actions: [
                  assign({ attempt: ({ context }) => context.attempt + 1, mayHaveMail: true }),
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
                        return { mayHaveMail: true };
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
