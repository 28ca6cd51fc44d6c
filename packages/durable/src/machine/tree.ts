import type { AnyEventObject, AnyMachineSnapshot, AnyStateNode, StateValue } from 'xstate';
import { acknowledge } from './actions.js';
import {
  callAnswered,
  dueAt,
  expire,
  firstDueCall,
  resendOrExpire,
  takeResponse,
} from './calls.js';
import type { Program } from './chart.js';
import type { CommittedTree } from './committed-tree.js';
import type { Ignored, StateSummary, Step, TreeInput, Work } from './contract.js';
import type { Effect, Report, TreePort } from './effect.js';
import type { Fitted } from './fit.js';
import { refuseReplacements, type Losses } from './fit-replacements.js';
import * as xstate from './internals.js';
import { adopt, createRootActor, refOf, stopOrphans } from './nodes.js';
import { notDurable } from './refusals.js';
import { restoreNodes, startAdded } from './restore.js';
import { saveTree } from './save.js';
import { readData } from './snapshots.js';
import { become, unpersist } from './stand-ins.js';
import { fireFirstTimer } from './timers.js';
import { TreeState } from './tree-state.js';
import {
  failChild,
  isOpenEnded,
  isUnfinished,
  recover,
  retry,
  skipEffect,
  skipTimer,
} from './unfinished.js';

/** One durable actor with all its children: real XState actors, with every way out recorded. */
export class Tree {
  /** Restoring migrated or repaired it, so it should be given `recover`, and saved. */
  changedByRestore = false;
  readonly #tree: TreeState;
  #root!: xstate.Ref;
  /** Set from a restore that changed the tree until the next step, which starts what the deploy added. */
  #losses: Losses | undefined;
  #unsaved = true;
  #untaken = false;
  #shown: { states: AnyStateNode[]; value: StateValue } | undefined;

  private constructor(program: Program, port: TreePort) {
    this.#tree = new TreeState(program, port, refOf);
  }

