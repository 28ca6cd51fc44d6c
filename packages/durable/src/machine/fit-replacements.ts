import { quote } from '#base';
import type { AnyMachineSnapshot } from 'xstate';
import { describeWait, waitsOf } from './fit-waits.js';
import { activeStates, isRunning, type AnySnapshot } from './internals.js';
import { misfit } from './refusals.js';
import type { SavedInvoke } from './saved.js';
import type { TreeNode, TreeState } from './tree-state.js';

/** What fitting a stored tree to today's machines took from it. Machines go by their numbers. */
export interface Losses {
  /** Invokes, running or finished, that nothing in their machine's active states was paired with. */
  dropped: { owner: number; invoke: SavedInvoke }[];
  /** The machines for which `migrate` returned `reenter: true`. */
  reentered: ReadonlySet<number>;
}

/**
 * Runs the step that a deploy causes, and throws `SNAPSHOT_MISFIT` if the fit or that step drops one
 * invoke and the step starts another, anywhere in the tree. The two may be the same work after a
 * refactoring, which would then run twice under different idempotency keys.
 *
 * Callbacks and observables do not count, since every restart starts them again anyway.
 */
export function refuseReplacements(
  tree: TreeState,
  losses: Losses | undefined,
  step: () => void,
): void {
  const lastNumber = tree.count;
  // Named now, while the states that invoke them are still active.
  const before = runningChildren(tree).map((node) => ({ node, name: nameOf(node) }));
  step();
  const started = runningChildren(tree).filter(({ n }) => n > lastNumber);
  if (started.length === 0) return;

  const dropped = [
    ...(losses?.dropped ?? [])
      .filter(({ invoke }) => invoke.kind !== 'process')
      .map(({ owner, invoke }) => ({
        owner: tree.nodes.get(owner)!,
        name: describeWait(invoke),
      })),
    ...before
      .filter(({ node }) => isStopped(node) && !isStopped(node.parent!))
      .map(({ node, name }) => ({ owner: node.parent!, name })),
  ].filter(({ owner }) => !losses?.reentered.has(owner.n));
  if (dropped.length === 0) return;

  const had = dropped.map(({ owner, name }) => name + whose(owner));
  const has = started.map((node) => nameOf(node) + whose(node.parent!));
  const owners = new Set(
    dropped.map(({ owner }) => (owner.parent ? `the child ${quote(owner.actor.id)}` : 'the root')),
  );
  tree.refuse(
    misfit(
      tree.program.name,
      `it would drop ${had.join(' and ')}, and start ${has.join(' and ')}, which may repeat the same work under a new idempotency key`,
      `To carry an invoke over, keep it in its machine with the \`src\` and the \`id\` that it had, and have \`migrate\` return the state that has it now. To start afresh, raise \`version\` and have \`migrate\` return \`reenter: true\` for ${[...owners].join(' and ')}`,
    ),
  );
}

const runningChildren = ({ nodes }: TreeState) =>
  [...nodes.values()].filter(
    ({ parent, source, actor }) => parent && source.kind !== 'process' && isRunning(actor),
  );

const isStopped = ({ actor }: TreeNode) =>
  (actor.getSnapshot() as AnySnapshot).status === 'stopped';

const whose = ({ parent, actor }: TreeNode) => (parent ? ` of its child ${quote(actor.id)}` : '');

function nameOf({ parent, actor, source }: TreeNode): string {
  const states = activeStates(parent!.actor.getSnapshot() as AnyMachineSnapshot);
  const invoke = waitsOf(parent!.source.chart!, states).invokes.find(({ id }) => id === actor.id);
  return invoke ? describeWait(invoke) : `the spawned ${quote(source.src)}`;
}
