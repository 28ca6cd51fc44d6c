import type { Incoming } from '#wire';
import { fromCallback } from 'xstate';
import type { Environment } from '../environment.js';
import { asEdgeError, withPermanence, type EdgeError } from '../errors/edge-error.js';
import type { RouteTable } from '../routing/route-table.js';
import type { Transport } from '../seams/transport.js';
import { LinkTransport } from '../transport/link-transport.js';
import { PollTransport } from '../transport/poll-transport.js';
import { mayPass } from './passing-refusals.js';

export type TransportCommand =
  | { type: 'connect'; kind: Transport['kind']; address: string }
  | { type: 'handshake' }
  | { type: 'register'; enabled: boolean }
  | { type: 'routes' }
  | { type: 'enabled'; enabled: boolean; confirm?: (() => void) | undefined }
  | { type: 'close' };

export type TransportEvent =
  | { type: 'transport.connected' }
  | { type: 'transport.welcomed'; capabilities: readonly string[] }
  | { type: 'transport.registered'; transport: Transport }
  | { type: 'transport.lost'; error: EdgeError; usedUp: boolean };

/** Owns the transport of the moment. Nothing is heard from one that has been closed. */
export const createTransportActor = (
  env: Environment,
  routes: RouteTable,
  direct: (incoming: Incoming[]) => void,
) =>
  fromCallback<TransportCommand>(({ sendBack, receive }) => {
    let current: Transport | undefined;
    let registered: Transport | undefined;
    /** A Hello that was given up on may yet reach the edge, and replace the stream that followed. */
    let unansweredHellos = 0;
    let wasAdmitted = false;

    const close = () => {
      const closing = current;
      current = registered = undefined;
      closing?.close();
    };
    const report = (from: Transport, event: TransportEvent | void) => {
      if (event && from === current) sendBack(event);
    };
    const lose = (from: Transport, cause: unknown, usedUp = false) => {
      if (from !== current) return;
      const error = asEdgeError(cause);
      const byItself = error.code === 'REPLACED' && unansweredHellos > 0;
      if (byItself) unansweredHellos--;
      const passes = byItself || (wasAdmitted && mayPass(env.settings, error));
      sendBack({
        type: 'transport.lost',
        error: passes ? withPermanence(error, false) : error,
        usedUp,
      });
    };
    const run = async (
      on: Transport | undefined,
      step: (transport: Transport) => Promise<TransportEvent | void>,
    ) => {
      if (!on) return;
      try {
        report(on, await step(on));
      } catch (error) {
        lose(on, error);
      }
    };

    function open(kind: Transport['kind'], address: string): Transport {
      const Kind = kind === 'link' ? LinkTransport : PollTransport;
      const transport: Transport = new Kind(env, address, {
        direct: (incoming) => transport === current && direct(incoming),
        lost: (error, usedUp) => lose(transport, error, usedUp),
      });
      return transport;
    }

    function obey(command: TransportCommand): Promise<void> | void {
      switch (command.type) {
        case 'connect':
          close();
          current = open(command.kind, command.address);
          return run(current, async (transport) => {
            await transport.connect();
            return { type: 'transport.connected' };
          });
        case 'handshake':
          return run(current, async (transport) => {
            unansweredHellos++;
            const capabilities = await transport.handshake();
            unansweredHellos--;
            wasAdmitted = true;
            return { type: 'transport.welcomed', capabilities };
          });
        case 'register':
          registered = current;
          return run(current, async (transport) => {
            // Both are written now, so that a later change comes behind them.
            const registering = transport.register(routes.registration());
            await Promise.all([registering, transport.setEnabled(command.enabled)]);
            return { type: 'transport.registered', transport };
          });
        case 'routes':
          return run(registered, (transport) => transport.register(routes.registration()));
        case 'enabled':
          return run(registered, (it) => it.setEnabled(command.enabled)).then(command.confirm);
        case 'close':
          return close();
      }
    }

    receive((command) => void obey(command));
    return close;
  });
