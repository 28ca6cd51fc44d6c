import { backlog } from './backlog.js';
import { fullDisk } from './full-disk.js';
import { killer } from './killer.js';
import { outage } from './outage.js';
import { refusedStep } from './refused-step.js';

/**
 * Faults that last, and may outlast the storm. Each has the `share` of seeds that meet it, and a
 * `begin({ world, players, history })` that returns any of these:
 *
 * - `endsAt`: when it passes.
 * - `meet(place, fact, process)`: runs inside the application's code, and may throw or take time.
 * - `refusal(statement, process)`: how Postgres refuses a statement, if it does.
 * - `poll()`: called every few seconds after the storm.
 * - `errors`: the codes with which it may turn down a caller who waits for a step.
 * - `stopsAll`: nobody can be expected to get on while it lasts.
 */
export const troubles = {
  backlog: { share: 0.12, begin: backlog },
  outage: { share: 0.2, begin: outage },
  killer: { share: 0.12, begin: killer },
  'refused-step': { share: 0.1, begin: refusedStep },
  'full-disk': { share: 0.1, begin: fullDisk },
};
