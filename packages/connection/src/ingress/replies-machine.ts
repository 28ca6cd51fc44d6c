import { backoffMs, replyAddress } from '#base';
import type { Incoming } from '#wire';
import { assign, fromPromise, setup, type AnyStateMachine } from 'xstate';
import type { Broadcast } from '../broadcast.js';
import { reportFailure, type Environment } from '../environment.js';
import { asEdgeError } from '../errors/edge-error.js';
import type { Transport } from '../seams/transport.js';
import { cursorAfter } from '../transport/incoming.js';

interface Replies {
  /** Whether a call waits for a response at this process's own address. */
  expected(): boolean;
  receive(incoming: Incoming[]): void;
  /** The edge lets us read that address, so calls may name it. */
  accepted(): void;
  /** It does not. */
  refused(cause: unknown): void;
  failUnsent(): void;
}

/** After any other code, a first pull shows that the edge has no reply addresses, as wavelength's has none. */
const outages = [
  'UNAVAILABLE',
  'EDGE_TIMEOUT',
  'DEADLINE_EXCEEDED',
  'CANCELLED',
  'RESOURCE_EXHAUSTED',
  'STORE_UNAVAILABLE',
  'TOO_MANY_STREAMS',
  'CREDENTIALS_FAILED',
];

/** A process that has just started, or is taking over, becomes the mailbox's reader within this time. */
const takeoverMs = 2000;

interface RepliesContext {
  transport: Transport | undefined;
  /** The edge has let us read the address, on this connection. */
  accepted: boolean;
  /** One refusal may pass, so calls fail only after a second. */
  wasRefused: boolean;
  cursor: string;
  attempt: number;
}

const isRefusal = ({ accepted }: RepliesContext, error: unknown) =>
  !accepted && !outages.includes(asEdgeError(error).code);

/** Polls this process's reply address, which the link would push. Nothing of it is stored. */
export function createReplies(env: Environment, replies: Replies): AnyStateMachine {
  const address = replyAddress(env.settings.mailbox, env.settings.instanceId);

  return setup({
    types: {} as { context: RepliesContext; events: Broadcast | { type: 'expect' } },
    actors: {
      pull: fromPromise<string, RepliesContext>(async ({ input, signal }) => {
        const transport = input.transport!;
        // No call is sent before the first pull has shown that its answer can be read.
        const waitMs = input.accepted ? undefined : 1;
        const incoming = await transport.pull(address, BigInt(input.cursor), signal, waitMs);
        if (!input.accepted && !signal.aborted) replies.accepted();
        const next = cursorAfter(incoming, BigInt(input.cursor));
        replies.receive(incoming);
        // The next ack covers one that fails, and the address expires in the end.
        if (incoming.length > 0) transport.ack(address, next).catch(() => {});
        return String(next);
      }),
    },
    guards: { expected: () => replies.expected() },
    delays: { backoff: ({ context }) => backoffMs(context.attempt, env.settings) },
  }).createMachine({
    id: 'replies',
    context: { transport: undefined, accepted: false, wasRefused: false, cursor: '0', attempt: 0 },
    initial: 'offline',
    on: { offline: { target: '.offline', actions: assign({ transport: undefined }) } },
    states: {
      offline: {
        on: {
          online: {
            guard: ({ event }) => event.transport.kind === 'poll',
            target: 'idle',
            actions: assign(({ event }) => ({
              transport: event.transport,
              accepted: false,
              wasRefused: false,
              attempt: 0,
            })),
          },
        },
      },
      idle: {
        always: { guard: 'expected', target: 'pulling' },
        on: { expect: { guard: 'expected', target: 'pulling' } },
      },
      pulling: {
        invoke: {
          src: 'pull',
          input: ({ context }) => context,
          onDone: {
            target: 'idle',
            actions: assign(({ event }) => ({ cursor: event.output, accepted: true, attempt: 0 })),
          },
          onError: [
            {
              guard: ({ context, event }) => context.wasRefused && isRefusal(context, event.error),
              target: 'idle',
              actions: [assign({ wasRefused: false }), () => replies.failUnsent()],
            },
            {
              guard: ({ context, event }) => isRefusal(context, event.error),
              target: 'refused',
              actions: [assign({ wasRefused: true }), ({ event }) => replies.refused(event.error)],
            },
            {
              target: 'backingOff',
              actions: [
                assign({ attempt: ({ context }) => context.attempt + 1 }),
                ({ context, event }) => reportFailure(env, 'ingress', event.error, context.attempt),
              ],
            },
          ],
        },
      },
      refused: { after: { [takeoverMs]: 'idle' } },
      backingOff: { after: { backoff: 'idle' } },
    },
  });
}
