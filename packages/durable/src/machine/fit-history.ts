import type { Chart } from './chart.js';
import { keysOf, likeness } from './move.js';
import { Pairing } from './pair.js';

type History = Record<string, string[]>;

/**
 * What history states remember, in today's machine. One that remembers a state that has gone falls
 * back to its default. After a migration, one follows its parent to a new name or place.
 */
export function fitHistory(chart: Chart, history: History, migrated: boolean): History {
  const typeAt = (path: string) => chart.states.get(path)?.type;
  const fits = (paths: string[]) =>
    paths.every((path) => ![undefined, 'history'].includes(typeAt(path)));
  const entries = Object.entries(history);
  const kept = entries.filter(([path, paths]) => typeAt(path) === 'history' && fits(paths));
  if (!migrated) return Object.fromEntries(kept);

  const remembered = (before: string, now: string) =>
    history[before]!.map((path) => parentOf(now) + path.slice(parentOf(before).length));
  const pairing = new Pairing(
    Object.keys(history).filter((path) => !chart.states.has(path)),
    [...chart.states.keys()].filter(
      (it) => typeAt(it) === 'history' && !Object.hasOwn(history, it),
    ),
  );
  pairing.byScore(
    (before, now) => keysOf(before).at(-1) === keysOf(now).at(-1) && fits(remembered(before, now)),
    likeness,
  );
  const moved = [...pairing.pairs].map(([before, now]) => [now, remembered(before, now)] as const);
  return Object.fromEntries([...kept, ...moved]);
}

/** With the dot that ends it. */
const parentOf = (path: string) => /^(?:(?:\\.|[^.\\])*\.)*/s.exec(path)![0];
