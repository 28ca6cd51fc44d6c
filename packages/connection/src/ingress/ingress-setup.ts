import { fromPromise, setup } from 'xstate';
import { backoffMs, type Incoming, type Transport } from '#protocol';
import { reportFailure, type Environment } from '../environment.js';
import type { News } from '../lifecycle/news.js';
import { Sealed } from '../primitives/sealed.js';
import type { Dispatcher } from '../routing/dispatcher.js';
import { Cursors } from './cursors.js';
import { Dispatched } from './dispatched.js';

export interface IngressContext {
  transport: Transport | undefined;
  /** This process holds the mailbox's lease. */
  reading: boolean;
  /** The cursors were read under that lease. */
  loaded: boolean;
  enabled: boolean;
  full: boolean;
  /** The pull in hand looks ahead for responses. */
  ahead: boolean;
  cursors: Cursors;
  pulled: Sealed<Incoming> | undefined;
  dispatched: Dispatched | undefined;
  attempt: number;
  /** The first ack since the load, or on this connection, has yet to be tried. */
  ackFirst: boolean;
  /** The edge has confirmed more than storage knows. */
  unrecorded: boolean;
  ackAttempt: number;
}

export const mustLookAhead = ({ enabled, full }: IngressContext) => full || !enabled;

const step = <T>(run: (context: IngressContext, signal: AbortSignal) => Promise<T>) =>
  fromPromise<T, IngressContext>(({ input, signal }) => run(input, signal));

/** What the ingress machine does, apart from when it does it. */
export function ingressSetup(env: Environment, dispatcher: Dispatcher) {
  const { intake, settings } = env;
  return setup({
    types: {} as { context: IngressContext; events: News; tags: 'accepting' | 'acking' },
    actors: {
      load: fromPromise(async () => new Cursors(await intake.load()).unconfirmed()),
      room: fromPromise(async () => intake.room()),
      pull: step(async ({ transport, cursors, ahead }, signal) => {
        const cursor = ahead ? cursors.scratch : cursors.checkpoint.pull;
        return new Sealed(await transport!.pull(settings.mailbox, cursor, signal));
      }),
      dispatch: step(async ({ pulled, cursors, ahead }) => {
        return new Dispatched(settings, dispatcher, { incoming: pulled!.open(), cursors, ahead });
      }),
      commit: step(({ dispatched, cursors }) => dispatched!.commit(intake, cursors)),
      ack: step(async ({ transport, cursors }) => {
        const { ackTarget } = cursors.checkpoint;
        await transport!.ack(settings.mailbox, ackTarget);
        return String(ackTarget);
      }),
      record: step(async ({ cursors }) => intake.confirmAck(cursors.checkpoint.confirmed)),
    },
    actions: {
      report: (_, { error, attempt }: { error: unknown; attempt: number }) =>
        reportFailure(env, 'ingress', error, attempt),
    },
    guards: {
      released: ({ context }) => !context.reading,
      stale: ({ context }) => !context.loaded,
      canPull: ({ context }) => context.transport !== undefined && !context.ackFirst,
      pullIsMoot: ({ context }) =>
        !context.loaded || !context.transport || context.ahead !== mustLookAhead(context),
      ackIsDue: ({ context }) => context.transport !== undefined && context.cursors.ackIsDue,
      recordIsDue: ({ context }) => context.transport !== undefined && context.unrecorded,
      offline: ({ context }) => !context.transport,
    },
    delays: {
      backoff: ({ context }) => backoffMs(context.attempt, settings),
      ackBackoff: ({ context }) => backoffMs(context.ackAttempt, settings),
      roomBackoff: () => settings.retryBaseMs,
    },
  });
}
