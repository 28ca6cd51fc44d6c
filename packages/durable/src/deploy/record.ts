import { quote, ServerConnError } from '#protocol';
import { numberFor, readHosted, recordDeployment, recordMachine, type Store } from '#store';
import { isFullMachine, shareAName, structureIn } from './compare.js';
import type { Deployed } from './deployed.js';

/** Records the code with which a process starts. If one machine is refused, none is recorded. */
export async function recordDeployments(store: Store, machines: Deployed[], hosts: boolean) {
  const check = async (machine: Deployed) => {
    const { n, recorded } = await numberFor(store.sql, machine.actor, machine.code);
    if (!recorded) await refuseStranger(store, machine);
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
    const host = hosts ? store.membership.id : null;
    if ((hosts || !recorded) && !(await recordDeployment(store.sql, row, host)))
      await record(await check(machine));
    else machine.n = n;
  };
  await Promise.all((await Promise.all(machines.map(check))).map(record));
  if (!hosts) return;
  await Promise.all(
    machines.map(({ actor, n }) => recordMachine(store.sql, { actor, n, hosting: false })),
  );
}

/** Another application's machine under the same name would take these actors, and eat their events. */
async function refuseStranger({ sql }: Store, { actor, version, structure }: Deployed) {
  if (!isFullMachine(structure)) return;
  const hosted = await readHosted(sql, actor);
  const stored = hosted.map(structureIn);
  const highest = Math.max(...hosted.map((each) => each.version));
  if (version > highest || !stored.some(isFullMachine)) return;
  if (stored.some((each) => shareAName(each, structure))) return;
  throw new ServerConnError(
    'INVALID_OPTIONS',
    `The actor ${quote(actor)} has no state or event in common with the machine that the schema ${quote(sql.schema)} holds under that name. If that is another application's, give this one a "schema" of its own, or the actor another name. To replace it, use durable(machine, { version: ${highest + 1}, migrate }).`,
  );
}
