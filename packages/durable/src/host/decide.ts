import { messageOf, ServerConnError } from '#protocol';
import { sliceMs, type Work } from '#store';
import { NeedsNewerCode } from '../deploy/deployed.js';
import { isMisfit } from '../tree/refusals.js';
import type { Failure } from './faults.js';
import { waitsForNewerCode } from './newer-code.js';
import { hasWaiter, workOf, type Input, type Turn } from './turn.js';

const maxTurnBytes = 4 * 1024 * 1024;

export interface Decision {
  turn: Turn;
  /** How many of the inputs it has dealt with. */
  taken: number;
  /** An input has failed, and nobody waits to be told. */
  failure?: Failure;
}

export interface Bounds {
  /** How many inputs it takes, however full the turn is. */
  least: number;
  /** An input that is known to fail. */
  doomed?: { index: number; error: unknown } | undefined;
}

/**
 * Takes inputs until one throws or the turn is full. A throw spoils the tree and the draft, so
 * `begin` is asked for fresh ones and the inputs before it are taken again.
 */
export function decide(
  inputs: readonly Input[],
  { least, doomed }: Bounds,
  begin: () => Turn,
): Decision {
  let end = doomed?.index ?? inputs.length;
  let thrown: { error: unknown; source?: Work | undefined } | undefined = doomed;
  for (let again = false; ; again = true) {
    const turn = begin();
    let taken = 0;
    let blamed: number | undefined;
    try {
      for (; taken < end && (taken < least || hasRoom(turn)); taken++) {
        blamed = taken;
        const isTaken = turn.take(inputs[taken]!);
        if (again) turn.stepper.saved();
        if (!isTaken) break;
      }
      blamed = undefined;
      turn.stepper.saved();
    } catch (error) {
      // If only the last save failed, the next pass saves after each input to find the one at fault.
      if (blamed !== undefined)
        [end, thrown] = [blamed, { error, source: turn.stepper.tree?.sourceOf(error) }];
      continue;
    }
    if (!thrown || taken < end) return { turn, taken };
    const { error, source } = thrown;
    const failed = inputs[taken]!;
    // Its report is dropped, since it is the effect that is tried again and not the step.
    if (source) return { turn, taken: taken + 1, failure: { error, work: source } };
    const waits = error instanceof NeedsNewerCode && waitsForNewerCode(turn.draft, failed, error);
    if (waits || !hasWaiter(failed)) {
      // The writer has tried a doomed one several times already, and holds up others with each try.
      const suspends = thrown === doomed || isMisfit(error) || (waits && !error.seen.successor);
      if (typeof failed !== 'string') turn.draft.turnDown(failed);
      return {
        turn,
        taken,
        failure: { error, suspends, work: workOf(failed, turn.draft.row, turn.stepper.tree) },
      };
    }
    turn.refuse(failed, failed.ticket === null ? error : stepError(turn, error));
    if (failed.ticket === null)
      turn.draft.notices.push({ type: 'error', source: 'step', ...turn.draft.address, error });
    return { turn, taken: taken + 1 };
  }
}

const hasRoom = ({ draft, stepper, mustActFirst }: Turn) =>
  !mustActFirst &&
  draft.bytes < maxTurnBytes &&
  !stepper.tree?.behindOnActions &&
  Math.abs(draft.readClock() - draft.now) < sliceMs;

function stepError({ draft }: Turn, cause: unknown): ServerConnError {
  if (cause instanceof ServerConnError) return cause;
  const message = `The step of ${draft.type.describe(draft.address.key)} threw: ${messageOf(cause)}`;
  return new ServerConnError('STEP_FAILED', message, { cause });
}
