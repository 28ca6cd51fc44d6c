import { assign, not, raise, sendParent, type AnyStateMachine } from 'xstate';
import type { Environment } from '../environment.js';
import type { Dispatcher } from '../routing/dispatcher.js';
import { Cursors } from './cursors.js';
import { ingressSetup, type IngressContext } from './ingress-setup.js';
import type { PulledBatch } from './pulled-batch.js';

type Args = { context: IngressContext };

const input = ({ context }: Args) => context;
const outputOf = ({ event }: { event: { output: PulledBatch } }) => event.output;

const countFailure = (counter: 'attempt' | 'ackAttempt') =>
  ({
    type: 'countFailure',
    params: ({ event: { error } }: { event: { error: unknown } }) => ({ error, counter }),
  }) as const;

const failed = (target: string) => ({ target, actions: countFailure('attempt') });
const interrupted = { guard: 'interrupted', target: 'idle' } as const;
const leaseLost = { guard: not('holdsLease'), target: 'idle' } as const;
const ackOrRecord = [{ guard: 'ackIsDue', target: 'acking' }, { target: 'recording' }] as const;

/**
 * Reads the mailbox. `mail` pulls, dispatches and commits, and `ack` follows it, so that no pull waits
 * for an ack. The other regions hold the conditions under which those two work.
 */
export function createIngress(env: Environment, dispatcher: Dispatcher): AnyStateMachine {
  const pull = (responsesOnly: boolean) =>
    ({
      src: 'pull',
      input: ({ context }: Args) => ({ ...context, responsesOnly }),
      onDone: { target: 'dispatching', actions: { type: 'keep', params: outputOf } },
      onError: failed('backingOff'),
    }) as const;

  return ingressSetup(env, dispatcher).createMachine({
    id: 'ingress',
    type: 'parallel',
    context: {
      transport: undefined,
      reconciledWith: undefined,
      cursors: new Cursors(),
      batch: undefined,
      attempt: 0,
      ackAttempt: 0,
    },
    on: {
      online: { actions: assign({ transport: ({ event }) => event.transport }) },
      offline: { actions: assign({ transport: undefined }) },
    },
    states: {
      // Of a mailbox's processes, only the one that holds its lease reads it.
      lease: {
        initial: 'released',
        on: { reading: { guard: ({ event }) => !event.reading, target: '.released' } },
        states: {
          released: { on: { reading: { guard: ({ event }) => event.reading, target: 'granted' } } },
          // A commit from the last lease may still be in flight, and the cursors are read after it.
          granted: { always: { guard: 'mailIsIdle', target: 'loading' } },
          loading: {
            invoke: {
              src: 'load',
              onDone: {
                target: 'held',
                actions: assign(({ event }) => ({ cursors: event.output, attempt: 0 })),
              },
              onError: failed('backingOff'),
            },
          },
          backingOff: { after: { backoff: 'loading' } },
          held: {},
        },
      },
      application: {
        initial: env.settings.autoEnable ? 'enabled' : 'disabled',
        on: {
          enabled: [
            { guard: ({ event }) => event.enabled, target: '.enabled' },
            { target: '.disabled' },
          ],
        },
        states: { enabled: {}, disabled: {} },
      },
      inbox: {
        initial: 'open',
        states: {
          open: { on: { 'inbox.full': 'full' } },
          full: {
            invoke: { src: 'room', onDone: 'open', onError: failed('unknown') },
          },
          unknown: {
            always: { guard: not('holdsLease'), target: 'open' },
            after: { roomBackoff: 'open' },
          },
        },
      },
      mail: {
        initial: 'idle',
        states: {
          idle: {
            entry: assign({ batch: undefined }),
            always: { guard: 'canRead', target: 'reconciling' },
          },
          // The edge may have been restored from a backup, so it is told again what we have committed.
          reconciling: {
            entry: ['forgetAcks', raise({ type: 'ack.now' })],
            always: [interrupted, { guard: not('ackIsDue'), target: 'pulling' }],
            on: { 'ack.failed': 'pulling' },
          },
          pulling: {
            entry: 'checkRoom',
            always: [interrupted, { guard: not('takesAll'), target: 'lookingAhead' }],
            invoke: pull(false),
          },
          // Events and requests stay on the edge, and the responses behind them are still taken.
          lookingAhead: {
            always: [interrupted, { guard: 'takesAll', target: 'pulling' }],
            invoke: pull(true),
          },
          dispatching: {
            tags: 'accepting',
            always: leaseLost,
            invoke: { src: 'dispatch', input, onDone: 'committing', onError: failed('backingOff') },
          },
          // Nothing interrupts a commit: whoever reads next must not find one in flight.
          committing: {
            tags: 'accepting',
            invoke: {
              src: 'commit',
              input,
              onDone: [
                { guard: 'mustUpgrade', target: 'outdated', actions: 'advance' },
                { target: 'pulling', actions: 'advance' },
              ],
              onError: failed('commitFailed'),
            },
          },
          commitFailed: { always: leaseLost, after: { backoff: 'committing' } },
          backingOff: { always: interrupted, after: { backoff: 'pulling' } },
          outdated: {
            entry: sendParent(({ context }) => ({
              type: 'outdated',
              error: context.batch!.upgrade,
            })),
          },
        },
      },
      ack: {
        initial: 'idle',
        on: { 'ack.now': '.idle' },
        states: {
          idle: { always: { guard: 'ackIsDue', target: 'acking' } },
          acking: {
            tags: 'acking',
            always: { guard: 'offline', target: 'idle' },
            invoke: {
              src: 'ack',
              input,
              onDone: {
                target: 'recording',
                actions: assign({
                  cursors: ({ context, event }) =>
                    context.cursors.confirmedTo(BigInt(event.output)),
                }),
              },
              onError: {
                target: 'ackFailed',
                actions: [countFailure('ackAttempt'), raise({ type: 'ack.failed' })],
              },
            },
          },
          recording: {
            tags: 'acking',
            invoke: {
              src: 'record',
              input,
              onDone: { target: 'idle', actions: assign({ ackAttempt: 0 }) },
              onError: { target: 'recordFailed', actions: countFailure('ackAttempt') },
            },
          },
          ackFailed: {
            always: { guard: 'offline', target: 'idle' },
            after: { ackBackoff: 'idle' },
            on: { closing: 'idle' },
          },
          recordFailed: {
            always: { guard: 'offline', target: 'idle' },
            after: { ackBackoff: ackOrRecord },
            on: { closing: ackOrRecord },
          },
        },
      },
    },
  });
}
