import { backoffMs } from '#base';
import { and, assign, enqueueActions, fromPromise, not, or, setup, stateIn } from 'xstate';
import type { Broadcast } from '../broadcast.js';
import { reportFailure, type Environment } from '../environment.js';
import type { Dispatcher } from '../routing/dispatcher.js';
import type { Transport } from '../seams/transport.js';
import { Cursors } from './cursors.js';
import { PulledBatch } from './pulled-batch.js';

export interface IngressContext {
  transport: Transport | undefined;
  /** The transport over which the edge was last told our cursor, before any pull. */
  reconciledWith: Transport | undefined;
  cursors: Cursors;
  batch: PulledBatch | undefined;
  /** Failures in a row, of reading and of acking. */
  attempt: number;
  ackAttempt: number;
}

type IngressEvent =
  Broadcast | { type: 'inbox.full' } | { type: 'ack.now' } | { type: 'ack.failed' };
type Failure = { error: unknown; counter: 'attempt' | 'ackAttempt' };

const step = <T, More = unknown>(
  run: (context: IngressContext & More, signal: AbortSignal) => Promise<T>,
) => fromPromise<T, IngressContext & More>(({ input, signal }) => run(input, signal));

/** What the ingress machine does, apart from when it does it. */
export function ingressSetup(env: Environment, dispatcher: Dispatcher) {
  const { intake, settings } = env;
  return setup({
    types: {} as { context: IngressContext; events: IngressEvent; tags: 'accepting' | 'acking' },
    actors: {
      load: fromPromise(async () => new Cursors(await intake.load())),
      room: fromPromise(async () => intake.whileFull()),
      pull: step<PulledBatch, { responsesOnly: boolean }>(async (context, signal) => {
        const { transport, cursors, responsesOnly } = context;
        const cursor = responsesOnly ? cursors.lookAhead : cursors.checkpoint.pull;
        const incoming = await transport!.pull(settings.mailbox, cursor, signal);
        return new PulledBatch(settings, incoming, responsesOnly);
      }),
      dispatch: step(async ({ batch, cursors }) => batch!.dispatch(dispatcher, cursors)),
      commit: step(({ batch, cursors }) => batch!.commit(intake, cursors)),
      ack: step(async ({ transport, cursors }) => {
        const { ackTarget } = cursors.checkpoint;
        await transport!.ack(settings.mailbox, ackTarget);
        return String(ackTarget);
      }),
      record: step(async ({ cursors }) => intake.confirmAck(cursors.checkpoint.confirmed)),
    },
    actions: {
      keep: assign((_, batch: PulledBatch) => ({ batch, attempt: 0 })),
      advance: assign(({ context: { batch, cursors } }) => ({
        cursors: batch!.advance(cursors),
        attempt: 0,
      })),
      forgetAcks: assign(({ context: { cursors, transport } }) => ({
        cursors: cursors.unconfirmed(),
        reconciledWith: transport,
      })),
      checkRoom: enqueueActions(({ enqueue }) => {
        if (intake.whileFull()) enqueue.raise({ type: 'inbox.full' });
      }),
      countFailure: enqueueActions(({ context, enqueue }, { error, counter }: Failure) => {
        enqueue.assign({ [counter]: context[counter] + 1 });
        enqueue(() => reportFailure(env, 'ingress', error, context[counter] + 1));
      }),
    },
    guards: {
      holdsLease: stateIn({ lease: 'held' }),
      mailIsIdle: stateIn({ mail: 'idle' }),
      takesAll: stateIn({ application: 'enabled', inbox: 'open' }),
      offline: ({ context }) => !context.transport,
      reconnected: ({ context }) => context.transport !== context.reconciledWith,
      canRead: and(['holdsLease', not('offline')]),
      interrupted: or([not('holdsLease'), 'reconnected']),
      ackIsDue: ({ context }) => context.transport !== undefined && context.cursors.ackIsDue,
      mustUpgrade: ({ context }) => context.batch!.upgrade !== undefined,
    },
    delays: {
      backoff: ({ context }) => backoffMs(context.attempt, settings),
      ackBackoff: ({ context }) => backoffMs(context.ackAttempt, settings),
      roomBackoff: () => settings.retryBaseMs,
    },
  });
}
