import { quote } from '#base';
import type { AnyStateNode } from 'xstate';
import { hashOfLogic, type Chart } from './chart.js';
import type { CommittedTree } from './committed-tree.js';
import { dropNode } from './migrate.js';
import { likeness, type Move } from './move.js';
import { Pairing } from './pair.js';
import { misfit } from './refusals.js';
import type { SavedAfter, SavedInvoke, SavedNode } from './saved.js';

/*
 * Carries a machine's waits, which are its `after` timers and its invokes, over a deploy. Each one that
 * was stored is paired with one of today's active states, or else dropped.
 */

type Wait = SavedAfter | SavedInvoke;
type Test<W> = (before: W, now: W) => boolean;

export const same = (a: unknown, b: unknown) => a === b || JSON.stringify(a) === JSON.stringify(b);

/** A node, as the subject of a sentence about its actor. */
export const subjectOf = ({ parent, id }: SavedNode) =>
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
 * not of both. It follows to another state that has the same delay. Returns the timers to start.
 */
export function fitAfters(
  tree: CommittedTree,
  node: SavedNode,
  now: SavedAfter[],
  move: Move,
): SavedAfter[] {
  const before = node.afters ?? [];
  if (same(before, now)) return [];
  const pairing = new Pairing(before, now);
  const across = aftersAcrossStates(tree, node, pairing, move);
  const delays: Record<string, unknown> = move.chart.machine.implementations.delays;
  const length = ({ delay }: SavedAfter) =>
    typeof delays[delay] === 'number' ? String(delays[delay]) : delay;
  const sameDelay: Test<SavedAfter> = (a, b) => length(a) === length(b);
  // Lengths cannot be compared if the old delay's name has gone, or the new delay is a function.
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
    const old = timer.from === node.n && before.find(({ event }) => event === timer.id);
    if (!old) return timer;
    return pairs.has(old) ? { ...timer, id: pairs.get(old)!.event } : [];
  });
  return added;
}

/**
 * Gives each stored child the id and `src` that its invoke has today, and stops those whose invoke has
 * gone. Returns the invokes to start and those that were dropped, for `refuseReplacements` to judge.
 */
