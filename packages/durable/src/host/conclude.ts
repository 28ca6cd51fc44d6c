import { StatusError } from '#protocol';
import { firstVersion, shardOf, workAsJson, type ActorRow, type ActorWrite } from '#store';
import { storableTime } from '../tree/timers.js';
import type { Draft } from './draft.js';
import type { Standing } from './faults.js';
import type { SavedSnapshot } from './news.js';
import type { Turn } from './turn.js';

/**
 * Adds the actor's own row to the draft, and returns that row. `inboxLength` is given where events
 * skipped the inbox, which must then hold just that many entries.
 */
export function conclude(
  turn: Turn,
  standing: Standing,
  inboxLength: number | undefined,
): ActorRow {
  const { draft, stepper } = turn;
  const { row, address, now } = draft;
  const saved = stepper.finish();
  const next: ActorRow = {
    version: row.version === 0 ? firstVersion(now) : row.version + 1,
    status: stepper.status,
    hold: standing.hold,
    error: standing.error,
    fault: standing.fault,
    failures: standing.failures,
    retryAt: standing.retryAt,
    machineVersion: saved?.machineVersion ?? 0,
    snapshot: saved?.snapshot ?? null,
    state: stepper.state,
    wakeAt: wakeAtOf(turn, saved),
    ledger: closeLedger(turn),
    busy: stepper.tree?.busy ?? (saved !== undefined && row.busy),
    historyLength: stepper.historyLength,
  };
  if (inboxLength === 0 && next.snapshot !== null && onlySnapshotDiffers(row, next)) {
    draft.changes.snapshots = [
      {
        actor: address.actor,
        key: address.key,
        version: next.version,
        snapshot: next.snapshot,
        updatedAt: now,
      },
    ];
    return next;
  }
  if (inboxLength !== undefined)
    draft.add('inboxLengths', { queue: address.actor, key: address.key, length: inboxLength });
  if (row.version === 0 && isVacant(next)) return row;
  draft.add(row.version === 0 ? 'newActors' : 'changedActors', fullWrite(turn, next));
  return next;
}

const onlySnapshotDiffers = (a: ActorRow, b: ActorRow) =>
  a.state === b.state &&
  a.status === b.status &&
  a.wakeAt === b.wakeAt &&
  a.busy === b.busy &&
  a.hold === b.hold &&
  a.fault === b.fault &&
  a.ledger === b.ledger &&
  a.historyLength === b.historyLength &&
  a.machineVersion === b.machineVersion;

const isVacant = ({ snapshot, ledger, hold, fault }: ActorRow) =>
  snapshot === null && ledger === null && hold === null && fault === null;

function fullWrite({ draft, stepper }: Turn, next: ActorRow): ActorWrite {
  const { row, address, now, type } = draft;
  const moved = next.state !== row.state || next.machineVersion !== row.machineVersion;
  const summary = moved ? stepper.tree?.summary() : undefined;
  // Spelt out, since a spread among other fields costs as much as the step.
  return {
    actor: address.actor,
    key: address.key,
    version: next.version,
    status: next.status,
    hold: next.hold,
    error: next.error,
    fault: workAsJson(next.fault),
    failures: next.failures,
    retryAt: next.retryAt,
    machineVersion: next.machineVersion,
    snapshot: next.snapshot,
    ledger: next.ledger,
    wakeAt: next.wakeAt,
    busy: next.busy,
    historyLength: next.historyLength,
    shard: shardOf(address.key),
    state: summary ? next.state : null,
    paths: summary ? JSON.stringify(summary.paths) : null,
    tags: summary ? JSON.stringify(summary.tags) : null,
    updatedAt: now,
    expiresAt: isVacant(next) ? now + type.environment.receiptWindowMs : null,
  };
}

/** A finished actor wakes once more, to be cleaned up. */
function wakeAtOf({ draft, stepper }: Turn, saved: SavedSnapshot | undefined): number | null {
  const { row, now, type } = draft;
  const { tree } = stepper;
  if (!tree) return saved ? row.wakeAt : null;
  if (stepper.status === 'active') return tree.wakeAt ?? null;
  const { retainDoneMs } = type.settings;
  if (retainDoneMs === undefined || tree.busy) return null;
  return storableTime((draft.ledger.finishedAt ??= now) + retainDoneMs);
}

function closeLedger({ draft, stepper }: Turn): string | null {
  const ledger = draft.ledgerInUse;
  if (!ledger) return null;
  if (stepper.status !== 'active') abortRequests(draft);
  if (stepper.status !== 'done') ledger.finishedAt = undefined;
  const { roster, membership } = draft.type.environment.store;
  ledger.prune(
    draft.now,
    (watcher, since) => watcher === membership.id || roster.isGone(watcher, since),
  );
  return ledger.save();
}

function abortRequests(draft: Draft): void {
  for (const requestId of draft.ledger.requests.keys()) {
    draft.failRequest(
      requestId,
      new StatusError('ABORTED', 'The actor ended without answering this request.'),
    );
  }
}
