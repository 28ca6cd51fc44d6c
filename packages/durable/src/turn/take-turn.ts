import { messageOf, ServerConnError, sliceMs } from '#base';
import { NeedsNewerCode } from '../deploy/deployments.js';
import { isMisfit } from '../machine/refusals.js';
import type { WaitingEntry, Work } from '../records.js';
import { restoreTree, type ActorState } from './actor-state.js';
import { unrestorable, type Failure } from './faults.js';
import { finishTurn } from './finish.js';
import { includes, isStep, workOf, type Input } from './inputs.js';
import type { TurnResult } from './result.js';
import { dropDuplicate, hasWaiter, refuse } from './take-entry.js';
import { takeInput } from './take-input.js';
import { Turn } from './turn.js';

const maxTurnBytes = 4 * 1024 * 1024;

/** How far a turn has come. */
interface Progress {
  turn: Turn;
  taken: readonly Input[];
  /** An input has failed, and nobody waits to be told. */
  failure?: Failure | undefined;
}

/**
 * Takes inputs, in order, until one fails or the turn is full, and returns all that is to be stored
 * and done. It does no I/O. `now` is read more than once, since slow steps end a turn early.
 */
export function takeTurn(
  actor: ActorState,
  inputs: readonly Input[],
  now: () => number,
): TurnResult {
  // A step that throws leaves its tree in no known state, so each later pass begins from the row again.
  let passes = 0;
  const begin = (): Progress => {
    try {
      const tree = passes++ === 0 ? actor.tree : restoreTree(actor.type, actor.row, actor.port);
      return { turn: new Turn(actor, tree, now), taken: [] };
    } catch (error) {
      return { turn: new Turn(actor, undefined, now), taken: [], failure: unrestorable(error) };
    }
  };
  let { turn, taken, failure = actor.failure } = takeUntilFailure(inputs, begin);
  const child = failure && inputs.find((input) => input.kind === 'childFailed');
  // No `onError` has taken the child's error, so its action is at fault as any other would be.
  if (child) failure = { error: failure!.error, work: child.failure.work, suspends: true };
  // A try that fails starts none of the other effects, so it must count no attempt for them.
  if (actor.isRetry && failure && includes(taken, 'recover')) {
    taken = taken.filter((input) => input.kind !== 'recover');
    const housekeeping = taken.filter((input) => !isStep(input));
    const again = takeUntilFailure(housekeeping, begin);
    if (again.failure) return finishTurn(again.turn, inputs, again.taken, again.failure);
    turn = again.turn;
  }
  return finishTurn(turn, inputs, taken, failure);
}

/** A caller who waits on a suspended actor is better told that no step will come. Its entry is withdrawn. */
export function dismissCallers(
  actor: ActorState,
  entries: WaitingEntry[],
  now: () => number,
): TurnResult {
  const turn = new Turn(actor, actor.tree, now);
  for (const entry of entries) {
    const message = `${turn.name} is suspended: ${actor.row.error}`;
    if (entry.duplicate) dropDuplicate(turn, entry);
    else refuse(turn, entry, new ServerConnError('ACTOR_SUSPENDED', message));
  }
  return { ...turn.result, consumed: entries };
}

function takeUntilFailure(inputs: readonly Input[], begin: () => Progress): Progress {
  let end = inputs.length;
  let thrown: { error: unknown; source: Work | undefined } | undefined;
  for (let isFirstPass = true; ; isFirstPass = false) {
    const { turn, failure: cannotBegin } = begin();
    if (cannotBegin) return { turn, taken: [], failure: cannotBegin };
    let count = 0;
    let current: number | undefined;
    try {
      for (; count < end && (count === 0 || turn.actor.takesAll || hasRoom(turn)); count++) {
        current = count;
        const isTaken = takeInput(turn, inputs[count]!);
        // If only the last save has failed, saving after each input finds the one at fault.
        if (!isFirstPass) turn.save();
        if (!isTaken) break;
      }
      current = undefined;
      turn.save();
    } catch (error) {
      if (current !== undefined)
        [end, thrown] = [current, { error, source: turn.tree?.sourceOf(error) }];
      continue;
    }
    const taken = inputs.slice(0, count);
    if (!thrown || count < end) return { turn, taken };
    const failed = inputs[count]!;
    // The report of a failed effect is dropped, since it is the effect that is tried again and not the step.
    const { error, source: work } = thrown;
    if (work) return { turn, taken: [...taken, failed], failure: { error, work } };
    const failure = settleFailed(turn, failed, error);
    return { turn, taken: failure ? taken : [...taken, failed], failure };
  }
}

const hasRoom = ({ mustActFirst, bytes, tree, readClock, now }: Turn) =>
  !mustActFirst &&
  bytes < maxTurnBytes &&
  !tree?.behindOnActions &&
  Math.abs(readClock() - now) < sliceMs;

/** Tells whoever waits on the input that its step threw. If nobody does, it keeps its place, and this returns the failure. */
function settleFailed(turn: Turn, input: Input, error: unknown): Failure | undefined {
  const { result, actor } = turn;
  const entry = 'entry' in input ? input.entry : undefined;
  const seen = error instanceof NeedsNewerCode ? error.seen : undefined;
  if (seen) result.assumes.deployments = seen;
  // A request waits for newer code, since an answer would spend its id. A caller of `apply` does so only if that code is alive.
  const waitsForNewerCode = seen !== undefined && (seen.successor === true || !entry?.ticket);
  if (entry && hasWaiter(entry) && !waitsForNewerCode) {
    refuse(turn, entry, entry.ticket === null ? error : stepError(turn, error));
    if (entry.ticket === null)
      result.notices.push({ type: 'error', source: 'step', ...turn.address, error });
    return undefined;
  }
  if (entry) turn.receipts.assumeNew(entry);
  // The writer has tried a refused step several times already, and holds up others with each try.
  const suspends =
    !!input.commitFailure || isMisfit(error) || (waitsForNewerCode && !seen.successor);
  return { error, suspends, work: workOf(input, actor.row, turn.tree) };
}

function stepError({ name }: Turn, cause: unknown): ServerConnError {
  if (cause instanceof ServerConnError) return cause;
  return new ServerConnError('STEP_FAILED', `The step of ${name} threw: ${messageOf(cause)}`, {
    cause,
  });
}
