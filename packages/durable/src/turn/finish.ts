import { StatusError } from '#base';
import type { Effect } from '../machine/effect.js';
import { storableTime } from '../machine/timers.js';
import { firstVersion, isVacant, type ActorRow, type WaitingEntry } from '../records.js';
import { afterFailure, healed, whileTrying, type Failure, type Standing } from './faults.js';
import { includes, type Input } from './inputs.js';
import type { SavedSnapshot, TurnResult } from './result.js';
import type { Turn } from './turn.js';

/** How long an actor waits for an effect that is tried again. One that lasts longer counts as healthy, and a callback or observable does so sooner. */
const longestTryMs = 60_000;
const longestOpenEndedTryMs = 5000;

/** Completes the result of a turn that has `taken` these of its inputs: its row, and what it consumed. */
export function finishTurn(
  turn: Turn,
  inputs: readonly Input[],
  taken: readonly Input[],
  failure: Failure | undefined,
): TurnResult {
  const { result, tree } = turn;
  const row = nextRow(turn, standingAfter(turn, inputs, failure));
  const { before } = result;
  if (before.version > 0 || !isVacant(row)) result.row = row;
  if (row.state !== before.state || row.machineVersion !== before.machineVersion)
    result.summary = tree?.summary();
  for (const input of taken) if (isInInbox(input)) result.consumed.push(input.entry);
  if (turn.actor.knowsInbox && !includes(inputs.slice(taken.length), 'stored'))
    result.assumes.inboxLength = result.consumed.length;
  const effects = tree?.takeEffects() ?? [];
  result.effects = row.fault?.trying
    ? effects.filter((it) => belongsToTry(it, row.fault!.n))
    : effects;
  result.tree = tree;
  result.taken = taken;
  result.failure = failure;
  return result;
}

const isInInbox = (input: Input): input is Input & { entry: WaitingEntry } =>
  input.kind === 'stored' || (input.kind === 'acknowledgement' && input.entry.seq !== undefined);

/** A migration may add promises and actions during a try, and those must wait behind the older ones. */
const belongsToTry = (effect: Effect, n: number | undefined) =>
  effect.kind === 'start'
    ? !effect.isPromise || effect.n === n
    : effect.kind !== 'act' || effect.n === n;

function nextRow(turn: Turn, { hold, error, fault, failures, retryAt }: Standing): ActorRow {
  const { row } = turn.actor;
  const saved = turn.saveLast();
  return {
    version: row.version === 0 ? firstVersion(turn.now) : row.version + 1,
    status: turn.status,
    hold,
    error,
    fault,
    failures,
    retryAt,
    machineVersion: saved?.machineVersion ?? 0,
    snapshot: saved?.snapshot ?? null,
    state: turn.state,
    wakeAt: wakeAtOf(turn, saved),
    ledger: closeLedger(turn),
    busy: turn.tree?.busy ?? (saved !== undefined && row.busy),
    historyLength: turn.historyLength,
  };
}

function standingAfter(
  turn: Turn,
  inputs: readonly Input[],
  failure: Failure | undefined,
): Standing {
  const { now, type, tree } = turn;
  const { row, isRetry } = turn.actor;
  if (failure) return afterFailure(row, failure, type.settings.retry, now);
  if (!row.fault) return row;
  const { n, trying } = row.fault;
  if (n === undefined || !tree?.isUnfinished(n)) return isRetry || (trying && tree) ? healed : row;
  if (includes(inputs, 'overdue')) return healed;
  if (!includes(inputs, 'retry')) return row;
  const patienceMs = tree.isOpenEnded(n) ? longestOpenEndedTryMs : longestTryMs;
  return whileTrying(row, Math.min(now + patienceMs, tree.expiryOf(n) ?? Infinity));
}

/** A finished actor wakes once more, to be cleaned up. */
function wakeAtOf(turn: Turn, saved: SavedSnapshot | undefined): number | null {
  const { tree } = turn;
  if (!tree) return saved ? turn.actor.row.wakeAt : null;
  if (turn.status === 'active') return tree.wakeAt ?? null;
  const { retainDoneMs } = turn.type.settings;
  if (retainDoneMs === undefined || tree.busy) return null;
  return storableTime((turn.receipts.ledger.finishedAt ??= turn.now) + retainDoneMs);
}

function closeLedger({ receipts, status, now, actor, result }: Turn): string | null {
  const ledger = receipts.ledgerInUse;
  if (!ledger) return null;
  for (const requestId of status === 'active' ? [] : ledger.requests.keys())
    receipts.fail(
      requestId,
      new StatusError('ABORTED', 'The actor ended without answering this request.'),
    );
  if (status !== 'done') ledger.finishedAt = undefined;
  ledger.prune(now, actor.hasLeft);
  result.watchers = [...ledger.watchers.keys()];
  return ledger.save();
}
