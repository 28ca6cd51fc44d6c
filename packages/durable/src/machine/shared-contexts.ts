import { makePatch, type Patch } from '../codec/patch.js';

/**
 * How a pending action's context is stored. It mostly differs little from what the next action saw,
 * or for the last action from the root's context. With neither field, it is the same as that one.
 */
export interface SharedContext {
  context?: string | undefined;
  patch?: Patch | undefined;
}

/** A patch would save little on a shorter context. */
const shortestPatched = 256;

/** Caches each pending action's patch: it is saved again with every commit, mostly against the same next context. */
const patches = new WeakMap<object, { next: string; patch: Patch }>();

export function shareContext(action: { context: string }, next: string): SharedContext {
  const { context } = action;
  if (context === next) return { context: undefined };
  if (context.length < shortestPatched) return { context };
  if (patches.get(action)?.next !== next)
    patches.set(action, { next, patch: makePatch(next, context) });
  return { context: undefined, patch: patches.get(action)!.patch };
}

/** About how many characters it takes to store. */
export const sizeOf = ({ context = '', patch = [] }: SharedContext) =>
  patch.reduce(
    (size, piece) => size + (typeof piece === 'string' ? piece.length : 16),
    context.length,
  );