  static create(program: Program, input: unknown, step: Step, port: TreePort): Tree {
    const created = new Tree(program, port);
    const tree = created.#tree;
    const actor = (created.#root = createRootActor(tree, input));
    const source = program.root;
    adopt(tree, { n: 0, actor, parent: undefined, source });
    created.#within(step, () => {
      xstate.setSnapshot(actor, source.logic.getInitialSnapshot(xstate.scopeOf(actor), input));
      actor.start();
      return true;
    });
    return created;
  }

  static restore(committed: CommittedTree, fitted: Fitted, port: TreePort): Tree {
    const restored = new Tree(committed.program, port);
    restoreNodes(restored.#tree, committed, fitted);
    restored.#root = restored.#tree.nodes.get(0)!.actor;
    restored.changedByRestore = fitted.changed;
    if (fitted.changed) restored.#losses = fitted.losses;
    return restored;
  }

  get status(): 'active' | 'done' {
    return this.#snapshot.status === 'done' ? 'done' : 'active';
  }

  /** The same object for as long as no state is entered or left. */
  get value(): StateValue {
    const snapshot = this.#snapshot;
    const states = xstate.activeStates(snapshot);
    if (this.#shown?.states !== states)
      this.#shown = { states, value: snapshot.value as StateValue };
    return this.#shown.value;
  }

  /** When the earliest timer, resend or expiry is due. */
  get wakeAt(): number | undefined {
    const timer = this.#tree.timers[0]?.due;
    const call = firstDueCall(this.#tree)?.call;
    return call ? Math.min(dueAt(call), timer ?? Infinity) : timer;
  }

  /** It has effects under way, and so needs `recover` after a crash. */
  get busy(): boolean {
    return this.#tree.invocations.size > 0 || this.pendingActions > 0;
  }

  /** Actions, and events for callbacks, that are not yet acknowledged. */
  get pendingActions(): number {
    return this.#tree.pendingWork.count;
  }

  /** It should take no more events until those have caught up. */
  get behindOnActions(): boolean {
    return this.#tree.pendingWork.full;
  }

  /** The steps since the last commit have begun something that may send to the tree at once. */
  maySendAtOnce(what: 'act' | 'start'): boolean {
    return this.#tree.maySendAtOnce[what];
  }

  /** In the last step. */
  get ignored(): readonly Ignored[] {
    return this.#tree.ignored;
  }

  /** The earliest timer, for naming it. */
  get nextTimer(): Work {
    return { kind: 'timer', name: this.#tree.timers[0]?.id };
  }

  isUnfinished(n: number): boolean {
    return isUnfinished(this.#tree, n);
  }

  isOpenEnded(n: number): boolean {
    return isOpenEnded(this.#tree, n);
  }

  /** Undefined for anything but an open call. */
  expiryOf(n: number): number | undefined {
    return this.#tree.running(n)?.call?.expiresAt;
  }

  /** The effects and calls whose end this input reports. */
  endedBy(input: TreeInput): readonly number[] {
    if (input.kind === 'response') {
      const call = callAnswered(this.#tree, input);
      return call ? [call.n] : [];
    }
    const report = input as Report;
    if (input.kind !== 'report' || report.life !== this.#tree.treeId) return [];
    if (report.type === 'ack') return report.done;
    return report.type === 'snapshot' && report.status !== 'active' ? [report.of] : [];
  }

  /** After a step has thrown: the invoke or call whose own error that is, since no `onError` took it. */
  sourceOf(error: unknown): Work | undefined {
    const { failed } = this.#tree;
    return failed && Object.is(failed.error, error) ? failed.work : undefined;
  }

  summary(): StateSummary {
    const snapshot = this.#snapshot;
    const states = xstate.activeStates(snapshot).filter((state) => state.parent);
    const paths = states.map((state) => state.path.join('.')).sort();
    return { value: this.value, paths, tags: [...snapshot.tags].sort() };
  }

  /**
   * Applies one input. Returns false if no transition took the event, or the input was stale.
   * After a throw the tree is in no known state, and must be discarded.
   */
  step(input: TreeInput, step: Step): boolean {
    return this.#within(step, () => {
      const losses = this.#losses;
      // Recovery goes first, or it would count a second attempt for what is only now started.
      const recovered = input.kind === 'recover' && this.busy;
      if (recovered) recover(this.#tree, input.except);
      if (losses) {
        this.#losses = undefined;
        refuseReplacements(this.#tree, losses, () => {
          for (const node of this.#tree.nodes.values()) startAdded(this.#tree, node);
        });
      }
      return input.kind === 'recover' ? recovered || losses !== undefined : this.#apply(input);
    });
  }

  save(): string {
    this.#tree.saved = saveTree(this.#tree);
    this.#unsaved = false;
    return this.#tree.saved;
  }

  /** What the steps since the last call left to do. It is to be run once they have committed. */
  takeEffects(): Effect[] {
    const tree = this.#tree;
    const { effects, pendingWork } = tree;
    // Running invocations hear of every commit, so that their refs show the latest.
    if (effects.length === 0 && !(this.#untaken && tree.invocations.size > 0)) return [];
    tree.effects = [];
    tree.maySendAtOnce.act = tree.maySendAtOnce.start = false;
    this.#untaken = false;
    const committed = tree.committed(this.#unsaved ? this.save() : tree.saved!);
    const pending = new Set([...pendingWork.actions, ...pendingWork.deliveries].map(({ n }) => n));
    return [{ kind: 'commit', treeId: tree.treeId!, tree: committed, pending }, ...effects];
  }

  get #snapshot(): AnyMachineSnapshot {
    return this.#root.getSnapshot() as AnyMachineSnapshot;
  }

  #within(step: Step, work: () => boolean): boolean {
    const tree = this.#tree;
    tree.step = step;
    tree.microsteps = tree.chars = 0;
    tree.failed = undefined;
    if (tree.ignored.length > 0) tree.ignored = [];
    this.#unsaved = this.#untaken = true;
    try {
      const taken = work();
      if (tree.refusal) throw tree.refusal;
      const { status, error } = this.#snapshot;
      if (status === 'error') throw error;
      if (status === 'stopped') {
        throw notDurable('A durable actor cannot stop itself. Go to a final state instead.');
      }
      if (tree.nodesChanged) {
        stopOrphans(tree);
        if (status === 'done') tree.timers = [];
        tree.nodesChanged = false;
      }
      return taken;
    } finally {
      tree.step = undefined;
    }
  }

  #apply(input: Exclude<TreeInput, { kind: 'recover' }>): boolean {
    const tree = this.#tree;
    switch (input.kind) {
      case 'event':
        tree.tookTransition = false;
        if (xstate.isRunning(this.#root)) xstate.deliver(this.#root, input.event);
        return tree.tookTransition;
      case 'timer': {
        const due = this.wakeAt;
        if (due === undefined || due > input.until) return false;
        if (tree.timers[0]?.due === due) fireFirstTimer(tree);
        else resendOrExpire(tree, firstDueCall(tree)!, input.until);
        return true;
      }
      case 'response':
        return takeResponse(tree, input);
      case 'report':
        return this.#hear(input as Report);
      case 'retry':
        retry(tree, input);
        return true;
      case 'expire': {
        const expired = (this.expiryOf(input.n) ?? Infinity) <= tree.step!.now;
        if (expired) expire(tree, tree.running(input.n)!);
        return expired;
      }
      case 'visit':
        refuseReplacements(tree, undefined, () => {
          for (const { source, actor } of tree.nodes.values()) {
            if (source.chart && xstate.isRunning(actor))
              xstate.force(actor, { type: 'xstate.resume' }, [], []);
          }
        });
        return true;
      case 'fail':
        failChild(tree, input.owner, input.error);
        return true;
      case 'skip':
        if (input.n === undefined) skipTimer(tree, this.wakeAt);
        else skipEffect(tree, input.n, input.error);
        return true;
    }
  }

  #hear(report: Report): boolean {
    const tree = this.#tree;
    if (report.life !== undefined && report.life !== tree.treeId) return false;
    if (report.type === 'ack') return acknowledge(tree, report.done);
    if (report.type === 'send') {
      const target = tree.running(report.to);
      if (!target || (report.via !== undefined && !tree.running(report.via))) return false;
      xstate.deliver(target.actor, tree.decode(report.event) as AnyEventObject);
      return true;
    }
    const node = tree.running(report.of);
    if (!node) return false;
    const result = tree.port.results?.get(node.n);
    if (report.data === undefined && !result) {
      // The invoke's result could not be stored, and was lost with its process. So it runs again, which an invoke may.
      retry(tree, { kind: 'retry', n: node.n, failures: 0, answered: false, except: () => true });
      return false;
    }
    node.data = report.data;
    const snapshot = readData(report.status, report.data, tree.decode);
    become(tree, node, unpersist(node, report.data ? snapshot : { ...snapshot, ...result }));
    return true;
  }
}
