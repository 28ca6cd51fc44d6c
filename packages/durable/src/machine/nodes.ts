import type { AnyEventObject, EventObject } from 'xstate';
import { acknowledge, act, log } from './actions.js';
import { callStandIn } from './calls.js';
import type { Source } from './chart.js';
import { CommittedTree } from './committed-tree.js';
import type { Report } from './effect.js';
import * as xstate from './internals.js';
import { registerRef } from './links.js';
import { OutsideRefs } from './outside-refs.js';
import * as refusals from './refusals.js';
import { idOf, readTree } from './saved.js';
import { readData } from './snapshots.js';
import { invocationStandIn } from './stand-ins.js';
import { cancel, schedule } from './timers.js';
import { routeOf, type TreeNode, type TreeState } from './tree-state.js';

const maxActorDepth = 100;

/** For a node that has ended, and whose logic is no longer known. */
export const unknownSource: Source = { src: '', kind: 'reducer', logic: xstate.inertLogic };

/** Makes the root's actor, with every way out of its system closed. */
export function createRootActor(tree: TreeState, input?: unknown): xstate.Ref {
  const numberOf = (actor: xstate.Ref) =>
    tree.numberOf(actor) ??
    tree.refuse(
      refusals.notDurable(
        `${tree.program.root.chart!.title} sends to an actor outside its own tree, which cannot be part of a commit. Use sendToActor, or send from a named action.`,
      ),
    );
  const hooks: xstate.SystemHooks = {
    nextId: () => idOf(tree.count + 1),
    born: (actor) => born(tree, actor),
    ended: (actor) => ended(tree, tree.nodeOf(actor)),
    microstep(tookTransition) {
      tree.tookTransition ||= tookTransition;
      tree.countMicrostep();
    },
    ignored(actor, type, { value }) {
      if (type.startsWith('xstate.')) return;
      tree.ignored.push({
        route: tree.nodeOf(actor).source.chart!.route.join(' > '),
        type,
        value,
      });
    },
    relay(target, event) {
      numberOf(target);
      xstate.deliver(target, event);
    },
    schedule: (source, target, event, delayMs, id) =>
      schedule(tree, { from: numberOf(source), to: numberOf(target), id }, event, delayMs),
    cancel: (source, id) => cancel(tree, numberOf(source), String(id)),
  };
  return xstate.createRoot(hooks, input);
}

function born(tree: TreeState, actor: xstate.Ref): void {
  const { src, systemId, syncSnapshot, ...birth } = xstate.birthOf(actor);
  const parent = tree.nodeOf(birth.parent);
  const where = () => `The actor ${tree.titleOf(parent)}`;
  const source = parent.source.chart?.sourceOf(src) ?? tree.refuse(refusals.inlineSpawn(where()));
  if (routeOf(parent).length >= maxActorDepth) {
    const message = `${where()} nests its children deeper than the limit of ${maxActorDepth}. Look for a machine that starts itself.`;
    tree.refuse(refusals.notDurable(message));
  }
  tree.countMicrostep();
  tree.nodesChanged = true;
  adopt(tree, { n: ++tree.count, actor, parent, source, systemId, syncSnapshot });
}

function ended(tree: TreeState, node: TreeNode): void {
  tree.nodesChanged = true;
  cancel(tree, node.n);
  tree.calls.delete(node);
  node.call = node.data = node.key = node.attempt = undefined;
  if (!tree.invocations.delete(node)) return;
  tree.record({ kind: 'stop', n: node.n });
  const undelivered = tree.pendingWork.deliveries.filter(({ to }) => to === node.n);
  if (undelivered.length > 0)
    acknowledge(
      tree,
      undelivered.map(({ n }) => n),
    );
}

/** Takes an actor into the tree, and closes every way out of it. */
export function adopt(tree: TreeState, node: TreeNode): TreeNode {
  const { n, actor, parent } = node;
  tree.nodes.set(n, node);
  registerRef(actor, tree, n, actor.id);
  if (node.syncSnapshot) xstate.relaySnapshots(actor, parent!.actor);
  xstate.seal(actor, {
    logic: sealedLogic(tree, node),
    act: (name, run, args, params) => act(tree, node, name, run, args, params),
    missingActor: (src) =>
      tree.refuse(refusals.notProvided(`The actor ${tree.titleOf(node)}`, 'actor', src)),
    emit: (event) => emit(tree, node, event),
    log: (...values) => log(tree, node, values),
    send: (event) => (tree.step ? xstate.deliver(actor, event) : sendLater(tree, n, event)),
    listen() {
      if (tree.step) tree.refuse(refusals.cannotListen());
      throw refusals.cannotListen();
    },
  });
  return node;
}

function sealedLogic(tree: TreeState, node: TreeNode): xstate.Logic {
  const { kind, logic } = node.source;
  if (kind === 'machine') return logic;
  if (kind === 'call') return callStandIn(tree, node);
  if (kind !== 'reducer') return invocationStandIn(tree, node);
  return {
    getInitialSnapshot: (scope, input) => logic.getInitialSnapshot(scope, input),
    transition(snapshot, event, scope) {
      tree.countMicrostep();
      return logic.transition(snapshot, event, scope);
    },
  };
}

function emit(tree: TreeState, { n, parent }: TreeNode, event: AnyEventObject): void {
  // Only an invoked actor can be listening to a child.
  const mayBeHeard = tree.invocations.size > 0;
  if (parent && !mayBeHeard) return;
  const text = tree.keep(event, 'an emitted event');
  if (mayBeHeard) tree.record({ kind: 'emit', from: n, event: text });
  if (parent) return;
  const committed = new CommittedTree(tree.program, () => readTree(tree.saved!));
  const refs = new OutsideRefs({ treeId: undefined, latest: () => committed });
  tree.step!.emit(refs.decode(text) as EventObject);
}

/** For a ref that a closure carried out of its step. */
function sendLater(tree: TreeState, to: number, event: unknown): void {
  refusals.checkEvent(event);
  const text = tree.program.codec.encode(event, 'the event', tree.links);
  const report: Report = { kind: 'report', life: tree.treeId, type: 'send', to, event: text };
  tree.port.submit(report);
}

/** The ref of a node. One that the tree has forgotten comes back as a stopped actor. */
export function refOf(tree: TreeState, n: number, id: string): xstate.Ref {
  const known = tree.nodes.get(n);
  if (known) return known.actor;
  const parent = tree.nodes.get(0)!;
  const actor = xstate.createChild(parent.actor, n, id);
  xstate.halt(actor);
  xstate.setSnapshot(actor, readData('stopped', undefined, tree.decode));
  return adopt(tree, { n, actor, parent, source: unknownSource }).actor;
}

/**
 * XState leaves the children of a machine that has thrown running, out of anyone's reach. Here they
 * would outlive every restart, so they are stopped.
 */
export function stopOrphans(tree: TreeState): void {
  for (const { actor, parent } of tree.nodes.values()) {
    if (!parent) continue;
    const isOrphan = xstate.isRunning(actor) && !xstate.isRunning(parent.actor);
    if (isOrphan || xstate.isUnstarted(actor)) xstate.halt(actor);
  }
}
