import { deferred, messageOf, RetryTimer, ServerConnError, type Deferred } from '#base';
import { isAcknowledgement, type ActionFailure, type EffectPort } from '../machine/effect.js';
import type { Tree } from '../machine/tree.js';
import { hasMore, type ActorAddress, type InboxPage, type WaitingEntry } from '../records.js';
import { Conflict, type Alarm } from '../storage/actor-storage.js';
import { noRow, restoreTree, type ActorState } from '../turn/actor-state.js';
import type { ActorType } from '../turn/actor-type.js';
import { storedByNewerCode, unrestorable, type Failure } from '../turn/faults.js';
import { includes, workOf } from '../turn/inputs.js';
import { isHalted, planTurn, type Plan, type Readiness } from '../turn/plan.js';
import type { TurnResult } from '../turn/result.js';
import { dismissCallers, takeTurn } from '../turn/take-turn.js';
import type { Environment } from './environment.js';
import { RefusedCommits } from './refused-commits.js';
import { RunningEffects } from './running-effects.js';
import type { Scheduler } from './scheduler.js';
import { Submissions, type Submission } from './submissions.js';
import type { Subscriptions } from './subscriptions.js';
import { Suspicion } from './suspicion.js';

/** Where an actor is in its cycle. One that another process hosts goes from `queued` straight to `committing`. */
export type Phase = 'idle' | 'queued' | 'loading' | 'deciding' | 'committing' | 'acting';

/** What an actor needs of this process's shards of its type. */
export interface ActorOwner {
  readonly type: ActorType;
  readonly environment: Environment;
  readonly scheduler: Scheduler<Actor>;
  readonly subscriptions: Subscriptions;
  readonly hasLeft: ActorState['hasLeft'];
  actor(key: string): Actor;
  forget(actor: Actor): void;
  owns(key: string): boolean;
  /** Whether it should read its inbox and fire its timers, or only store what it is given. */
  seeksWork(key: string): boolean;
  /** Whether an actor that runs no effects may begin to. */
  admitsEffects(key: string): boolean;
  /** Resolves once rows may be read: new shards' suspended actors are resumed, and deployments are known. */
  prepared(): Promise<void>;
  readDeploymentsAgain(): void;
  wakeAt(alarm: Alarm, time: number): void;
}

/** What one turn has been given, and has read. */
interface Gathered {
  submissions: Submission[];
  page: InboxPage;
  reports: WaitingEntry[];
  seeksWork: boolean;
}

const emptyPage: InboxPage = { entries: [], lastSeq: 0 };
const maxConflictsInARow = 20;

/**
 * One durable actor in this process. It takes one turn at a time: load, decide, commit, act. Where
 * another process hosts the actor, a turn only appends to its inbox.
 */
export class Actor {
  phase: Phase = 'idle';
  readonly address: ActorAddress;
  readonly effects: RunningEffects;
  /** Why its last turn could not be stored, and not even that failure could. */
  stuckOn: string | undefined;
  /** As last committed. */
  #row = noRow();
  /** Ahead of the row during a commit, and thrown away if that fails. */
  #tree: Tree | undefined;
  /** Met outside a step, and not yet in the row. */
  #failure: Failure | undefined;
  /** What the database may hold that this object has not read. `callers` have not been told of a suspension. */
  readonly #unread = { row: true, inbox: false, callers: false };
  /** The newest entry of the inbox when the timers were seen to be due. They fire behind it. */
  #timersBehind: number | undefined;
  /** Whether its last turn took all that it had. One that did not gives way to the others. */
  #lastTurn: 'none' | 'complete' | 'full' = 'none';
  /** Conflicts in a row. While there are any, nothing skips the inbox, so that the next turn is sure to get somewhere. */
  #conflicts = 0;
  #nextTurn: Deferred<void> | undefined;
  readonly #submissions: Submissions;
  readonly #suspicion: Suspicion;
  readonly #refusals = new RefusedCommits();
  readonly #retry: RetryTimer;

