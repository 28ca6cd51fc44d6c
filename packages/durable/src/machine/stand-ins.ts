import { randomUUID } from 'node:crypto';
import type { AnyEventObject } from 'xstate';
import { deliver, scopeOf, type AnySnapshot, type Logic } from './internals.js';
import type { Encoded } from './saved.js';
import { dataOf } from './snapshots.js';
import { workOf, type TreeNode, type TreeState } from './tree-state.js';

const becomeType = 'xstate.serverconn.become';

/** Moves a stand-in to the snapshot that the real thing has reached. XState tells its parent. */
export function become(tree: TreeState, node: TreeNode, snapshot: AnySnapshot): void {
  if (snapshot.status === 'error') tree.failed = { work: workOf(node), error: snapshot.error };
  deliver(node.actor, { type: becomeType, snapshot });
}

/** Logic that has the snapshots of the node's own, and does none of its work. */
export function standIn(
  node: TreeNode,
  start: (snapshot: AnySnapshot) => void,
  receive?: (event: AnyEventObject) => void,
): Logic {
  return {
    getInitialSnapshot: (scope, input) => node.source.logic.getInitialSnapshot(scope, input),
    start,
    transition(snapshot, event) {
      if (event.type === becomeType) return event.snapshot as AnySnapshot;
      if (event.type === 'xstate.stop') return { ...snapshot, status: 'stopped', input: undefined };
      receive?.(event);
      return snapshot;
    },
  };
}

/** Stands in for a promise or process, which the effect runner starts after the commit. */
export function invocationStandIn(tree: TreeState, node: TreeNode): Logic {
  const start = (snapshot: AnySnapshot) => {
    const data = dataOf(node.source.logic, snapshot);
    node.data = tree.keep(data, `what starts ${tree.titleOf(node)}`);
    node.key = randomUUID();
    node.attempt = tree.firstAttempt;
    tree.invocations.add(node);
    recordStart(tree, node);
  };
  const receive = (event: AnyEventObject) => {
    const text = tree.keep(event, `an event for ${tree.titleOf(node)}`);
    const delivery = { n: ++tree.count, to: node.n, event: text };
    tree.pendingWork.addDelivery(delivery);
    tree.record({ kind: 'deliver', ...delivery });
  };
  return standIn(node, start, node.source.kind === 'process' ? receive : undefined);
}

export function recordStart(tree: TreeState, node: TreeNode): void {
  const { n, actor, parent, source } = node;
  tree.record({
    kind: 'start',
    n,
    key: node.key,
    id: actor.id,
    name: source.src,
    parent: { n: parent!.n, id: parent!.actor.id },
    logic: source.logic,
    isPromise: source.kind === 'promise',
    data: node.data as Encoded,
    attempt: node.attempt!,
  });
}

/** A snapshot of logic other than a machine, from its persisted form. */
export const unpersist = ({ source, actor }: TreeNode, persisted: AnySnapshot) =>
  source.logic.restoreSnapshot?.(persisted, scopeOf(actor)) ?? persisted;
