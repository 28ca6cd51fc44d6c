import { ServerConnError } from '#base';
import { describeWork } from '../records.js';
import type { Input } from './inputs.js';
import { takeEntry } from './take-entry.js';
import type { Turn } from './turn.js';

/** Throws where the machine's step throws. False if the input must come again in the next turn. */
export function takeInput(turn: Turn, input: Input): boolean {
  if (input.commitFailure) throw input.commitFailure.error;
  turn.result.trace?.take('entry' in input ? input.entry : input.kind);
  if ('entry' in input) return takeEntry(turn, input.entry);
  const { row, isAccountedFor: except } = turn.actor;
  const { n, code, answered = false } = row.fault ?? {};
  if (input.kind === 'timer') fireTimer(turn);
  else if (input.kind === 'recover') turn.step({ kind: 'recover', except }, '(recovery)');
  else if (input.kind === 'childFailed') {
    const { owner, error } = input.failure;
    turn.step({ kind: 'fail', owner, error }, '(effect)');
  } else if (input.kind === 'retry')
    turn.step({ kind: 'retry', n: n!, failures: row.failures, answered, except }, '(recovery)');
  else if (input.kind === 'overdue') turn.step({ kind: 'expire', n: n! }, '(timer)');
  else {
    const what = describeWork(row.fault!);
    // Only an invoke that killed its process, and so has a `code`, has not been offered to `onError` yet.
    const error =
      code === undefined
        ? undefined
        : new ServerConnError('SKIPPED', `An operator skipped ${what}.`, { outcome: 'unknown' });
    turn.step({ kind: 'skip', n, error }, `(skipped ${what})`);
  }
  return true;
}

/** The last timer of a finished actor is the one that cleans it up. */
function fireTimer(turn: Turn): void {
  const { now, actor, type } = turn;
  if (actor.row.status === 'done' && turn.status === 'done') {
    const dueAt =
      (turn.receipts.ledger.finishedAt ?? now) + (type.settings.retainDoneMs ?? Infinity);
    if (!actor.row.busy && dueAt <= now) turn.retire();
  } else if ((turn.tree?.wakeAt ?? Infinity) <= now)
    turn.step({ kind: 'timer', until: now }, '(timer)');
}
