import type { AnyStateNode } from 'xstate';
import { quote } from '#protocol';
import type { Chart } from './chart.js';
import type { CommittedTree } from './committed-tree.js';
import { dropMember } from './migrate.js';
import { likeness, type Move } from './move.js';
import { Pairing } from './pair.js';
import { misfit } from './refusals.js';
import type { SavedAfter, SavedInvoke, SavedMember } from './saved.js';

/* Carries a machine's timers and invoked children over a deploy. Each fit returns what is new. */

type Wait = SavedAfter | SavedInvoke;
type Test<W> = (before: W, now: W) => boolean;

export const same = (a: unknown, b: unknown) => a === b || JSON.stringify(a) === JSON.stringify(b);

/** A member, as the subject of a sentence about its actor. */
export const subjectOf = ({ parent, id }: SavedMember) =>
  parent === undefined ? 'it' : `its child ${quote(id)}`;

/** The `after`s and `invoke`s of some states, in document order. */
export function waitsOf(chart: Chart, states: AnyStateNode[]) {
  const sorted = states.toSorted((a, b) => a.order - b.order);
  return {
    afters: sorted.flatMap((state) => chart.afters.get(state) ?? []),
    invokes: sorted.flatMap((state) => chart.invokes.get(state) ?? []),
  };
}

/**
 * Within its state, a timer keeps its due time through an edit of its delay or of its target, but
 * not of both. It follows to another state that has the same delay.
 */
export function fitAfters(
  tree: CommittedTree,
  member: SavedMember,
  now: SavedAfter[],
  move: Move,
): SavedAfter[] {
  const before = member.afters ?? [];
  if (same(before, now)) return [];
  const pairing = new Pairing(before, now);
  const across = acrossStates(tree, member, pairing, move);
  const delays: Record<string, unknown> = move.chart.machine.implementations.delays;
  const length = ({ delay }: SavedAfter) =>
    typeof delays[delay] === 'number' ? String(delays[delay]) : delay;
  const sameDelay: Test<SavedAfter> = (a, b) => length(a) === length(b);
  // Neither a name that has gone nor a function says how long it is.
  const unknownDelay: Test<SavedAfter> = (a, b) =>
    Number.isNaN(Number(a.delay))
      ? !Object.hasOwn(delays, a.delay)
      : typeof delays[b.delay] === 'function';
  const stateId = ({ event, delay }: SavedAfter) => event.slice(`xstate.after.${delay}.`.length);
  const sameState: Test<SavedAfter> = (a, b) =>
    a.state === b.state || (!move.reenter && stateId(a) === stateId(b));

  pairing.inOrder((a, b) => sameState(a, b) && a.goal === b.goal && a.delay === b.delay);
  across.pair((a, b) => !sameState(a, b) && a.goal === b.goal && sameDelay(a, b));
  pairing.inOrder(
    (a, b) => sameState(a, b) && a.goal === b.goal,
    (a, b) => sameState(a, b) && a.delay === b.delay,
  );
  across.pair((a, b) => move.leads(a.state, b.state) && sameDelay(a, b));
  const mayBeRenamed: Test<SavedAfter> = (a, b) =>
    move.mayRename(a.state, b.state) && unknownDelay(a, b);
  across.pair((a, b) => mayBeRenamed(a, b) && a.goal === b.goal);
  across.refuse(mayBeRenamed);

  const { pairs, added } = pairing;
  tree.saved.timers = tree.saved.timers.flatMap((timer) => {
    const old = timer.from === member.n && before.find(({ event }) => event === timer.id);
    if (!old) return timer;
    return pairs.has(old) ? { ...timer, id: pairs.get(old)!.event } : [];
  });
  return added;
}