  constructor(
    readonly owner: ActorOwner,
    key: string,
  ) {
    const { type, environment } = owner;
    this.address = { actor: type.name, key };
    this.effects = new RunningEffects(environment, type.settings.retry, Actor.#portTo(owner, key));
    this.#submissions = new Submissions(environment, this.address);
    this.#suspicion = new Suspicion(environment.cluster, this.address, type.definition.code);
    this.#retry = new RetryTimer(environment.cluster.clock, type.settings.retry);
  }

  /** User code may keep a ref for longer than this object stays in memory, so the port looks it up. */
  static #portTo(owner: ActorOwner, key: string): EffectPort {
    return {
      submit(input, options) {
        const actor = owner.actor(key);
        const refusal = actor.#submissions.addReport(input, options);
        if (isAcknowledgement(input)) void actor.wake();
        else if (!refusal) actor.#queue();
        return refusal;
      },
      enter: (work, run) => owner.actor(key).#suspicion.enter(work, run),
      actionFailed: (failure) => owner.actor(key).#actionFailed(failure),
    };
  }

  /** Nothing would be lost if it left memory. */
  get canLeave(): boolean {
    const { runner, port } = this.effects;
    return this.phase === 'idle' && !runner && !this.#isWaiting && !port.results?.size;
  }

  /** Undefined if it holds nothing worth keeping. */
  get sizeBytes(): number | undefined {
    return this.#unread.row ? undefined : (this.#row.snapshot?.length ?? 0);
  }

  get behindOnActions(): boolean {
    return this.#tree?.behindOnActions ?? false;
  }

  submit(submission: Submission): void {
    this.#submissions.add(submission);
    this.#queue();
  }

  /** Resolves after a turn that began later than this call. `changed` is what that turn must read. */
  wake(changed?: 'inbox' | 'row'): Promise<void> {
    if (changed) this.#unread[changed] = true;
    if (changed === 'inbox') this.#unread.callers = true;
    this.#queue();
    return (this.#nextTurn ??= deferred()).promise;
  }

  /** Resolves once everything that has been submitted so far is stored. */
  async flushed(): Promise<void> {
    const { added } = this.#submissions;
    do await this.wake();
    while (this.#submissions.settled < added);
  }

  /** Resolves once its running promises and actions have ended, and that is stored. */
  async finishEffects(): Promise<void> {
    // Each result may start the next effect, and a machine may do so for ever.
    for (let round = 0; round < 5 && this.effects.runner; round++) {
      await this.effects.runner.drained();
      await this.flushed();
    }
  }

  /** Drops all that was read, and stops the effects. */
  unload(): void {
    this.#forgetSnapshot();
    this.#suspicion.probation?.release();
    this.#unread.row = true;
    this.owner.scheduler.busy.set(this, false);
  }

  forget(): void {
    this.owner.forget(this);
  }

  /** The scheduler calls this when it is the actor's turn. It never rejects. */
  async run(): Promise<void> {
    const { owner, address, effects } = this;
    const woken = this.#nextTurn;
    this.#nextTurn = undefined;
    const submissions = this.#submissions.take();
    try {
      if (owner.owns(address.key)) await this.#runHosted(submissions);
      else {
        // Stopping its effects runs the user's code, and a handover does that for thousands of actors.
        if (effects.runner) await owner.environment.cluster.slices.run(() => this.unload());
        else this.unload();
        await this.#append(submissions);
      }
      this.#conflicts = 0;
      this.#submissions.settle(submissions);
    } catch (error) {
      this.#turnFailed(error, submissions);
    }
    owner.scheduler.busy.set(this, effects.runner !== undefined);
    this.phase = 'idle';
    if (
      !this.#submissions.isEmpty ||
      this.#nextTurn ||
      (this.#hasWork && owner.seeksWork(address.key))
    )
      this.#queue();
    owner.scheduler.afterTurn(this);
    woken?.resolve();
  }

  #queue(): void {
    if (this.phase !== 'idle') return;
    this.phase = 'queued';
    this.owner.scheduler.enqueue(this);
  }

  get #now(): number {
    return this.owner.environment.cluster.clock.now();
  }

  get #isBlocked(): boolean {
    const { hold, retryAt, machineVersion } = this.#row;
    const isTooNew = machineVersion > this.owner.type.settings.version;
    return hold === 'paused' || (hold !== null && retryAt === null) || isTooNew || !!this.#failure;
  }

