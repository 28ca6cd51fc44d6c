import { raise, spawnChild, type AnyMachineSnapshot } from 'xstate';
import type { CommittedTree } from './committed-tree.js';
import type { Fitted } from './fit.js';
import * as xstate from './internals.js';
import { adopt, createRootActor, unknownSource } from './nodes.js';
import { PendingWork } from './pending-work.js';
import { readSnapshot } from './snapshots.js';
import { unpersist } from './stand-ins.js';
import { runsOutside, type TreeNode, type TreeState } from './tree-state.js';

/** Rebuilds the actors of a fitted tree. Each is started before it gets its snapshot, so that no entry action or invoke runs again. */
export function restoreNodes(tree: TreeState, committed: CommittedTree, fitted: Fitted): void {
  const { treeId, count, nodes, timers, actions, deliveries } = committed.saved;
  Object.assign(tree, { treeId, count, timers, pendingWork: new PendingWork(actions, deliveries) });

  for (const saved of nodes.values()) {
    const { n, id, status, systemId, syncSnapshot, key, attempt, call } = saved;
    const parent = saved.parent === undefined ? undefined : tree.nodes.get(saved.parent);
    const actor = parent
      ? xstate.createChild(parent.actor, n, id, status ? undefined : systemId)
      : createRootActor(tree);
    if (status) xstate.halt(actor);
    else actor.start();
    const source = committed.sourceOf(saved) ?? unknownSource;
    const added = fitted.machines.get(n)?.added;
    const node = adopt(tree, { n, actor, parent, source, systemId, syncSnapshot, added });
    if (status) continue;
    if (call) tree.calls.add(Object.assign(node, { call }));
    if (runsOutside(source.kind)) {
      tree.invocations.add(Object.assign(node, { key, attempt, data: saved.data }));
    }
  }

  // Any context may hold a ref to any node, so snapshots wait until all of them exist.
  const childOf = (n: number) => tree.nodes.get(n)!.actor;
  for (const saved of nodes.values()) {
    const node = tree.nodes.get(saved.n)!;
    const { source, actor } = node;
    const resolved = fitted.machines.get(saved.n)?.resolved;
    const snapshot = readSnapshot(source, saved, tree.decode, childOf, resolved);
    xstate.setSnapshot(actor, source.chart ? snapshot : unpersist(node, snapshot));
  }
}

/**
 * Starts the timers and invokes that a deploy or migration gave to a machine's active states, as of
 * now, and lets it take any `always` that has opened. Only a final state has its entry actions run.
 */
export function startAdded(tree: TreeState, node: TreeNode): void {
  const { added, actor, source } = node;
  node.added = undefined;
  if (!added || !xstate.isRunning(actor)) return;
  // A machine that was resumed before this one may have sent it an event, and so changed its states.
  const snapshot = actor.getSnapshot() as AnyMachineSnapshot;
  const active = xstate.activeStates(snapshot);
  const stateAt = (path: string) => active.find((it) => source.chart!.paths.get(it) === path);

  const timers = added.afters.flatMap(({ state, event: id }) => {
    const after = stateAt(state)?.after.find(({ eventType }) => eventType === id);
    if (!after || tree.timers.some((it) => it.from === node.n && it.id === id)) return [];
    return [raise({ type: id }, { id, delay: after.delay as number })];
  });
  const children = added.invokes.flatMap(({ state, id }) => {
    const invoke = stateAt(state)?.invoke.find((it) => it.id === id);
    if (!invoke || Object.hasOwn(snapshot.children as object, id)) return [];
    const options = { ...invoke, syncSnapshot: Boolean(invoke.onSnapshot) };
    return [spawnChild(invoke.src as string, options as never)];
  });
  const finals = added.finals.filter((state) => active.includes(state));
  xstate.force(actor, { type: 'xstate.resume' }, [...timers, ...children], finals);
}
