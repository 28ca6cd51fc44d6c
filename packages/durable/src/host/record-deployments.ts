import { quote, ServerConnError } from '#base';
import { isFullMachine, shareAName, structureIn } from '../deploy/compare.js';
import type { Deployments } from '../deploy/deployments.js';
import type { DeployStorage } from '../storage/actor-storage.js';

/**
 * Records the code with which a process starts. If one machine is refused, none is recorded. `host`
 * is this process, unless it only sends.
 */
export async function recordDeployments(
  storage: DeployStorage,
  machines: Deployments[],
  host: string | null,
) {
  const check = async (machine: Deployments) => {
    const { n, recorded } = await storage.numberFor(machine.actor, machine.code);
    if (!recorded) await refuseStranger(storage, machine);
    return { machine, n, recorded };
  };
  const record = async ({ machine, n, recorded }: Awaited<ReturnType<typeof check>>) => {
    const { actor, code, version, fingerprint } = machine;
    const row = {
      actor,
      n,
      code,
      version,
      fingerprint,
      structure: JSON.stringify(machine.structure),
    };
    if ((host || !recorded) && !(await storage.record(row, host)))
      await record(await check(machine));
    else machine.n = n;
  };
  await Promise.all((await Promise.all(machines.map(check))).map(record));
  if (host)
    await Promise.all(
      machines.map(({ actor, n }) => storage.publish({ actor, n, hosting: false })),
    );
}

/** Another application's machine under the same name would take these actors, and eat their events. */
async function refuseStranger(storage: DeployStorage, { actor, version, structure }: Deployments) {
  if (!isFullMachine(structure)) return;
  const hosted = await storage.readHosted(actor);
  const stored = hosted.map(structureIn);
  const highest = Math.max(...hosted.map((each) => each.version));
  if (version > highest || !stored.some(isFullMachine)) return;
  if (stored.some((each) => shareAName(each, structure))) return;
  throw new ServerConnError(
    'INVALID_OPTIONS',
    `The actor ${quote(actor)} has no state or event in common with the machine that the schema ${quote(storage.schema)} holds under that name. If that is another application's, give this one a "schema" of its own, or the actor another name. To replace it, use durable(machine, { version: ${highest + 1}, migrate }).`,
  );
}
