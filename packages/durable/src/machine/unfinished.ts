import { assign, type AnyMachineSnapshot } from 'xstate';
import { acknowledge, recordAgain } from './actions.js';
import { callAgain, firstDueCall } from './calls.js';
import type { TreeInput } from './contract.js';
import { force, halt } from './internals.js';
import { become, recordStart } from './stand-ins.js';
import type { TreeNode, TreeState } from './tree-state.js';

type Retry = Extract<TreeInput, { kind: 'retry' }>;

/* What can be done with the effects that a tree has begun and not heard the end of. */

const actionNumbered = ({ pendingWork }: TreeState, n: number) =>
  pendingWork.actions.find((action) => action.n === n);

export const isUnfinished = (tree: TreeState, n: number) =>
  (tree.running(n) ?? actionNumbered(tree, n)) !== undefined;

/** Callbacks and observables may run for as long as their state lasts. */
export const isOpenEnded = (tree: TreeState, n: number) =>
  tree.running(n)?.source.kind === 'process';

export function recover(tree: TreeState, except?: (n: number) => boolean): void {
  // In the order in which they began, as far as their numbers tell it.
  const unfinished = [
    ...tree.invocations,
    ...tree.pendingWork.actions,
    ...tree.pendingWork.deliveries,
  ];
  for (const effect of unfinished.sort((a, b) => a.n - b.n)) {
    if (except?.(effect.n)) continue;
    if ('to' in effect) {
      if (tree.running(effect.to)) tree.record({ kind: 'deliver', ...effect });
      else acknowledge(tree, [effect.n]);
      continue;
    }
    effect.attempt = effect.attempt! + tree.firstAttempt;
    if ('actor' in effect) recordStart(tree, effect);
    else recordAgain(tree, effect);
  }
}

/** The callbacks and observables run beside it, since it may need what they hold, such as a socket. */
export function retry(tree: TreeState, { n, failures, answered, except }: Retry): void {
  const effect = tree.running(n) ?? actionNumbered(tree, n);
  if (!effect) return;
  const deliveries = tree.pendingWork.deliveries.filter(({ to }) => to !== n).map((it) => it.n);
  recover(
    tree,
    (it) => it === n || !(isOpenEnded(tree, it) || deliveries.includes(it)) || except(it),
  );
  if ('actor' in effect && effect.call) return callAgain(tree, effect, answered);
  // An action's first attempts are counted only in memory, so the failures may outnumber its attempts.
  effect.attempt = Math.max(effect.attempt!, failures) + 1;
  if (!('actor' in effect)) return recordAgain(tree, effect, true);
  recordStart(tree, effect);
  for (const delivery of tree.pendingWork.deliveries)
    if (delivery.to === n) tree.record({ kind: 'deliver', ...delivery });
}

export function skipEffect(tree: TreeState, n: number, error: Error | undefined): void {
  const node = tree.running(n);
  if (!node) acknowledge(tree, [n]);
  else if (error && hasOnError(node, error)) become(tree, node, { status: 'error', error });
  else halt(node.actor);
}

/** The child fails as a live one does when its action throws. One that has ended can no longer. */
export function failChild(tree: TreeState, owner: number, error: unknown): void {
  const node = tree.running(owner);
  if (!node) throw error;
  acknowledge(
    tree,
    tree.pendingWork.actions.flatMap(({ n, self }) => (self.n === owner ? n : [])),
  );
  tree.record({ kind: 'drop', owner });
  const fail = assign(() => {
    throw error;
  });
  force(node.actor, { type: 'xstate.serverconn.fail' }, [fail], []);
}

/** What is due first may be the expiry of a call. */
export function skipTimer(tree: TreeState, due: number | undefined): void {
  if (due === undefined) return;
  if (tree.timers[0]?.due === due) tree.timers.shift();
  else halt(firstDueCall(tree)!.actor);
}

function hasOnError({ actor: { id }, parent }: TreeNode, error: Error): boolean {
  const snapshot = parent!.actor.getSnapshot() as AnyMachineSnapshot;
  return snapshot.can({ type: `xstate.error.actor.${id}`, error, actorId: id });
}
