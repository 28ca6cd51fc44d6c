import { Conflict, hasMore, type ActorRow, type Entry, type InboxPage } from '#store';
import type { Effect, EffectPort } from '../effects/effect.js';
import { EffectRunner } from '../effects/runner.js';
import type { Tree } from '../tree/tree.js';
import type { ActorType } from './actor-type.js';
import type { Suspension } from './conclude.js';
import type { Draft } from './draft.js';
import type { Input } from './turn.js';

export const noRow: ActorRow = {
  version: 0,
  status: 'absent',
  hold: null,
  error: null,
  skippable: false,
  machineVersion: 0,
  snapshot: null,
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
  /** Decided, and not yet written. */
  suspension: Suspension | undefined;
  /** The latest word on which actions have run. It covers all before it. */
  acknowledgement: Entry | undefined;
  /** What waited when the timers were seen to be due. They fire behind it. */
  #timersBehind: number | undefined;
  #migrated = false;
  #hasStepped = false;

  constructor(
    private readonly type: ActorType,
    readonly port: EffectPort,
    /** As last committed. */
    public row = { ...noRow },
  ) {}

  get tooNew(): boolean {
    return this.row.machineVersion > this.type.settings.version;
  }

  get halted(): boolean {
    return this.row.hold !== null || this.tooNew || this.suspension !== undefined;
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

  /** Trying again cannot mend a snapshot that does not fit, so that suspends the actor at once. */
  restore(): boolean {
    const { snapshot, machineVersion } = this.row;
    this.tree = undefined;
    if (snapshot === null) return true;
    try {
      this.tree = this.type.definition.restore(snapshot, machineVersion, this.port);
      this.#migrated = this.tree.changedByRestore;
      return true;
    } catch (error) {
      this.suspension = { error };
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

  /** What goes ahead of the inbox. Behind it, finished actions would pile up in the snapshot. */
  chores(runsEffects: boolean): Input[] {
    const chores: Input[] = this.acknowledgement ? [this.acknowledgement] : [];
    if (this.#migrated || (this.tree?.busy && !this.runner && runsEffects)) chores.push('recover');
    return chores;
  }

  committed(row: ActorRow, choresDone: readonly Input[]): void {
    if (row.wakeAt !== this.row.wakeAt) this.#timersBehind = undefined;
    if (choresDone.includes('recover')) this.#migrated = false;
    if (choresDone[0] === this.acknowledgement) this.acknowledgement = undefined;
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

  stopEffects(): void {
    this.runner?.stop();
    this.runner = undefined;
  }
}
