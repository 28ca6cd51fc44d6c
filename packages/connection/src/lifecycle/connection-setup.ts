import { backoffMs, messageOf, ServerConnError, stoppedError } from '#base';
import { assign, enqueueActions, sendTo, setup, type AnyActorLogic } from 'xstate';
import type { Broadcast } from '../broadcast.js';
import type { ConnectionStatus } from '../contract.js';
import type { Environment } from '../environment.js';
import type { EdgeError } from '../errors/edge-error.js';
import type { ConnectionSettings } from '../options.js';
import { routerId } from '../routing/router.js';
import { adviceFor, OutageCauses } from './outage-causes.js';
import type { TransportCommand, TransportEvent } from './transport-actor.js';

export interface ConnectionContext extends ConnectionStatus {
  /** What ingress is to be told at the start. */
  reading: boolean;
  stopByMs: number;
  /** The edge with which we last had the link. */
  linkedTo: string | undefined;
}

export type ConnectionEvent =
  | TransportEvent
  | { type: 'start' }
  | { type: 'start.failed'; error: ServerConnError }
  | { type: 'stop'; timeoutMs: number }
  | { type: 'outdated'; error: EdgeError }
  | { type: 'routes'; names: string[] }
  | { type: 'reading'; reading: boolean }
  | { type: 'enabled'; enabled: boolean; confirm: () => void };

/** In the order in which they hear a broadcast: calls are addressed before anything sends them. */
const children = ['calls', 'ingress', 'replies', 'liveEgress', 'egress'] as const;

type Part = (typeof children)[number] | 'transport' | 'router' | 'heartbeat' | 'drain';

export interface ConnectionParts {
  actors: Record<Part, AnyActorLogic>;
  /** Fails whatever waits to be sent or answered, now and from now on. */
  hangUp(reason: ServerConnError): void;
}

const ownClient = 'your own client';

export function firstTarget({ edge, transport }: ConnectionSettings) {
  const addresses = typeof edge === 'string' ? [edge] : 'pull' in edge ? [ownClient] : [...edge];
  const polls = transport === 'poll' || addresses[0] === ownClient;
  return { addresses: [...new Set(addresses)], kind: polls ? 'poll' : 'link' } as const;
}

/** What the connection machine does, apart from when it does it. */
export function connectionSetup(env: Environment, parts: ConnectionParts) {
  const { settings, logger } = env;
  const { addresses, kind } = firstTarget(settings);
  const outages = new OutageCauses(env.clock);

  return setup({
    types: {} as { context: ConnectionContext; events: ConnectionEvent },
    actors: parts.actors,
    actions: {
      command: sendTo('transport', (_, command: TransportCommand) => command),
      tell: enqueueActions(({ enqueue }, broadcast: Broadcast) => {
        for (const child of children) enqueue.sendTo(child, broadcast);
      }),
      spawnRouters: assign(({ spawn }, names: string[]) => {
        for (const name of names) {
          const id = routerId(name);
          spawn('router', { id, systemId: id, input: name });
        }
        return {};
      }),
      fail: assign((_, error: EdgeError) => ({ error })),
      breakDown: assign((_, cause: unknown) => ({
        error: new ServerConnError(
          'CONNECTION_FAILED',
          `A part of the connection failed: ${messageOf(cause)}`,
          { cause },
        ),
      })),
      limitStop: assign((_, timeoutMs: number) => ({ stopByMs: env.clock.now() + timeoutMs })),
      nextEdge: assign(({ context }) => ({
        address: addresses[(addresses.indexOf(context.address) + 1) % addresses.length]!,
        transport: kind,
      })),
      hangUp: ({ context }) => parts.hangUp(context.error ?? stoppedError()),
      logReady: ({ context: { address, transport } }) =>
        logger.info({ address, transport }, 'Connected to the edge.'),
      logOutage: ({ context: { address, attempt, error } }) => {
        logger[outages.isNews(error!, attempt) ? 'warn' : 'debug'](
          { address, attempt, code: error!.code },
          `No connection to the edge at ${address}. ${error!.message} Trying again${adviceFor(error!)}.`,
        );
      },
      announce: ({ context: { error } }) =>
        env.notify({ type: 'error', source: 'connection', error }),
    },
    guards: {
      permanent: (_, error: EdgeError) => error.permanent,
      // A proxy that lacked the whole edge a moment ago answered as an edge without the link does.
      mayHaveLink: ({ context }) =>
        context.transport === 'poll' && context.linkedTo === context.address,
      lacksLink: ({ context }, error: EdgeError) =>
        settings.transport === 'auto' &&
        context.transport === 'link' &&
        error.code === 'UNIMPLEMENTED',
    },
    delays: {
      stepTimeout: settings.handshakeTimeoutMs,
      // Each edge of a list is tried before the wait grows.
      backoff: ({ context }) => backoffMs(Math.ceil(context.attempt / addresses.length), settings),
      // A connection that drops at once has not shown that the trouble is over.
      healthy: settings.retryBaseMs,
      stopTimeout: ({ context }) => Math.max(0, context.stopByMs - env.clock.now()),
    },
  });
}