export function fitInvokes(
  tree: CommittedTree,
  node: SavedNode,
  now: SavedInvoke[],
  move: Move,
): { added: SavedInvoke[]; dropped: SavedInvoke[] } {
  const before = node.invokes ?? [];
  if (before.length === 0) return { added: now, dropped: [] };
  const { pairs, added, unpaired } = pairInvokes(before, now, move);
  const children = Object.entries(node.children ?? {}).flatMap(([key, n]) => {
    const old = before.find(({ id }) => id === key);
    if (!old) return [[key, n] as const];
    const child = tree.saved.nodes.get(n)!;
    const current = pairs.get(old);
    if (!current) {
      dropNode(tree.saved, child);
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
  node.children = Object.fromEntries(children);
  return { added, dropped: unpaired };
}

/** Pairs only the clear matches, the surest first. A wrong guess would give one invoke another's key. */
function pairInvokes(before: SavedInvoke[], now: SavedInvoke[], move: Move) {
  const { chart, reenter } = move;
  const pairing = new Pairing(before, now);
  const sameLogic: Test<SavedInvoke> = (a, b) =>
    a.kind === b.kind && (a.print ?? a.src) === (b.print ?? b.src);
  const withinState = (test: Test<SavedInvoke>) =>
    pairing.inOrder((a, b) => a.state === b.state && test(a, b));
  const acrossStates = (test: Test<SavedInvoke>) => {
    if (!reenter) pairing.byScore(test, (a, b) => likeness(a.state, b.state));
  };

  withinState((a, b) => sameLogic(a, b) && a.id === b.id);
  if (pairing.added.length === 0) return pairing;
  acrossStates((a, b) => sameLogic(a, b) && a.id === b.id);
  withinState(sameLogic);
  acrossStates(sameLogic);

  // Logic from `setup()` is stored by its name alone, so it can be compared only while it is provided.
  const hashFor = ({ print, src }: SavedInvoke) =>
    print ?? (chart.sources.has(src) && hashOfLogic(chart.sources.get(src)!));
  const movedInOrOutOfSetup: Test<SavedInvoke> = (a, b) =>
    Boolean(a.print) !== Boolean(b.print) && hashFor(a) === hashFor(b);
  // Inline logic has no name, so an `id` that the user wrote stands in for one.
  const sameWrittenId: Test<SavedInvoke> = (a, b) =>
    a.id === b.id &&
    hasWrittenId(chart, b) &&
    Boolean(a.print ?? (b.print && !chart.sources.has(a.src)));
  for (const test of [movedInOrOutOfSetup, sameWrittenId]) {
    withinState((a, b) => a.kind === b.kind && test(a, b));
    acrossStates((a, b) => a.kind === b.kind && test(a, b));
  }

  const bothInline: Test<SavedInvoke> = (a, b) => a.kind === b.kind && Boolean(a.print && b.print);
  // An id that XState generates holds the state's `id`, which may outlive a renaming of its key.
  const editedInPlace: Test<SavedInvoke> = (a, b) =>
    bothInline(a, b) && (a.state === b.state || (!reenter && a.id === b.id));
  // A callback or observable is started again in any case, so its position is proof enough.
  pairing.inOrder((a, b) => a.kind === 'process' && editedInPlace(a, b) && a.id === b.id);
  // A promise is paired by position only if no other invoke is new, since that one might be it, edited and moved.
  const isOnlyCandidate = (b: SavedInvoke) => {
    const [a, rival] = pairing.unpaired.filter((it) => editedInPlace(it, b));
    return a && !rival && pairing.added.every((it) => it === b || !editedInPlace(a, it));
  };
  if (pairing.added.every((b) => b.kind === 'process' || isOnlyCandidate(b))) {
    pairing.inOrder((a, b) => a.kind !== 'process' && editedInPlace(a, b));
  }
  // A machine needs no more proof: if it is another one, the child's state will not fit it.
  acrossStates(
    (a, b) => a.kind === 'machine' && bothInline(a, b) && move.mayRename(a.state, b.state),
  );
  return pairing;
}

/** An invoke with no `id` gets one from XState, which tells only its state and its position there. */
function hasWrittenId(chart: Chart, { state, id }: SavedInvoke): boolean {
  const configs = [chart.states.get(state)!.config.invoke ?? []].flat() as { id?: string }[];
  return configs.some((it) => it.id === id);
}

/** Pairs timers of different states. A wrong guess would move a deadline, so doubt holds the actor. */
function aftersAcrossStates(
  { program }: CommittedTree,
  node: SavedNode,
  pairing: Pairing<SavedAfter, SavedAfter>,
  { reenter }: Move,
) {
  function refuse(test: Test<SavedAfter>): void {
    const doubt = !reenter && pairing.doubt(test);
    if (!doubt) return;
    const describe = (afters: SavedAfter[]) => afters.map(describeWait).join(' and ');
    throw misfit(
      program.name,
      `${subjectOf(node)} had ${describe(doubt.before)}, and now has ${describe(doubt.now)}, and it is unclear which are the same`,
      `To carry them over, change one of those states, delays or targets in each version. To start them afresh, raise \`version\` and have \`migrate\` return \`reenter: true\`${node.parent === undefined ? '' : ' for that child'}`,
    );
  }

  function pair(test: Test<SavedAfter>): void {
    if (!reenter) pairing.byScore(test, (a, b) => likeness(a.state, b.state));
    refuse(test);
  }

  return { pair, refuse };
}

export function describeWait(wait: Wait): string {
  const where = `in ${wait.state ? quote(wait.state) : 'the root state'}`;
  if ('delay' in wait) return `the after ${quote(wait.delay)} ${where}`;
  return `the invoke ${quote(wait.id)} (${wait.print ? 'inline' : `src ${quote(wait.src)}`}) ${where}`;
}
