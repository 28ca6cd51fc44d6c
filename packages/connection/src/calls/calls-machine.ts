import { longestTimeoutMs } from '#base';
import type { Incoming } from '#wire';
import { assign, setup, type AnyStateMachine } from 'xstate';
import type { Broadcast } from '../broadcast.js';
import type { Sealed } from '../primitives/sealed.js';
import type { PendingCalls } from './pending-calls.js';

type CallsEvent =
  | Broadcast
  | { type: 'responses'; batch: Sealed<Incoming> }
  /** A deadline has come up that is earlier than the timer. */
  | { type: 'rearm' }
  | { type: 'stopped' };

/** Settles calls batch by batch, sends them again after a reconnect, and keeps their one timer. */
export function createCalls(calls: PendingCalls): AnyStateMachine {
  const { deadlines } = calls;

  return setup({
    types: {} as { context: { polling: boolean; reading: boolean }; events: CallsEvent },
    actions: {
      address: ({ context }, { reconnected }: { reconnected: boolean }) =>
        calls.address(context.polling, context.reading, reconnected),
    },
    guards: { anyDeadline: () => deadlines.delayMs < Infinity },
    delays: { nextDeadline: () => Math.min(deadlines.delayMs, longestTimeoutMs) },
  }).createMachine({
    id: 'calls',
    context: { polling: false, reading: false },
    initial: 'idle',
    on: {
      responses: {
        actions: ({ event }) => event.batch.open().forEach((it) => calls.receive(it)),
      },
      online: {
        actions: [
          assign({ polling: ({ event }) => event.transport.kind === 'poll' }),
          { type: 'address', params: { reconnected: true } },
        ],
      },
      reading: {
        actions: [
          assign({ reading: ({ event }) => event.reading }),
          { type: 'address', params: { reconnected: false } },
        ],
      },
      stopped: '.stopped',
    },
    states: {
      idle: { on: { rearm: { guard: 'anyDeadline', target: 'waiting' } } },
      waiting: {
        on: { rearm: { target: 'waiting', reenter: true } },
        after: {
          nextDeadline: {
            target: 'idle',
            actions: ({ self }) => {
              deadlines.fire();
              self.send({ type: 'rearm' });
            },
          },
        },
      },
      stopped: {},
    },
  });
}