  get #isWaiting(): boolean {
    return this.#retry.isPending || this.#suspicion.waiting;
  }

  get #readiness(): Readiness {
    if (this.#isBlocked) return 'blocked';
    if (this.#isWaiting) return 'waiting';
    const { fault } = this.#row;
    if (!fault) return this.behindOnActions ? 'behind' : 'ready';
    return this.#isRetryDue ? 'retryDue' : fault.trying ? 'trying' : 'backingOff';
  }

  /** A try whose effect does not run here has ended with its process. */
  get #isRetryDue(): boolean {
    const { fault, retryAt } = this.#row;
    if (fault?.trying && fault.kind !== 'call' && !this.effects.runner) return true;
    return fault !== null && (retryAt ?? 0) <= this.#now;
  }

  get #timersDue(): boolean {
    return this.#row.wakeAt !== null && this.#row.wakeAt <= this.#now;
  }

  get #mustDismissCallers(): boolean {
    return this.#unread.callers && this.#row.hold === 'suspended';
  }

  /** Whether it knows of stored work that it can do now. */
  get #hasWork(): boolean {
    if (this.#mustDismissCallers) return true;
    return (this.#unread.inbox || this.#timersDue) && this.#readiness === 'ready';
  }

  /** Removes from `submissions` those that it puts back for a later turn. `run` settles the rest. */
  async #runHosted(submissions: Submission[]): Promise<void> {
    const suspicion = this.#suspicion;
    const { epoch } = this.owner.environment.cluster.membership;
    this.phase = 'loading';
    if (this.#unread.row || this.#row.hold !== null) await this.#loadRow();
    if (this.#mustDismissCallers) await this.#dismissCallers(epoch);
    const readiness = this.#readiness;
    if (!isHalted(readiness) && readiness !== 'backingOff') suspicion.begin(this.#wakeForInbox);
    const { probation } = suspicion;
    if (!probation?.admitted) return this.#turn(submissions, epoch);

    const offered = submissions.length;
    if (!this.#isBlocked) this.#failure = suspicion.verdict;
    await probation.during(probation.ready.then(() => this.#turn(submissions, epoch)));
    const { hold, busy, fault } = this.#row;
    if (this.effects.runner || this.#hasWork || submissions.length < offered) return;
    // An actor that is paused, or has found no room for its effects, has not run them and stays a suspect.
    if (hold === 'paused' || (busy && !fault)) probation.release();
    else probation.clear();
  }

  async #turn(submissions: Submission[], epoch: number): Promise<void> {
    const { owner, effects } = this;
    const { slices } = owner.environment.cluster;
    if (this.#needsTree) {
      if (this.#suspicion.isSuspect) await this.#suspicion.probation!.begin({ kind: 'snapshot' });
      await slices.run(() => this.#restore());
    }
    const readiness = this.#readiness;
    const seeksWork =
      !isHalted(readiness) && readiness !== 'behind' && owner.seeksWork(this.address.key);
    const gathered: Gathered = { submissions, page: emptyPage, reports: [], seeksWork };
    if (this.#unread.inbox && !isHalted(readiness) && readiness !== 'backingOff')
      await this.#readInbox(gathered);
    if (this.#suspicion.isSuspect) await this.#recordNextStep(gathered);

    this.phase = 'deciding';
    let runsEffects = false;
    const result = await slices.run(() => {
      runsEffects = effects.runner !== undefined || owner.admitsEffects(this.address.key);
      return this.#decide(gathered, runsEffects);
    }, this.#lastTurn === 'full');
    if (!result) return this.#append(submissions);

    this.phase = 'committing';
    if (!(await this.#commit(result, gathered, epoch))) return;

    this.phase = 'acting';
    await slices.run(() => this.#act(result, runsEffects));
    // What the effects send at once must be here before the next turn takes anything else.
    const begun = effects.runner?.begun;
    if (begun) await begun;
  }

  // Loading

  async #loadRow(): Promise<void> {
    const { owner } = this;
    await owner.prepared();
    this.#unread.row = false;
    const { row = noRow(), hasInbox } = await owner.environment.storage.load(this.address);
    if (row.snapshot !== this.#row.snapshot) this.#forgetSnapshot();
    // An operator has skipped an entry, which may have been the result of an effect.
    if (this.#row.fault && !row.fault) this.effects.stop();
    this.#row = row;
    this.#unread.inbox ||= hasInbox;
    // Scans pass over a held actor, so one that has been resumed sets its own alarm.
    if (!this.#isBlocked && !this.#isRetryDue) this.#setAlarm();
    const { version } = owner.type.settings;
    if (row.machineVersion > version)
      this.#failure = storedByNewerCode(row, version, owner.type.definition.code);
  }

  #forgetSnapshot(): void {
    this.effects.stop();
    this.effects.port.results = this.stuckOn = undefined;
    this.#tree = this.#failure = this.#timersBehind = undefined;
    this.#row = noRow();
    this.#lastTurn = 'none';
    this.#retry.reset();
  }

  get #needsTree(): boolean {
    if (this.#tree || this.#row.snapshot === null) return false;
    const readiness = this.#readiness;
    const hasReports = !!this.#submissions.acknowledgement || !!this.effects.childFailure;
    return !isHalted(readiness) && (readiness !== 'backingOff' || hasReports);
  }

  #restore(): void {
    try {
      this.#tree = restoreTree(this.owner.type, this.#row, this.effects.port);
    } catch (error) {
      this.#failure = unrestorable(error);
    }
  }

  async #readInbox(gathered: Gathered): Promise<void> {
    const { storage } = this.owner.environment;
    const { fault } = this.#row;
    const { runner, recovered } = this.effects;
    // The end of an effect may have been stored by another process, behind events that cannot be taken before it.
    const mayMissEnds = this.behindOnActions
      ? !runner?.awaitsAction
      : this.#tree?.busy && !recovered;
    if (fault?.n !== undefined || mayMissEnds)
      gathered.reports = (await storage.readReports(this.address)).entries;
    if (!gathered.seeksWork || (fault && fault.kind !== 'event')) return;
    this.#unread.inbox = false;
    gathered.page = await storage.readInbox(this.address);
    this.#unread.inbox ||= hasMore(gathered.page) || fault !== null;
  }

  // Deciding

  #plan({ submissions, page, reports, seeksWork }: Gathered, runsEffects: boolean): Plan {
    const { runner, recovered, childFailure } = this.effects;
    const { isSuspect, probation } = this.#suspicion;
    const [readiness, tree] = [this.#readiness, this.#tree];
    const submitted = submissions.map(({ entry }) => entry);
    // Mail is stored before its step, so that the record of a suspect has an entry to name.
    const mustBeStored = isSuspect || (probation && submitted.some(({ sender }) => sender !== ''));
    return planTurn(
      { type: this.owner.type, row: this.#row, tree, runsEffects },
      {
        readiness,
        seeksWork,
        waiting: page.entries,
        reports,
        submitted,
        maySkipInbox:
          readiness === 'ready' && !this.#unread.inbox && this.#conflicts === 0 && !mustBeStored,
        oneStep: isSuspect || this.#refusals.isolating,
        timersDue: seeksWork && readiness === 'ready' && this.#timersMayFire(page),
        acknowledgement: this.#submissions.acknowledgement,
        childFailure,
        needsRecovery:
          !!tree && (tree.changedByRestore || (runsEffects && !recovered && tree.busy)),
        running: runner,
      },
    );
  }

  #timersMayFire(page: InboxPage): boolean {
    if (!this.#timersDue) return false;
    const behind = (this.#timersBehind ??= page.lastSeq);
    return !hasMore(page) || page.entries.at(-1)!.seq >= behind;
  }

  #stateFor(
    { isRetry, takesAll, knowsInbox, isAccountedFor }: Omit<Plan, 'inputs'>,
    runsEffects: boolean,
  ): ActorState {
    const { owner, address, effects } = this;
    // prettier-ignore
    return {
      type: owner.type, address, row: this.#row, tree: this.#tree, port: effects.port, failure: this.#failure,
      isRetry, takesAll, knowsInbox, isAccountedFor, runsEffects, hasLeft: owner.hasLeft,
      isWatched: owner.subscriptions.isWatched(address), awaitsAction: effects.runner?.awaitsAction ?? false,
    };
  }

  async #recordNextStep(gathered: Gathered): Promise<void> {
    const input = this.#plan(gathered, true).inputs.at(-1);
    if (input && !('entry' in input && input.entry === this.#submissions.acknowledgement))
      await this.#suspicion.probation!.begin(workOf(input, this.#row, this.#tree));
  }

  /** Undefined if there is nothing to step. Submissions that the turn has no room for are put back. */
  #decide(gathered: Gathered, runsEffects: boolean): TurnResult | undefined {
    const { submissions, page } = gathered;
    const plan = this.#plan(gathered, runsEffects);
    const { inputs } = plan;
    this.#refusals.mark(inputs);
    const hasTurn = inputs.length > 0 || plan.isRetry || this.#failure;
    const result = hasTurn
      ? takeTurn(this.#stateFor(plan, runsEffects), inputs, () => this.#now)
      : undefined;
    const taken = result?.taken ?? [];
    // Whatever was read and not taken is still in the inbox.
    const stepped =
      page.entries.length > 0 ? taken.filter(({ kind }) => kind === 'stored').length : 0;
    if (stepped < page.entries.length) this.#unread.inbox = true;
    if (!result) return undefined;

    const takenDirectly = taken.filter(({ kind }) => kind === 'unstored').length;
    const mustWait = plan.knowsInbox && !result.failure ? submissions.splice(takenDirectly) : [];
    this.#submissions.putBack(mustWait);
    for (const { entry } of submissions.slice(takenDirectly)) result.entries.push(entry);
    // A tree is many times the size of its row, and among many actors most take one turn and no other
    // for long. So it is kept from the second turn on, or while its effects are under way.
    this.#tree = this.#lastTurn !== 'none' || result.tree?.busy ? result.tree : undefined;
    const wasFull = mustWait.length > 0 || includes(inputs.slice(taken.length), 'stored');
    this.#lastTurn = wasFull ? 'full' : 'complete';
    if (runsEffects && result.effects.length > 0) this.owner.scheduler.busy.set(this, true);
    return result;
  }

  // Committing

  /** False if Postgres has refused the turn, and the next is to find out which of its inputs is to blame. */
  async #commit(
    result: TurnResult,
    { submissions, page }: Gathered,
    epoch: number,
  ): Promise<boolean> {
    const { environment, subscriptions } = this.owner;
    const { acknowledgement } = this.#submissions;
    // One that was not applied is stored, so that no host runs its actions again.
    if (
      acknowledgement &&
      !result.taken.some((input) => 'entry' in input && input.entry === acknowledgement)
    )
      result.entries.push(acknowledgement);
    subscriptions.addEntries(result);
    try {
      await environment.storage.commit(result, epoch);
    } catch (error) {
      if (result.assumes.deployments) this.owner.readDeploymentsAgain();
      const isRefusal = error instanceof ServerConnError && error.code === 'COMMIT_FAILED';
      if (!isRefusal || !this.#refusals.refused(result.taken, error)) throw error;
      this.#tree = undefined;
      this.#unread.inbox ||= page.entries.length > 0 || submissions.length === 0;
      this.#submissions.putBack(submissions.splice(0));
      return false;
    }
    if (this.#submissions.acknowledgement === acknowledgement)
      this.#submissions.acknowledgement = undefined;
    return true;
  }

  async #append(submissions: Submission[]): Promise<void> {
    this.phase = 'committing';
    const { acknowledgement } = this.#submissions;
    const entries = submissions.map(({ entry }) => entry);
    if (acknowledgement) entries.push(acknowledgement);
    if (entries.length > 0) await this.owner.environment.storage.append(entries);
    if (this.#submissions.acknowledgement === acknowledgement)
      this.#submissions.acknowledgement = undefined;
  }

  async #dismissCallers(epoch: number): Promise<void> {
    const { environment, subscriptions } = this.owner;
    this.#unread.callers = false;
    for (let entries; (entries = await environment.storage.readCallers(this.address)).length > 0;) {
      const state = this.#stateFor({ isAccountedFor: () => false }, false);
      const result = dismissCallers(state, entries, () => this.#now);
      subscriptions.addEntries(result);
      await environment.storage.commit(result, epoch);
      subscriptions.publish(result);
    }
  }

  /** A conflict is tried again at once, from the database. Anything else is the callers' to hear. */
  #turnFailed(error: unknown, submissions: Submission[]): void {
    const isConflict = error instanceof Conflict;
    this.#tree = undefined;
    Object.assign(this.#unread, { row: true, inbox: true, callers: isConflict });
    if (isConflict) {
      this.#submissions.putBack(submissions);
      if (++this.#conflicts < maxConflictsInARow) return;
      const message = `${maxConflictsInARow} commits in a row have met a conflict.`;
      return this.#retryLater(new ServerConnError('COMMIT_FAILED', message));
    }
    this.#submissions.settle(submissions, { error });
    // Reports from its effects may be among those, so the effects must begin again.
    this.effects.stop();
    this.#retryLater(error);
  }

  /** For a turn that could not be stored, and whose failure therefore waits in memory. */
  #retryLater(error: unknown): void {
    const { cluster, notify } = this.owner.environment;
    if (cluster.jobs.signal.aborted) return;
    notify({ type: 'error', source: 'step', ...this.address, error });
    this.stuckOn = messageOf(error);
    this.#retry.schedule(this.#wakeForInbox);
  }

  readonly #wakeForInbox = () => void this.wake('inbox');

  // Acting

  #act(result: TurnResult, runsEffects: boolean): void {
    const { row, taken, failure, tree } = result;
    const { hold, fault, busy, wakeAt, machineVersion } = this.#row;
    result.trace?.committed();
    if (row.wakeAt !== wakeAt) this.#timersBehind = undefined;
    if (row.machineVersion !== machineVersion) this.#row.previous = null;
    // In place, so that a busy actor leaves no trail of long-lived rows.
    Object.assign(this.#row, row);
    if (tree?.changedByRestore && includes(taken, 'recover')) tree.changedByRestore = false;
    this.#refusals.committed();
    this.#retry.reset();
    this.stuckOn = undefined;
    this.#setAlarm();
    // The next turn takes what has waited, and starts the effects that were stopped.
    if (fault && !row.fault) this.#unread.inbox = true;
    if (failure) this.#announceFailure(failure, hold === 'suspended');
    this.effects.committed(result, busy, runsEffects);
    this.#suspicion.committed(result, this.effects.recovered);
    this.owner.subscriptions.publish(result);
  }

  #announceFailure(failure: Failure, wasSuspended: boolean): void {
    const { notify } = this.owner.environment;
    const [{ error }, { hold, retryAt }] = [failure, this.#row];
    if (this.#failure === failure) this.#failure = undefined;
    if (hold !== 'suspended' || (wasSuspended && retryAt !== null))
      return notify({ type: 'error', source: 'step', ...this.address, error });
    this.#unread.callers = true;
    notify({
      type: 'suspended',
      ...this.address,
      error,
      retryAt: retryAt === null ? undefined : new Date(retryAt),
    });
  }

  #setAlarm(): void {
    const { fault, retryAt, wakeAt } = this.#row;
    const time = fault ? retryAt : wakeAt;
    if (time !== null) this.owner.wakeAt(fault ? 'retries' : 'timers', time);
  }

  /** A child machine's failure may be taken by an `onError`. Any other suspends the actor. */
  #actionFailed(failure: ActionFailure): void {
    const { error, work, owner, hasRun } = failure;
    const code = hasRun ? this.owner.type.definition.code : undefined;
    if (owner !== 0 && !hasRun && this.#row.hold !== 'paused') this.effects.childFailure = failure;
    else this.#failure = { error, work, suspends: true, code };
    void this.wake();
  }
}
