import { quote } from '#base';
import type { Chart } from './chart.js';
import type { CommittedTree } from './committed-tree.js';
import type { Migration } from './migrate.js';
import { keysOf, type Move } from './move.js';
import { misfit } from './refusals.js';
import type { SavedAction, SavedNode } from './saved.js';

/**
 * Finds each pending action in today's machines, or throws `SNAPSHOT_MISFIT`. After a rise in
 * version, one that is gone is dropped instead.
 */
export function fitActions(
  tree: CommittedTree,
  moves: ReadonlyMap<number, { move: Move }>,
  migration: Migration | undefined,
): void {
  const { saved, program } = tree;
  const routeOf = ({ parent, src }: SavedNode): string[] =>
    parent === undefined ? [] : [...routeOf(saved.nodes.get(parent)!), src];
  saved.actions = saved.actions.filter((pending) => {
    const owner = saved.nodes.get(pending.self.n);
    if (owner) pending.machine = routeOf(owner);
    const { machine, action } = pending;
    if (program.root.chart?.descend(machine)?.findAction(action)) return true;

    const move = moves.get(pending.self.n)?.move;
    const options = routesLike(program.root.chart!, machine).flatMap((it) =>
      optionsIn(it.chart, action, move).map((option) => ({ ...option, machine: it.route })),
    );
    const [only, rival] = options.filter(({ likely }) => likely);
    if (only && !rival) {
      Object.assign(pending, { machine: only.machine, action: only.action });
      return true;
    }
    const reentered = migration?.reentered.has(move ? pending.self.n : 0);
    if (migration && (options.length === 0 || reentered)) return false;

    const names = options.map((option) => nameOf(option.action)).join(' or ');
    throw misfit(
      program.name,
      `it has yet to run the action ${nameOf(action)}, which ${names ? `may now be the one ${names}` : 'is gone or cannot be told from others'}`,
      `Put the action back until it has run, or raise \`version\`${names && ' and have `migrate` return `reenter: true`'} to skip it`,
    );
  });
}

const nameOf = (action: SavedAction['action']) =>
  typeof action === 'string' ? quote(action) : `in ${quote(action.place)}`;

/** An inline child machine goes by the path of its state, so any inline one may be it after a rename. */
function routesLike(chart: Chart, [src, ...rest]: string[]): { chart: Chart; route: string[] }[] {
  if (src === undefined) return [{ chart, route: [] }];
  const isInline = (name: string) => /\/invoke \d+$/.test(name);
  const sources = [...chart.sources.values()].filter((it) =>
    chart.sources.has(src) ? it.src === src : isInline(src) && isInline(it.src),
  );
  return sources.flatMap((source) =>
    (source.chart ? routesLike(source.chart, rest) : []).map((it) => ({
      chart: it.chart,
      route: [source.src, ...it.route],
    })),
  );
}

/**
 * What the action may be in this machine. Closures from one factory have the same source, so one in
 * another state is taken for it only if that state has kept its key, or the actor was moved to it.
 */
function optionsIn(chart: Chart, action: SavedAction['action'], move: Move | undefined) {
  if (chart.findAction(action)) return [{ action, likely: true }];
  if (typeof action === 'string') return [];
  return chart.inlineActions.twinsOf(action).flatMap(({ id, before, now }) => {
    const wasMoved = move?.wasActive(before) && move.isActive(now) && move.mayRename(before, now);
    if (chart.states.has(before) && !wasMoved) return [];
    const keptKey = keysOf(before).at(-1) === keysOf(now).at(-1);
    return [{ action: id, likely: move?.wasActive(before) ? wasMoved : keptKey }];
  });
}
