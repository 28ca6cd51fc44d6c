import { ServerConnError } from '#base';
import type { Codec, Links } from '../codec/codec.js';
import type { Encoded } from './saved.js';

/*
 * The result or error of an invoke reaches its step as the value that it is, storable or not. Two
 * things outlive that step without the machine having asked: the ended actor's snapshot, and the
 * event that a pending action was given. They are stored without a result that cannot be.
 */

const lostField = 'xstate.serverconn.lost';

/** XState's own event for the end of an actor or a state. */
export const carriesResult = ({ type }: { type: string }) =>
  type.startsWith('xstate.done.') || type.startsWith('xstate.error.');

export const hasLostResult = (holder: object) => lostField in holder;

/** `holder` is a snapshot's data or an event, with an `output` or an `error`, or params made from those. */
export function encodeResult(
  { program, links }: { program: { codec: Codec }; links: Links },
  holder: unknown,
  what?: string,
): Encoded {
  try {
    return program.codec.encode(holder, 'a result', links);
  } catch {
    if (what === 'params') return program.codec.encode({ [lostField]: what }, what);
    const { type, actorId, error } = holder as { type?: string; actorId?: string; error?: unknown };
    const lost = error === undefined ? 'output' : 'error';
    return program.codec.encode({ ...(type && { type, actorId }), [lostField]: lost }, 'a result');
  }
}

/** What reads a result that was left out is told so, and does not take it for undefined. */
export function guardLostResult<T extends object>(holder: T): T {
  if (!hasLostResult(holder)) return holder;
  const field = (holder as Record<string, string>)[lostField]!;
  return Object.defineProperty(holder, field, {
    enumerable: false,
    get() {
      throw lostResult();
    },
  });
}

export const lostResult = () =>
  new ServerConnError(
    'NOT_STORABLE',
    'The result or error of an invoke could not be stored, and is gone. Keep what you need of it with `assign`, in onDone or onError.',
  );

export const lostResultOf = (snapshot: object) => ({
  [lostField]: (snapshot as Record<string, string>)[lostField],
});
