import { ServerConnError } from '#protocol';
import type { NeedsNewerCode } from '../deploy/deployed.js';
import type { Draft } from './draft.js';
import type { Failure } from './faults.js';
import type { Resident } from './resident.js';
import type { Input } from './turn.js';

// An actor that needs newer code than its host has is held by a fault, like any other that cannot
// go on. So it shows in the same places, and whoever takes its shard with other code tries it again.

/**
 * Whether the event stays in its place. A caller of `apply` is refused instead, unless newer code is
 * about to take over. A routed request always stays, since an answer would spend its id.
 */
export function waitsForNewerCode(draft: Draft, input: Input, { seen }: NeedsNewerCode): boolean {
  draft.changes.deploymentsSeen = [seen];
  return seen.successor === true || typeof input === 'string' || input.ticket === null;
}

/** What holds an actor that a higher version has stored. Undefined if its row already has a fault that this code does not try again. */
export function storedByNewerCode({ row, type }: Resident): Failure | undefined {
  if (row.hold !== null && row.fault?.code !== undefined) return undefined;
  const error = new ServerConnError(
    'SNAPSHOT_TOO_NEW',
    `It was stored by version ${row.machineVersion} of its machine, and its host has version ${type.settings.version}. Deploy version ${row.machineVersion} again, or deploy the code that stays as version ${row.machineVersion + 1}, with a \`migrate\` that takes it back.`,
  );
  return { error, work: { kind: 'snapshot' }, suspends: true, code: type.definition.code };
}
