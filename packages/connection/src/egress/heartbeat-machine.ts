import { setup, type AnyStateMachine } from 'xstate';
import type { Environment } from '../environment.js';
import { heartbeatTo } from '../transport/heartbeat.js';
import type { Parcel, Parcels } from './parcels.js';

/** Tells `remote` that we are here, whenever nothing else has for a while. */
export function createHeartbeat(env: Environment, parcels: Parcels) {
  const { clock, settings } = env;
  const { remote, heartbeatIntervalMs } = settings;
  let heardAtMs: number | undefined;
  let latest: Parcel | undefined;
  const quietForMs = () => clock.now() - (heardAtMs ??= clock.now());

  const machine: AnyStateMachine = setup({
    actions: {
      withdraw: () => latest && parcels.withdraw(latest),
      beat: () => {
        heardAtMs = clock.now();
        latest = parcels.post(heartbeatTo(remote!, env), () => {});
      },
    },
    delays: { quiet: () => Math.max(0, heartbeatIntervalMs - quietForMs()) },
  }).createMachine({
    id: 'heartbeat',
    initial: remote !== undefined && heartbeatIntervalMs > 0 ? 'waiting' : 'off',
    states: {
      off: {},
      waiting: {
        after: {
          quiet: [
            { guard: () => quietForMs() < heartbeatIntervalMs, target: 'waiting', reenter: true },
            { actions: ['withdraw', 'beat'], target: 'waiting', reenter: true },
          ],
        },
      },
    },
  });

  const delivered = (recipients: ReadonlySet<string>) => {
    if (remote !== undefined && recipients.has(remote)) heardAtMs = clock.now();
  };
  return { machine, delivered };
}
