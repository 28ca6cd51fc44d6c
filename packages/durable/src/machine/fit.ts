import type { AnyMachineSnapshot, AnyStateNode } from 'xstate';
import { quote } from '#protocol';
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
import type { SavedAfter, SavedInvoke, SavedMember } from './saved.js';
import { irregularStates, resolve } from './snapshots.js';
import { isFinal, pathOf, strayState } from './states.js';

/** The timers, invokes and final states that a deploy gave to a machine, and that its next step must start. */
export interface Owed {
  afters: SavedAfter[];
  invokes: SavedInvoke[];
  finals: AnyStateNode[];
}

export interface Fitted {
  /** The tree differs from the stored one, or has a step to take because of the deploy. */
  changed: boolean;
  losses: Losses;
  /** For each running machine. `owed` is there if it has changed. */
  machines: Map<number, { resolved: AnyMachineSnapshot; move: Move; owed: Owed | undefined }>;
}

/**
 * Makes a saved tree agree with today's machines, in place, or throws `SNAPSHOT_MISFIT`.
 * `migration` is given after a rise in version.
 */
export function fit(tree: CommittedTree, migration?: Migration): Fitted {
  const { saved, program } = tree;
  const losses: Losses = { dropped: [], reentered: migration?.reentered ?? new Set() };
  const fitted: Fitted = { changed: migration !== undefined, losses, machines: new Map() };
  for (const member of saved.members.values()) {
    if (member.status) continue;
    const source = tree.sourceOf(member);
    if (!source) {
      throw misfit(
        program.name,
        `its child ${quote(member.id)} runs ${quote(member.src)}, which is gone or is another kind of actor`,
        'Provide it again, or raise `version` and have `migrate` return null for it under `children`',
      );
    }
    const { chart } = source;
    if (!chart) continue;
    const stray = strayState(chart.machine.root, member.value!);
    if (stray !== undefined && !irregularStates(chart, member)) {
      const isRoot = member === saved.root;
      throw misfit(
        program.name,
        `${subjectOf(member)} is in the state ${quote(stray)}, which the machine does not have`,
        `Put the state back, or raise \`version\` and have \`migrate\` return a value that fits${isRoot ? '' : ', under `children`'}`,
      );
    }
    const resolved = resolve(chart, member);
    const before = migration?.valuesBefore.get(member.n) ?? member.value!;
    const reenter = migration?.reentered.has(member.n) ?? false;
    const move = new Move(chart, before, activeStates(resolved), reenter);
    const { owed, dropped } = fitMachine(tree, member, resolved, move, migration !== undefined);
    losses.dropped.push(...dropped.map((invoke) => ({ owner: member.n, invoke })));
    fitted.machines.set(member.n, { resolved, move, owed });
    if (owed) fitted.changed = true;
  }
  fitActions(tree, fitted.machines, migration);
  return fitted;
}

function fitMachine(
  tree: CommittedTree,
  member: SavedMember,
  resolved: AnyMachineSnapshot,
  move: Move,
  migrated: boolean,
): { owed: Owed | undefined; dropped: SavedInvoke[] } {
  const { chart } = move;
  const states = activeStates(resolved);
  const { afters, invokes } = waitsOf(chart, states);
  const fresh = irregularStates(chart, member) ? [] : states.filter((it) => move.enters(it));
  let finals = newFinals(member, fresh.filter(isFinal), move);
  // An edit has made a state final, and with that the whole machine.
  if (finals.length === 0 && resolved.status === 'done') finals = states.filter(isFinal).slice(-1);
  const { added, dropped } = fitInvokes(tree, member, invokes, move);
  const owed: Owed = {
    afters: fitAfters(tree, member, afters, move),
    invokes: added,
    finals,
  };
  const history = member.history && fitHistory(chart, member.history, migrated);
  const unchanged =
    !migrated &&
    finals.length === 0 &&
    same(member.history, history) &&
    same(member.afters ?? [], afters) &&
    same(member.invokes ?? [], invokes) &&
    fresh.length === 0 &&
    !(hasRunningChild(tree, member) && mustMoveOn(states));
  member.history = history;
  return { owed: unchanged ? undefined : owed, dropped };
}

const hasRunningChild = ({ saved }: CommittedTree, { children = {} }: SavedMember) =>
  Object.values(children).some((n) => {
    const child = saved.members.get(n);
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
function newFinals({ finals = [] }: SavedMember, entered: AnyStateNode[], move: Move) {
  if (entered.length === 0 || move.reenter) return entered;
  const pairing = new Pairing(finals, entered);
  const mayRename = (before: string, now: AnyStateNode) => move.mayRename(before, pathOf(now));
  pairing.byScore(mayRename, (before, now) => likeness(before, pathOf(now)));
  pairing.inOrder(mayRename);
  return pairing.added;
}
