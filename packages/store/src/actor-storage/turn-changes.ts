import { formerIdOf } from '#base';
import { isVacant, shardOf, type ActorRow, type NewEntry, type TurnResult } from '#durable/storage';
import { workAsJson, type ActorWrite } from '../actors/writes.js';
import type { Changes } from '../commit/changes.js';
import { receiptExpiry } from '../inbox/writes.js';
import { outboxRow } from '../outbox/writes.js';

/** Turns what a turn has decided into the parts of a commit. A part with no rows is left out of the statement. */
export function changesOf(result: TurnResult, receiptWindowMs: number): Changes {
  const { address, now, assumes } = result;
  const { actor, key } = address;
  const changes = inboxChanges(result.entries);
  const queue = actor;
  addRow(changes, result, receiptWindowMs);
  if (result.consumed.length > 0) changes.consumed = result.consumed;
  if (assumes.deployments) changes.deploymentsSeen = [assumes.deployments];
  for (const { sender, id, answer } of result.receipts) {
    const expiresAt = receiptExpiry(now, receiptWindowMs);
    (changes.receipts ??= []).push({ queue, key, sender, id, answer, expiresAt });
  }
  for (const { sender, id } of assumes.newIds)
    (changes.newIds ??= []).push({ queue, key, sender, id });
  for (const { sender, id } of [...result.receipts, ...assumes.newIds]) {
    const former = formerIdOf(sender, id);
    if (former !== undefined) (changes.newIds ??= []).push({ queue, key, sender, id: former });
  }
  for (const receipt of result.answers) {
    const part = receipt.answer ? 'answers' : 'withdrawnReceipts';
    (changes[part] ??= []).push({ queue, key, ...receipt });
  }
  for (const envelope of result.envelopes) {
    (changes.posted ??= []).push(outboxRow(envelope));
    if (envelope.namedCall) (changes.namedCalls ??= []).push(envelope.namedCall);
  }
  for (const { entry, ...letter } of result.deadLetters) {
    const { sender, kind: entryKind, id: entryId, body, meta: entryMeta } = entry;
    const about = { place: queue, key, sender, entryKind, entryId, body, entryMeta };
    (changes.deadLetters ??= []).push({ ...letter, origin: 'inbox', ...about });
  }
  for (const { n, at, type, state, accepted, event } of result.history)
    (changes.history ??= []).push({ actor, key, n, at, type, state, accepted, event });
  if (result.trimHistoryTo !== undefined)
    changes.trimmedHistory = [{ actor, key, upTo: result.trimHistoryTo }];
  return changes;
}

export function inboxChanges(entries: readonly NewEntry[]): Changes {
  const changes: Changes = {};
  for (const entry of entries) {
    if (entry.seq === undefined) (changes.appended ??= []).push(entry);
    else (changes.prepended ??= []).push({ ...entry, seq: entry.seq });
  }
  return changes;
}

/** Picks the cheapest write that says all that has changed. */
function addRow(changes: Changes, result: TurnResult, receiptWindowMs: number): void {
  const { before, row, now: updatedAt } = result;
  const { actor, key } = result.address;
  const { inboxLength: length } = result.assumes;
  if (length === 0 && row.snapshot !== null && onlySnapshotDiffers(before, row)) {
    changes.snapshots = [{ actor, key, version: row.version, snapshot: row.snapshot, updatedAt }];
    return;
  }
  if (length !== undefined) changes.inboxLengths = [{ queue: actor, key, length }];
  const part = before.version === 0 ? 'newActors' : 'changedActors';
  if (row !== before) changes[part] = [wholeRow(result, receiptWindowMs)];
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

function wholeRow(
  { address: { actor, key }, row, summary, now }: TurnResult,
  receiptWindowMs: number,
): ActorWrite {
  const { version, status, hold, error, failures, retryAt, machineVersion } = row;
  const { snapshot, ledger, wakeAt, busy, historyLength } = row;
  // Spelt out, since a spread among other fields costs as much as the step.
  // prettier-ignore
  return {
    actor, key, shard: shardOf(key), version, status, hold, error, fault: workAsJson(row.fault), failures, retryAt,
    machineVersion, snapshot, ledger, wakeAt, busy, historyLength, updatedAt: now,
    state: summary ? row.state : null,
    paths: summary ? JSON.stringify(summary.paths) : null,
    tags: summary ? JSON.stringify(summary.tags) : null,
    expiresAt: isVacant(row) ? now + receiptWindowMs : null,
  };
}
