import { isDeepStrictEqual } from 'node:util';
import { quote, ServerConnError } from '#protocol';
import type { OutsideRefs } from '../tree/outside-refs.js';
import type { Act } from './effect.js';

/** An action has written to its copy of the context, where a live actor would have kept the change. */
export class ChangedContext extends ServerConnError {
  constructor(action: string) {
    super(
      'NOT_DURABLE',
      `The action ${quote(action)} changed its context, which is a copy, since actions run after their step has been stored. Make the change with \`assign\`, or work on a copy of your own.`,
      { outcome: 'failed' },
    );
  }
}

/** Throws unless `context`, which the action was given, still holds what it was made from. */
export function checkUnchanged(context: unknown, action: Act, refs: OutsideRefs): void {
  if (refs.encodeWhole(context) === action.context) return;
  // Equal values need not have equal text, as with a codec that encrypts.
  const original = refs.decode(action.context);
  const isSame =
    refs.encodeWhole(original) !== action.context && isDeepStrictEqual(context, original);
  if (!isSame) throw new ChangedContext(action.name);
}
