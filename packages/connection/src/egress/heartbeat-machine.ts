import { setup, type AnyStateMachine } from 'xstate';
import type { Environment } from '../environment.js';
import { heartbeatTo } from '../transport/heartbeat.js';
import type { MemoryItem, MemoryOutbox } from './memory-outbox.js';

/** Tells `remote` that we are here, whenever nothing else has for a while. */
export function createHeartbeat(env: Environment, memoryOutbox: MemoryOutbox) {
  const { clock, settings } = env;
  const { remote, heartbeatIntervalMs } = settings;
  let heardAtMs: number | undefined;
  let latest: MemoryItem | undefined;
  const quietForMs = () => clock.now() - (heardAtMs ??= clock.now());

  const machine: AnyStateMachine = setup({
    actions: {
      withdraw: () => latest && memoryOutbox.withdraw(latest),
      beat: () => {
        heardAtMs = clock.now();
        latest = memoryOutbox.post(heartbeatTo(remote!, env), () => {});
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
