import { assign, type AnyStateMachine } from 'xstate';
import type { Environment } from '../environment.js';
import { timeoutError, type EdgeError } from '../errors/edge-error.js';
import {
  connectionSetup,
  firstTarget,
  type ConnectionContext,
  type ConnectionParts,
} from './connection-setup.js';

export const defaultStopTimeoutMs = 10_000;

const errorOf = ({ event }: { event: { error: EdgeError } }) => event.error;

const disconnect = [
  { type: 'tell', params: { type: 'offline' } },
  { type: 'command', params: { type: 'close' } },
] as const;

/**
 * The eight states. `closed` is not final, so that the routers outlive it: dead letters can still
 * be retried after a permanent refusal.
 */
export function createConnectionMachine(env: Environment, parts: ConnectionParts): AnyStateMachine {
  const { autoEnable, handshakeTimeoutMs } = env.settings;
  const { addresses, kind } = firstTarget(env.settings);
  const late = (what: string) =>
    ({
      target: 'reconnecting',
      actions: {
        type: 'fail',
        params: () => timeoutError(what, 'handshakeTimeoutMs', handshakeTimeoutMs),
      },
    }) as const;
  const keepStop = {
    type: 'limitStop',
    params: ({ event }: { event: { timeoutMs: number } }) => event.timeoutMs,
  } as const;
  const fail = { type: 'fail', params: errorOf } as const;
  const giveUp = [fail, 'announce', { type: 'limitStop', params: defaultStopTimeoutMs }] as const;
  const broken = {
    target: '.closed',
    actions: [
      { type: 'breakDown', params: ({ event }: { event: { error: unknown } }) => event.error },
      'announce',
    ],
  } as const;

  return connectionSetup(env, parts).createMachine({
    id: 'connection',
    context: {
      address: addresses[0]!,
      transport: kind,
      attempt: 0,
      enabled: autoEnable,
      reading: false,
      capabilities: [],
      error: undefined,
      stopByMs: Infinity,
      linkedTo: undefined,
    } satisfies ConnectionContext,
    invoke: [
      { id: 'transport', src: 'transport', onError: broken },
      { id: 'calls', src: 'calls', onError: broken },
      { id: 'ingress', src: 'ingress', onError: broken },
      { id: 'replies', src: 'replies', onError: broken },
      { id: 'egress', src: 'egress', onError: broken },
      { id: 'liveEgress', src: 'liveEgress', onError: broken },
    ],
    initial: 'initial',
    on: {
      routes: {
        actions: [
          { type: 'spawnRouters', params: ({ event }) => event.names },
          { type: 'command', params: { type: 'routes' } },
        ],
      },
      reading: { actions: { type: 'tell', params: ({ event }) => event } },
      enabled: {
        actions: [
          assign({ enabled: ({ event }) => event.enabled }),
          { type: 'tell', params: ({ event: { type, enabled } }) => ({ type, enabled }) },
          { type: 'command', params: ({ event }) => event },
        ],
      },
      'transport.lost': [
        {
          guard: { type: 'lacksLink', params: errorOf },
          target: '.connecting',
          actions: [...disconnect, assign({ transport: 'poll' })],
        },
        {
          guard: { type: 'permanent', params: errorOf },
          target: '.closed',
          actions: [fail, 'announce'],
        },
        {
          target: '.reconnecting',
          actions: [
            fail,
            assign({ attempt: ({ context, event }) => (event.usedUp ? 0 : context.attempt) }),
          ],
        },
      ],
      outdated: { target: '.closing', actions: [...giveUp, ...disconnect, 'hangUp'] },
      stop: {
        target: '.closing',
        actions: [assign({ error: undefined }), keepStop, ...disconnect, 'hangUp'],
      },
    },
    states: {
      initial: {
        on: {
          reading: { actions: assign({ reading: ({ event }) => event.reading }) },
          start: {
            target: 'connecting',
            actions: {
              type: 'tell',
              params: ({ context: { reading } }) => ({ type: 'reading', reading }),
            },
          },
          'start.failed': {
            target: 'closed',
            actions: assign({ error: ({ event }) => event.error }),
          },
        },
      },
      connecting: {
        entry: {
          type: 'command',
          params: ({ context }) => ({
            type: 'connect',
            kind: context.transport,
            address: context.address,
          }),
        },
        on: { 'transport.connected': 'handshaking' },
        after: { stepTimeout: late('It could not be reached') },
      },
      handshaking: {
        entry: { type: 'command', params: { type: 'handshake' } },
        on: {
          'transport.welcomed': [
            {
              guard: 'mayHaveLink',
              target: 'connecting',
              actions: assign({ transport: 'link', linkedTo: undefined }),
            },
            {
              target: 'registering',
              actions: assign(({ context: { transport, address }, event: { capabilities } }) => ({
                capabilities,
                linkedTo: transport === 'link' ? address : undefined,
              })),
            },
          ],
        },
        after: { stepTimeout: late('The handshake did not end') },
      },
      registering: {
        entry: {
          type: 'command',
          params: ({ context: { enabled } }) => ({ type: 'register', enabled }),
        },
        on: {
          'transport.registered': {
            target: 'ready',
            actions: {
              type: 'tell',
              params: ({ event: { transport } }) => ({ type: 'online', transport }),
            },
          },
        },
        after: { stepTimeout: late('The routes were not confirmed') },
      },
      ready: {
        entry: [assign({ error: undefined }), 'logReady'],
        invoke: { id: 'heartbeat', src: 'heartbeat' },
        after: { healthy: { actions: assign({ attempt: 0 }) } },
        // From here alone, closing has a transport to drain through.
        on: {
          stop: { target: 'closing', actions: keepStop },
          outdated: { target: 'closing', actions: giveUp },
        },
      },
      reconnecting: {
        entry: [
          ...disconnect,
          assign({ attempt: ({ context }) => context.attempt + 1 }),
          'logOutage',
        ],
        after: { backoff: { target: 'connecting', actions: 'nextEdge' } },
      },
      closing: {
        // As if disabled: no new work comes, and the handlers that drain still get their replies.
        entry: [
          { type: 'tell', params: { type: 'enabled', enabled: false } },
          { type: 'command', params: { type: 'enabled', enabled: false } },
          { type: 'tell', params: { type: 'closing' } },
        ],
        invoke: { id: 'drain', src: 'drain', onDone: 'closed', onError: 'closed' },
        after: { stopTimeout: 'closed' },
        on: {
          'transport.lost': { actions: [...disconnect, 'hangUp'] },
          enabled: { actions: ({ event }) => event.confirm() },
          outdated: {},
          stop: [
            {
              guard: ({ context, event }) => env.clock.now() + event.timeoutMs < context.stopByMs,
              target: 'closing',
              reenter: true,
              actions: keepStop,
            },
            {},
          ],
        },
      },
      closed: {
        entry: [
          ...disconnect,
          { type: 'tell', params: { type: 'reading', reading: false } },
          'hangUp',
        ],
        on: { stop: {}, outdated: {}, reading: {}, 'transport.lost': {} },
      },
    },
  });
}
