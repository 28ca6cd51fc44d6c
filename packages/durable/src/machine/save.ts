import type { AnyMachineSnapshot, AnyStateNode } from 'xstate';
import type { Chart } from './chart.js';
import { waitsOf } from './fit-waits.js';
import { activeStates, isRunning, type AnySnapshot, type Ref } from './internals.js';
import { encodeResult, hasLostResult, lostResultOf } from './results.js';
import { writeTree, type SavedNode, type SavedState } from './saved.js';
import { dataOf } from './snapshots.js';
import { areRegular, isFinal } from './states.js';
import type { TreeNode, TreeState } from './tree-state.js';

/** Also forgets the nodes that have ended and that nothing refers to any more. */
export function saveTree(tree: TreeState): string {
  const { nodes, referenced } = tree;
  if (referenced.size > 0) referenced.clear();
  const root = stateOf(tree, nodes.get(0)!);
  if (nodes.size === 1) return writeTree(root, [], tree);

  for (const { n, actor } of nodes.values()) if (isRunning(actor)) referenced.add(n);
  const saved: SavedNode[] = [];
  // Saving a node adds those that it refers to, and the loop then reaches them.
  for (const n of referenced) {
    const node = nodes.get(n);
    if (!node?.parent) continue;
    referenced.add(node.parent.n);
    saved.push({
      n,
      id: node.actor.id,
      parent: node.parent.n,
      src: node.source.src,
      kind: node.source.kind,
      systemId: node.systemId,
      syncSnapshot: node.syncSnapshot || undefined,
      key: node.key,
      attempt: node.attempt,
      call: node.call,
      ...stateOf(tree, node),
    });
  }
  for (const { n, parent } of nodes.values()) if (parent && !referenced.has(n)) nodes.delete(n);
  saved.sort((a, b) => a.n - b.n);
  return writeTree(root, saved, tree);
}

function stateOf(tree: TreeState, node: TreeNode): SavedState {
  const { actor, source } = node;
  const snapshot = actor.getSnapshot() as AnySnapshot;
  const state: SavedState = {};
  if (!isRunning(actor)) state.status = snapshot.status;

  if (hasLostResult(snapshot)) state.data = encodeResult(tree, lostResultOf(snapshot));
  // Only the root's result is the machine's own to keep.
  const encodeEnd = (data: object) =>
    node.parent ? encodeResult(tree, data) : encode(tree, node, data, 'result');

  // A machine that failed to start may have no more than an error.
  if (!source.chart || !('value' in snapshot)) {
    const hasData = snapshot.status !== 'error' || 'context' in snapshot;
    const data = () => (hasData ? dataOf(source.logic, snapshot) : { error: snapshot.error });
    const isResult = state.status === 'done' || state.status === 'error';
    state.data ??=
      node.data ?? (isResult ? encodeEnd(data()) : encode(tree, node, data(), 'state'));
    return state;
  }
  const machine = snapshot as AnyMachineSnapshot;
  state.value = machine.value as SavedState['value'];
  state.context = encode(tree, node, machine.context, 'context');
  if (state.status === 'done' || state.status === 'error') {
    const key = state.status === 'done' ? 'output' : 'error';
    if (state.data || snapshot[key] === undefined) return state;
    state.data = encodeEnd({ [key]: snapshot[key] });
  }
  if (!state.status) addRunningState(tree, node, source.chart, machine, state);
  return state;
}

function encode(tree: TreeState, node: TreeNode, value: unknown, part: string): string {
  return tree.program.codec.encode(value, `the ${part} of ${tree.titleOf(node)}`, tree.links);
}

function addRunningState(
  tree: TreeState,
  { added }: TreeNode,
  chart: Chart,
  snapshot: AnyMachineSnapshot,
  state: SavedState,
): void {
  const states = activeStates(snapshot);
  const pathsOf = (some: AnyStateNode[]) => some.map((it) => chart.paths.get(it)!);
  if (!areRegular(states)) state.irregular = true;
  const isShuffled = states.some((it, index) => index > 0 && it.order < states[index - 1]!.order);
  if (isShuffled || state.irregular) state.order = pathsOf(states);
  if (states.some(isFinal)) state.finals = pathsOf(states.filter(isFinal));
  for (const [id, remembered] of Object.entries<AnyStateNode[]>(snapshot.historyValue)) {
    const path = chart.paths.get(chart.byId.get(id)!)!;
    (state.history ??= {})[path] = pathsOf(remembered);
  }
  for (const [id, child] of Object.entries(snapshot.children as Record<string, Ref>)) {
    const n = tree.numberOf(child)!;
    (state.children ??= {})[id] = n;
    tree.referenced.add(n);
  }
  if (!states.some((it) => chart.afters.has(it) || chart.invokes.has(it))) return;
  // What a deploy added and has yet to start is left out, so that the next restore finds it again.
  const waits = waitsOf(chart, states);
  const afters = waits.afters.filter((it) => !added?.afters.includes(it));
  const invokes = waits.invokes.filter((it) => !added?.invokes.includes(it));
  if (afters.length > 0) state.afters = afters;
  if (invokes.length > 0) state.invokes = invokes;
}
