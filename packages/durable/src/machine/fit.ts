import { quote } from '#base';
import type { AnyMachineSnapshot, AnyStateNode } from 'xstate';
import type { CommittedTree } from './committed-tree.js';
import { fitActions } from './fit-actions.js';
import { fitHistory } from './fit-history.js';
import type { Losses } from './fit-replacements.js';
import { fitAfters, fitInvokes, same, subjectOf, waitsOf } from './fit-waits.js';
import { activeStates } from './internals.js';
import type { Migration } from './migrate.js';
import { likeness, Move } from './move.js';
import { Pairing } from './pair.js';
import { misfit } from './refusals.js';
import type { SavedInvoke, SavedNode } from './saved.js';
import { irregularStates, resolve } from './snapshots.js';
import { isFinal, pathOf, strayState } from './states.js';
import type { Added } from './tree-state.js';

export interface Fitted {
  /** The tree differs from the stored one, or has a step to take because of the deploy. */
  changed: boolean;
  losses: Losses;
  /** For each running machine. `added` is there if it has changed. */
  machines: Map<number, { resolved: AnyMachineSnapshot; move: Move; added: Added | undefined }>;
}

/**
 * Makes a saved tree agree with today's machines, in place, or throws `SNAPSHOT_MISFIT`.
 * `migration` is given after a rise in version.
 */
export function fit(tree: CommittedTree, migration?: Migration): Fitted {
  const { saved, program } = tree;
  const losses: Losses = { dropped: [], reentered: migration?.reentered ?? new Set() };
  const fitted: Fitted = { changed: migration !== undefined, losses, machines: new Map() };
  for (const node of saved.nodes.values()) {
    if (node.status) continue;
    const source = tree.sourceOf(node);
    if (!source) {
      throw misfit(
        program.name,
        `its child ${quote(node.id)} runs ${quote(node.src)}, which is gone or is another kind of actor`,
        'Provide it again, or raise `version` and have `migrate` return null for it under `children`',
      );
    }
    const { chart } = source;
    if (!chart) continue;
    const stray = strayState(chart.machine.root, node.value!);
    if (stray !== undefined && !irregularStates(chart, node)) {
      const isRoot = node === saved.root;
      throw misfit(
        program.name,
        `${subjectOf(node)} is in the state ${quote(stray)}, which the machine does not have`,
        `Put the state back, or raise \`version\` and have \`migrate\` return a value that fits${isRoot ? '' : ', under `children`'}`,
      );
    }
    const resolved = resolve(chart, node);
    const before = migration?.valuesBefore.get(node.n) ?? node.value!;
    const reenter = migration?.reentered.has(node.n) ?? false;
    const move = new Move(chart, before, activeStates(resolved), reenter);
    const { added, dropped } = fitMachine(tree, node, resolved, move, migration !== undefined);
    losses.dropped.push(...dropped.map((invoke) => ({ owner: node.n, invoke })));
    fitted.machines.set(node.n, { resolved, move, added });
    if (added) fitted.changed = true;
  }
  fitActions(tree, fitted.machines, migration);
  return fitted;
}

function fitMachine(
  tree: CommittedTree,
  node: SavedNode,
  resolved: AnyMachineSnapshot,
  move: Move,
  migrated: boolean,
): { added: Added | undefined; dropped: SavedInvoke[] } {
  const { chart } = move;
  const states = activeStates(resolved);
  const { afters, invokes } = waitsOf(chart, states);
  const fresh = irregularStates(chart, node) ? [] : states.filter((it) => move.enters(it));
  let finals = newFinals(node, fresh.filter(isFinal), move);
  // An edit has made a state final, and with that the whole machine.
  if (finals.length === 0 && resolved.status === 'done') finals = states.filter(isFinal).slice(-1);
  const { added: newInvokes, dropped } = fitInvokes(tree, node, invokes, move);
  const added: Added = {
    afters: fitAfters(tree, node, afters, move),
    invokes: newInvokes,
    finals,
  };
  const history = node.history && fitHistory(chart, node.history, migrated);
  const unchanged =
    !migrated &&
    finals.length === 0 &&
    same(node.history, history) &&
    same(node.afters ?? [], afters) &&
    same(node.invokes ?? [], invokes) &&
    fresh.length === 0 &&
    !(hasRunningChild(tree, node) && mustMoveOn(states));
  node.history = history;
  return { added: unchanged ? undefined : added, dropped };
}

const hasRunningChild = ({ saved }: CommittedTree, { children = {} }: SavedNode) =>
  Object.values(children).some((n) => {
    const child = saved.nodes.get(n);
    return child && !child.status && child.kind !== 'process';
  });

/**
 * No actor rests in a state with an unguarded `always`, so a deploy has added it. It may stop a running
 * child, and so must be taken in the step that `refuseReplacements` watches, and not with the next event.
 */
function mustMoveOn(states: AnyStateNode[]): boolean {
  if (!states.some(({ always }) => always)) return false;
  const transitions = states.flatMap(({ always = [] }) => always);
  return transitions.some(({ guard }) => !guard) && transitions.every(({ target }) => target);
}

/** A final state that has only been renamed must not run its entry actions and `onDone` again. */
function newFinals({ finals = [] }: SavedNode, entered: AnyStateNode[], move: Move) {
  if (entered.length === 0 || move.reenter) return entered;
  const pairing = new Pairing(finals, entered);
  const mayRename = (before: string, now: AnyStateNode) => move.mayRename(before, pathOf(now));
  pairing.byScore(mayRename, (before, now) => likeness(before, pathOf(now)));
  pairing.inOrder(mayRename);
  return pairing.added;
}
