import { messageOf, ServerConnError } from '#protocol';
import type { Suspension } from './conclude.js';
import { hasWaiter, type Input, type Turn } from './turn.js';

const maxTurnBytes = 4 * 1024 * 1024;

export interface Decision {
  turn: Turn;
  /** How many of the inputs it has dealt with. */
  taken: number;
  /** The next input threw this, and nobody waits to be told. */
  failure?: Suspension;
}

/**
 * Takes inputs until one throws or the turn is full. A throw spoils the tree and the draft, so
 * `begin` is asked for fresh ones and the inputs before it are taken again.
 */
export function decide(inputs: readonly Input[], begin: (again: boolean) => Turn): Decision {
  let end = inputs.length;
  let failure: { error: unknown } | undefined;
  for (let again = false; ; again = true) {
    const turn = begin(again);
    let taken = 0;
    let blamed: number | undefined;
    try {
      for (; taken < end && (taken === 0 || hasRoom(turn)); taken++) {
        blamed = taken;
        turn.take(inputs[taken]!);
        if (again) turn.stepper.saved();
      }
      blamed = undefined;
      turn.stepper.saved();
    } catch (error) {
      // If only the last save failed, the next pass saves after each input to find the one at fault.
      if (blamed !== undefined) [end, failure] = [blamed, { error }];
      continue;
    }
    if (!failure || taken < end) return { turn, taken };
    const failed = inputs[taken]!;
    if (!hasWaiter(failed)) {
      const skippable = typeof failed !== 'string';
      if (skippable) turn.draft.turnDown(failed);
      return { turn, taken, failure: { ...failure, skippable } };
    }
    turn.refuse(failed, failed.ticket === null ? failure.error : stepError(turn, failure.error));
    if (failed.ticket === null)
      turn.draft.notices.push({
        type: 'error',
        source: 'step',
        ...turn.draft.address,
        error: failure.error,
      });
    return { turn, taken: taken + 1 };
  }
}

const hasRoom = ({ draft, stepper }: Turn) =>
  draft.bytes < maxTurnBytes && !stepper.tree?.behindOnActions;

function stepError({ draft }: Turn, cause: unknown): ServerConnError {
  if (cause instanceof ServerConnError) return cause;
  const message = `The step of ${draft.type.describe(draft.address.key)} threw: ${messageOf(cause)}`;
  return new ServerConnError('STEP_FAILED', message, { cause });
}
