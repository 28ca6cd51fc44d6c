import { Conflict, hasMore, type ActorRow, type InboxPage } from '#store';
import type { ActionFailure, Effect, EffectPort } from '../effects/effect.js';
import { EffectRunner } from '../effects/runner.js';
import type { Tree } from '../tree/tree.js';
import type { ActorType } from './actor-type.js';
import type { Draft } from './draft.js';
import type { Failure } from './faults.js';
import type { Input } from './turn.js';

export const noRow: ActorRow = {
  version: 0,
  status: 'absent',
  hold: null,
  error: null,
  fault: null,
  failures: 0,
  retryAt: null,
  machineVersion: 0,
  snapshot: null,
  previous: null,
  ledger: null,
  state: null,
  wakeAt: null,
  busy: false,
  historyLength: 0,
};

/** What a process holds of an actor that it hosts. It is replaced when another changes the snapshot. */
export class Resident {
  /** Ahead of `row` during a commit, and thrown away if that fails. */
  tree: Tree | undefined;
  runner: EffectRunner | undefined;
  /** Met outside a step, and not yet written. */
  failure: Failure | undefined;
  /** An action of a child machine has failed, which the next turn offers to an `onError`. */
  childFailure: ActionFailure | undefined;
  /** The runner has been given all of the tree's effects. */
  recovered = false;
  /** What waited when the timers were seen to be due. They fire behind it. */
  #timersBehind: number | undefined;
  #migrated = false;
  #hasStepped = false;

  constructor(
    readonly type: ActorType,
    readonly port: EffectPort,
    /** As last committed. */
    public row = { ...noRow },
  ) {}

  get tooNew(): boolean {
    return this.row.machineVersion > this.type.settings.version;
  }

  get halted(): boolean {
    const { hold, retryAt } = this.row;
    const held = hold === 'paused' || (hold !== null && retryAt === null);
    return held || this.tooNew || this.failure !== undefined;
  }

  /** It is time to try its fault again. A try that was under way has ended with its process. */
  get retryDue(): boolean {
    const { fault, retryAt } = this.row;
    if (!fault) return false;
    if (fault.trying && fault.kind !== 'call' && !this.runner) return true;
    return (retryAt ?? 0) <= this.type.environment.store.clock.now();
  }

  /** It has a fault, and nothing to do about that yet. */
  get backingOff(): boolean {
    return this.row.fault !== null && !this.row.fault.trying && !this.retryDue;
  }

  get behindOnActions(): boolean {
    return this.tree?.behindOnActions ?? false;
  }

  get timersDue(): boolean {
    const { wakeAt } = this.row;
    return wakeAt !== null && wakeAt <= this.type.environment.store.clock.now();
  }

  timersMayFire(page: InboxPage): boolean {
    if (!this.timersDue) return false;
    const behind = (this.#timersBehind ??= page.lastSeq);
    return !hasMore(page) || page.entries.at(-1)!.seq >= behind;
  }

  /** A snapshot that does not fit will not do so a moment later, so it suspends the actor at once. */
  restore(): boolean {
    const { snapshot, machineVersion, previous } = this.row;
    this.tree = undefined;
    if (snapshot === null) return true;
    try {
      this.tree = this.type.definition.restore(snapshot, machineVersion, this.port, previous);
      this.#migrated = this.tree.changedByRestore;
      return true;
    } catch (error) {
      this.failure = { error, work: { kind: 'snapshot' }, suspends: true };
      return false;
    }
  }

  /** Goes back to the last commit, in the middle of a turn. */
  rewind(): void {
    if (!this.restore()) throw new Conflict();
  }

  /**
   * A tree is many times the size of its row, and among many actors most take one turn and no
   * other for long. So it is kept from the second turn on, or while its effects are under way.
   */
  keep(tree: Tree | undefined): void {
    this.tree = this.#hasStepped || tree?.busy ? tree : undefined;
    this.#hasStepped = true;
  }

  actionFailed(failure: ActionFailure): void {
    const { error, work, owner, hasRun } = failure;
    if (owner !== 0 && !hasRun && this.row.hold !== 'paused') this.childFailure = failure;
    else
      this.failure = {
        error,
        work,
        suspends: true,
        ...(hasRun && { code: this.type.definition.code }),
      };
  }

  /** Keeps the results that pending actions are to see, and lets go of those that the tree is done with. */
  keepResults(effects: readonly Effect[]): void {
    const { port, tree, row } = this;
    for (const effect of effects) {
      if (effect.kind === 'act' && effect.result)
        (port.results ??= new Map()).set(effect.n, effect.result);
    }
    for (const n of port.results?.keys() ?? []) {
      if (!row.busy || tree?.isUnfinished(n) === false) port.results!.delete(n);
    }
  }

  needsRecovery(runsEffects: boolean): boolean {
    return this.#migrated || (runsEffects && !this.recovered && this.tree?.busy === true);
  }

  committed(row: ActorRow, choresDone: readonly Input[], runsEffects: boolean): void {
    const recovers = choresDone.includes('recover');
    if (row.wakeAt !== this.row.wakeAt) this.#timersBehind = undefined;
    if (recovers) this.#migrated = false;
    // A turn without room for effects leaves its own to a later recovery.
    this.recovered = runsEffects && (this.recovered || recovers || !this.row.busy);
    if (row.machineVersion !== this.row.machineVersion) this.row.previous = null;
    // In place, so that a busy actor leaves no trail of long-lived rows.
    Object.assign(this.row, row);
  }

  runEffects(effects: Effect[], { trace }: Draft): void {
    const { settings, environment } = this.type;
    const { clock, jobs } = environment.store;
    if (effects.length > 0 && !jobs.signal.aborted) {
      this.runner ??= new EffectRunner({
        port: this.port,
        clock,
        retry: settings.retry,
        maxUnstoredBytes: environment.limits.maxUnstoredBytes,
      });
      if (trace) trace.runEffects(effects, this.runner);
      else this.runner.run(effects);
    }
    if (!this.row.busy && this.runner?.idle) this.stopEffects();
  }

  /** Between the tries of its fault. */
  rest(): void {
    const { n, code } = this.row.fault ?? {};
    if (n === undefined || code !== undefined) return this.stopEffects();
    this.runner?.keepOpenEnded(n);
    this.childFailure = undefined;
    this.recovered = false;
    if (this.runner?.idle) this.stopEffects();
  }

  stopEffects(): void {
    this.runner?.stop();
    this.runner = this.childFailure = undefined;
    this.recovered = false;
  }
}