/** An invoke follows its logic, within its state or to another. Inline logic may also be edited. */
export function fitInvokes(
  tree: CommittedTree,
  member: SavedMember,
  now: SavedInvoke[],
  move: Move,
): SavedInvoke[] {
  const before = member.invokes ?? [];
  if (before.length === 0) return now;
  const { pairs, added } = pairInvokes(tree, member, now, move);
  const children = Object.entries(member.children ?? {}).flatMap(([key, n]) => {
    const old = before.find(({ id }) => id === key);
    if (!old) return [[key, n] as const];
    const child = tree.saved.members.get(n)!;
    const current = pairs.get(old);
    if (!current) {
      dropMember(tree.saved, child);
      return [];
    }
    const { id, src, state } = current;
    const { invoke } = move.chart.states.get(state)!;
    const { systemId, onSnapshot } = invoke.find((it) => it.id === id)!;
    // A child that the machine spawned under the id of an invoke keeps its own logic.
    if (child.src === old.src) {
      Object.assign(child, { id, src, systemId, syncSnapshot: onSnapshot ? true : undefined });
    }
    return [[id, n] as const];
  });
  member.children = Object.fromEntries(children);
  return added;
}

function pairInvokes(tree: CommittedTree, member: SavedMember, now: SavedInvoke[], move: Move) {
  const pairing = new Pairing(member.invokes!, now);
  const sameLogic: Test<SavedInvoke> = (a, b) =>
    a.kind === b.kind && (a.print ?? a.src) === (b.print ?? b.src);
  pairing.inOrder((a, b) => a.state === b.state && sameLogic(a, b) && a.id === b.id);
  if (pairing.added.length === 0) return pairing;

  const across = acrossStates(tree, member, pairing, move);
  const bothInline: Test<SavedInvoke> = (a, b) => a.kind === b.kind && Boolean(a.print && b.print);
  across.pair((a, b) => sameLogic(a, b) && a.id === b.id);
  pairing.inOrder((a, b) => a.state === b.state && sameLogic(a, b));
  across.pair(sameLogic);
  pairing.inOrder((a, b) => a.state === b.state && bothInline(a, b) && a.id === b.id);
  across.pair((a, b) => bothInline(a, b) && a.id === b.id);
  pairing.inOrder((a, b) => a.state === b.state && a.kind === b.kind && a.src === b.src);
  const mayBeEdited: Test<SavedInvoke> = (a, b) =>
    bothInline(a, b) && move.mayRename(a.state, b.state);
  // A machine needs no more proof: if it is another one, the child's state will not fit it.
  across.pair((a, b) => mayBeEdited(a, b) && a.kind === 'machine');
  across.refuse(mayBeEdited);
  return pairing;
}

/** Pairs waits of different states. A wrong guess would repeat a charge, so doubt holds the actor. */
function acrossStates<W extends Wait>(
  { program }: CommittedTree,
  member: SavedMember,
  pairing: Pairing<W, W>,
  { reenter }: Move,
) {
  function refuse(test: Test<W>): void {
    const doubt = !reenter && pairing.doubt(test);
    if (!doubt) return;
    const keep =
      'delay' in doubt.before[0]!
        ? 'change one of those states, delays or targets in each version'
        : 'give each invoke the `id` that it had';
    throw misfit(
      program.name,
      `${subjectOf(member)} had ${describe(doubt.before)}, and now has ${describe(doubt.now)}, and it is unclear which are the same`,
      `To carry them over, ${keep}. To start them afresh, raise \`version\` and have \`migrate\` return \`reenter: true\`${member.parent === undefined ? '' : ' for that child'}`,
    );
  }

  function pair(test: Test<W>): void {
    if (!reenter) pairing.byScore(test, (a, b) => likeness(a.state, b.state));
    refuse(test);
  }

  return { pair, refuse };
}

function describe(waits: Wait[]): string {
  const names = waits.map((wait) => {
    const name =
      'delay' in wait ? `the after ${quote(wait.delay)}` : `the invoke ${quote(wait.id)}`;
    return `${name} in ${wait.state ? quote(wait.state) : 'its root state'}`;
  });
  return names.join(' and ');
}
