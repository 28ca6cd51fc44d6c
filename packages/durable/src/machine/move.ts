import type { AnyStateNode, StateValue } from 'xstate';
import type { Chart } from './chart.js';

/** The reverse of `pathOf`. */
export const keysOf = (path: string) =>
  (path.match(/(?:\\.|[^.\\])+/gs) ?? []).map((key) => key.replace(/\\(.)/gs, '$1'));

const isWithin = (path: string, outer: string) => outer === '' || path.startsWith(`${outer}.`);

const areNested = (a: string, b: string) => isWithin(a, b) || isWithin(b, a);

function includes(value: StateValue | undefined, [key, ...rest]: string[]): boolean {
  if (key === undefined) return true;
  if (typeof value !== 'object') return value === key && rest.length === 0;
  return Object.hasOwn(value, key) && includes(value[key], rest);
}

/** The length of the longest sequence of keys that both have in the same order. */
function sharedKeys(a: string[], b: string[]): number {
  let lengths = b.map(() => 0);
  for (const key of a) {
    const above = lengths;
    let left = 0;
    lengths = b.map(
      (other, i) => (left = key === other ? (above[i - 1] ?? 0) + 1 : Math.max(left, above[i]!)),
    );
  }
  return lengths.at(-1) ?? 0;
}

/**
 * How much two paths look like one state before and after a deploy. The ancestors
 * that they share count first, and then the keys that a renaming or regrouping has left as they were.
 */
export function likeness(before: string, now: string): number {
  const [a, b] = [keysOf(before), keysOf(now)];
  let ancestors = 0;
  while (ancestors < a.length && a[ancestors] === b[ancestors]) ancestors++;
  const shared = sharedKeys(a, b);
  return ancestors + shared / (shared + 1);
}

/**
 * How one running machine's active states differ from those that were stored. `migrate` gives only
 * the new value, so which state has become which must be worked out. States go by their paths.
 */
export class Move {
  constructor(
    readonly chart: Chart,
    private readonly valueBefore: StateValue,
    private readonly active: AnyStateNode[],
    /** `migrate` has asked that nothing be carried from one state to another. */
    readonly reenter: boolean,
  ) {}

  /** The state, which is active now, was not before. */
  enters(state: AnyStateNode): boolean {
    return !includes(this.valueBefore, state.path);
  }

  wasActive(path: string): boolean {
    return includes(this.valueBefore, keysOf(path));
  }

  isActive(path: string): boolean {
    return this.active.includes(this.chart.states.get(path)!);
  }

  /** The machine no longer has this state: it was renamed, regrouped or removed. */
  isGone(path: string): boolean {
    return !this.chart.states.has(path);
  }

  /** The actor has left the one state for the other, or one of them is inside the other. */
  leads(before: string, now: string): boolean {
    return (!this.isActive(before) && !this.wasActive(now)) || areNested(before, now);
  }

  /** The new state may be the old one under another name, or a part of it, or the whole of it. */
  mayRename(before: string, now: string): boolean {
    const [gone, entered] = [this.isGone(before), !this.wasActive(now)];
    return areNested(before, now) ? gone || entered : gone && entered;
  }
}
