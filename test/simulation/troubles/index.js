import { backlog } from './backlog.js';
import { deploy } from './deploy.js';
import { fullDisk } from './full-disk.js';
import { killer } from './killer.js';
import { outage } from './outage.js';
import { refusedStep } from './refused-step.js';
import { restore } from './restore.js';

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
 * - `underWay`: it has more to do, and cannot say until when.
 * - `actors(slot, process, witness)`: more machines for a process that boots.
 * - `started(process)`: called when a runtime has started.
 * - `answers(send, error)`: whether it may turn down this one caller with this error.
 * - `mayHold(actor, process)`: whether this process has a reason to hold actors of this type.
 * - `finish()`: awaited when every process has stopped, before the checks.
 *
 * One that is `early` begins before any process has booted.
 */
export const troubles = {
  backlog: { share: 0.12, begin: backlog },
  outage: { share: 0.2, begin: outage },
  killer: { share: 0.12, begin: killer },
  'refused-step': { share: 0.1, begin: refusedStep },
  'full-disk': { share: 0.1, begin: fullDisk },
  deploy: { share: 0.1, begin: deploy, early: true },
  restore: { share: 0.12, begin: restore, early: true },
};
