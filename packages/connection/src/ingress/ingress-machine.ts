import { assign, sendParent, type AnyStateMachine } from 'xstate';
import type { Environment } from '../environment.js';
import type { Dispatcher } from '../routing/dispatcher.js';
import { Cursors } from './cursors.js';
import { ingressSetup, mustLookAhead, type IngressContext } from './ingress-setup.js';

type Args = { context: IngressContext };

const input = ({ context }: Args) => context;

const report = (counter: 'attempt' | 'ackAttempt') =>
  ({
    type: 'report',
    params: ({ context, event }: Args & { event: { error: unknown } }) => ({
      error: event.error,
      attempt: context[counter] + 1,
    }),
  }) as const;

/** Pull, dispatch, commit; and beside that, so that no pull waits for it, ack. */
export function createIngress(env: Environment, dispatcher: Dispatcher): AnyStateMachine {
  const failed = (target: string) => ({ target, actions: report('attempt') });
  const ackFailed = { target: 'backingOff', actions: report('ackAttempt') };

  return ingressSetup(env, dispatcher).createMachine({
    id: 'ingress',
    type: 'parallel',
    context: {
      transport: undefined,
      reading: false,
      loaded: false,
      enabled: env.settings.autoEnable,
      full: false,
      ahead: false,
      cursors: new Cursors(),
      pulled: undefined,
      dispatched: undefined,
      attempt: 0,
      ackFirst: false,
      unrecorded: false,
      ackAttempt: 0,
    },
    on: {
      online: {
        actions: assign(({ context, event: { transport } }) => {
          const cursors = context.loaded ? context.cursors.unconfirmed() : context.cursors;
          return { transport, cursors, ackFirst: context.loaded && cursors.ackIsDue };
        }),
      },
      offline: { actions: assign({ transport: undefined }) },
      enabled: { actions: assign(({ event }) => ({ enabled: event.enabled })) },
      reading: {
        actions: assign(({ context, event: { reading } }) => ({
          reading,
          loaded: reading && context.loaded,
        })),
      },
    },
    states: {
      mail: {
        initial: 'idle',
        states: {
          idle: { always: { guard: ({ context }) => context.reading, target: 'loading' } },
          loading: {
            always: { guard: 'released', target: 'idle' },
            invoke: {
              src: 'load',
              onDone: {
                target: 'waiting',
                actions: assign(({ event: { output: cursors } }) => ({
                  cursors,
                  loaded: true,
                  attempt: 0,
                  ackFirst: cursors.ackIsDue,
                })),
              },
              onError: failed('backingOff'),
            },
          },
          waiting: {
            entry: assign(() => ({ pulled: undefined, dispatched: undefined })),
            always: [
              { guard: 'stale', target: 'idle' },
              { guard: 'canPull', target: 'pulling' },
            ],
          },
          pulling: {
            entry: [
              assign({ full: () => env.intake.room() !== undefined }),
              assign({ ahead: ({ context }) => mustLookAhead(context) }),
            ],
            always: { guard: 'pullIsMoot', target: 'waiting' },
            invoke: {
              src: 'pull',
              input,
              onDone: {
                target: 'dispatching',
                actions: assign(({ event }) => ({ pulled: event.output, attempt: 0 })),
              },
              onError: failed('backingOff'),
            },
          },
          dispatching: {
            always: { guard: 'stale', target: 'waiting' },
            tags: 'accepting',
            invoke: {
              src: 'dispatch',
              input,
              onDone: {
                target: 'committing',
                actions: assign(({ event }) => ({ dispatched: event.output })),
              },
              onError: failed('backingOff'),
            },
          },
          // Nothing interrupts a commit: whoever reads next must not find one in flight.
          committing: {
            tags: 'accepting',
            invoke: {
              src: 'commit',
              input,
              onDone: {
                target: 'committed',
                actions: assign(({ context }) => ({
                  cursors: context.dispatched!.advance(context.cursors),
                  attempt: 0,
                })),
              },
              onError: failed('commitFailed'),
            },
          },
          committed: {
            always: [
              { guard: ({ context }) => !context.dispatched?.upgrade, target: 'waiting' },
              { target: 'outdated' },
            ],
          },
          commitFailed: {
            entry: assign({ attempt: ({ context }) => context.attempt + 1 }),
            always: { guard: 'stale', target: 'waiting' },
            after: { backoff: 'committing' },
          },
          backingOff: {
            entry: assign({ attempt: ({ context }) => context.attempt + 1 }),
            always: { guard: 'released', target: 'waiting' },
            after: { backoff: 'waiting' },
            on: { offline: { target: 'waiting', actions: assign({ transport: undefined }) } },
          },
          outdated: {
            entry: sendParent(({ context }) => ({
              type: 'outdated',
              error: context.dispatched?.upgrade,
            })),
          },
        },
      },
      ack: {
        initial: 'idle',
        states: {
          idle: {
            always: [
              { guard: 'ackIsDue', target: 'acking' },
              { guard: 'recordIsDue', target: 'recording' },
            ],
          },
          acking: {
            tags: 'acking',
            always: { guard: 'offline', target: 'idle' },
            invoke: {
              src: 'ack',
              input,
              onDone: {
                target: 'recording',
                actions: assign(({ context, event }) => ({
                  cursors: context.cursors.confirmedTo(BigInt(event.output)),
                  ackFirst: false,
                  unrecorded: true,
                })),
              },
              onError: ackFailed,
            },
          },
          recording: {
            tags: 'acking',
            // A load may bring an ack that the next pull waits for.
            always: { guard: ({ context }) => context.ackFirst, target: 'idle' },
            invoke: {
              src: 'record',
              input,
              onDone: { target: 'idle', actions: assign({ unrecorded: false, ackAttempt: 0 }) },
              onError: ackFailed,
            },
          },
          backingOff: {
            entry: assign(({ context }) => ({
              ackAttempt: context.ackAttempt + 1,
              ackFirst: false,
            })),
            always: {
              guard: ({ context }) => !context.transport || context.ackFirst,
              target: 'idle',
            },
            after: { ackBackoff: 'idle' },
            on: { closing: 'idle' },
          },
        },
      },
      inbox: {
        initial: 'open',
        states: {
          open: { always: { guard: ({ context }) => context.full, target: 'full' } },
          full: {
            invoke: {
              src: 'room',
              onDone: { target: 'open', actions: assign({ full: false }) },
              onError: { target: 'unknown', actions: report('attempt') },
            },
          },
          unknown: {
            exit: assign({ full: false }),
            always: { guard: 'released', target: 'open' },
            after: { roomBackoff: 'open' },
          },
        },
      },
    },
  });
}
