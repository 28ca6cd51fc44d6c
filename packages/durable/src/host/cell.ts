import { deferred, ServerConnError, telemetry, type Deferred } from '#protocol';
import { Conflict, hasMore, waitingCallers, type Entry, type InboxPage, type Store } from '#store';
import { isAcknowledgement, type EffectPort } from '../effects/effect.js';
import type { ActorAddress, TreeInput } from '../tree/contract.js';
import { Draft } from './draft.js';
import { entryFor, withTrace } from './entries.js';
import { propose, type Proposal } from './propose.js';
import { noRow, Resident } from './resident.js';
import { Retries } from './retries.js';
import { Stepper } from './stepper.js';
import type { Surroundings } from './surroundings.js';
import { Turn } from './turn.js';

/** An entry from this process that is not yet stored. */
interface Submission {
  entry: Entry;
  resolve(): void;
  reject(error: unknown): void;
}

const emptyPage: InboxPage = { entries: [], lastSeq: 0 };
const maxSubmissionsPerTurn = 1000;
const maxConflictsInARow = 20;
const ignore = () => {};

/**
 * One actor in this process. It takes turns, one at a time: read what waits, decide, commit, act.
 * Where another process hosts the actor, a turn only appends to its inbox.
 */
export class Cell {
  readonly address: ActorAddress;
  /** The scheduler's: it is waiting for a turn, or taking one. */
  scheduled = false;
  readonly #store: Store;
  readonly #retries: Retries;
  #resident: Resident;
  #submissions: Submission[] = [];
  #nextTurn: Deferred<void> | undefined;
  /** The row must be read again. */
  #stale = true;
  /** The inbox may hold something. */
  #dirty = false;
  /** It may hold an entry whose caller waits, and has not been told of a suspension. */
  #callersMayWait = false;
  /** After a conflict nothing skips the inbox for a turn, which is then sure to get somewhere. */
  #conflicts = 0;

  constructor(
    readonly around: Surroundings,
    key: string,
  ) {
    const { type } = around;
    this.address = { actor: type.name, key };
    this.#store = type.environment.store;
    this.#retries = new Retries(this.#store.clock, type.settings.retry);
    this.#resident = new Resident(type, Cell.#portTo(around, key));
  }

  /** User code may keep a ref for longer than its cell stays in memory, so the port looks it up. */
  static #portTo(around: Surroundings, key: string): EffectPort {
    return {
      submit: (input, settled) => around.cell(key).#hear(input, settled),
      actionFailed(error) {
        const cell = around.cell(key);
        cell.#resident.suspension = { error };
        void cell.wake();
      },
    };
  }

  get runsEffects(): boolean {
    return this.#resident.runner !== undefined;
  }

  get idle(): boolean {
    return !this.scheduled && !this.runsEffects && !this.#retries.waiting;
  }

  /** Undefined if it holds nothing worth keeping. */
  get sizeBytes(): number | undefined {
    return this.#stale ? undefined : (this.#resident.row.snapshot?.length ?? 0);
  }

  get wantsTurn(): boolean {
    if (this.#submissions.length > 0 || this.#nextTurn) return true;
    const hasWork =
      this.#mustDismissCallers || ((this.#dirty || this.#resident.timersDue) && !this.#blocked);
    return hasWork && this.around.seeksWork(this.address.key);
  }

  submit(submission: Submission): void {
    this.#submissions.push(submission);
    this.around.scheduler.schedule(this);
  }

  /** Resolves after a turn that began later than this call. */
  wake(reason?: 'inbox' | 'changed'): Promise<void> {
    if (reason === 'inbox') this.#dirty = this.#callersMayWait = true;
    if (reason === 'changed') this.#stale = true;
    this.around.scheduler.schedule(this);
    return (this.#nextTurn ??= deferred()).promise;
  }

  /** Resolves once everything that has been submitted so far is stored. */
  async flushed(): Promise<void> {
    const last = this.#submissions.at(-1);
    do await this.wake();
    while (last && this.#submissions.includes(last));
  }

  /** Resolves once its running promises and actions have ended, and that is stored. */
  async finishEffects(): Promise<void> {
    // Each result may start the next effect, and a machine may do so for ever.
    for (let round = 0; round < 5 && this.#resident.runner; round++) {
      await this.#resident.runner.drained();
      await this.flushed();
    }
  }

  /** Drops all that was read, and stops the effects. */
  unload(): void {
    this.#replaceResident();
    this.#stale = true;
    this.around.scheduler.setBusy(this, false);
  }

  /** Never rejects. */
  async takeTurn(): Promise<void> {
    const woken = this.#nextTurn;
    this.#nextTurn = undefined;
    const submissions = this.#submissions.splice(0, maxSubmissionsPerTurn);
    const hosted = this.around.owns(this.address.key);
    try {
      if (!hosted) this.unload();
      await (hosted ? this.#host(submissions) : this.#append(submissions));
      this.#conflicts = 0;
      for (const submission of submissions) submission.resolve();
    } catch (error) {
      this.#recoverFrom(error, submissions);
    }
    this.around.scheduler.setBusy(this, this.runsEffects);
    woken?.resolve();
  }

  get #halted(): boolean {
    return this.#resident.halted || this.#retries.waiting;
  }

  /** It takes no events. Behind on its actions, it still takes their acknowledgement. */
  get #blocked(): boolean {
    return this.#halted || this.#resident.behindOnActions;
  }

  get #mustDismissCallers(): boolean {
    return this.#callersMayWait && this.#resident.row.hold === 'suspended';
  }

  #hear(input: TreeInput, settled = ignore): void {
    const body = this.around.type.environment.codec.encode(input, 'event');
    const entry = withTrace(
      entryFor(this.address, 'input', body),
      telemetry()?.activeTraceparent(),
    );
    if (!isAcknowledgement(input)) return this.submit({ entry, resolve: settled, reject: settled });
    this.#resident.acknowledgement = entry;
    void this.wake();
  }

  async #append(submissions: Submission[]): Promise<void> {
    if (submissions.length === 0) return;
    await this.#store.writer.commit({ appended: submissions.map(({ entry }) => entry) });
  }

  /** On return, `submissions` holds those that are stored. */
  async #host(submissions: Submission[]): Promise<void> {
    const { around, address } = this;
    const { epoch } = this.#store.membership;
    if (this.#stale || this.#resident.row.hold !== null) await this.#load();
    if (this.#mustDismissCallers) await this.#dismissCallers(epoch);
    const resident = this.#resident;
    if (!resident.tree && !this.#halted) resident.restore();
    const working = !this.#blocked && around.seeksWork(address.key);
    const page = working && this.#dirty ? await this.#readInbox() : emptyPage;
    const proposal = this.#propose(submissions, page, working);
    if (!proposal) return this.#append(submissions);
    const publish = around.feed.prepare(proposal.draft, proposal.row.version);
    await this.#store.writer.commit(proposal.draft.changes, epoch);
    this.#act(resident, proposal);
    publish();
  }

  #propose(submitted: Submission[], page: InboxPage, working: boolean): Proposal | undefined {
    const { around } = this;
    const resident = this.#resident;
    const runsEffects = this.runsEffects || around.admitsEffects(this.address.key);
    const agenda = {
      chores: this.#halted ? [] : resident.chores(runsEffects),
      waiting: page.entries,
      timers: working && resident.timersMayFire(page),
      submitted,
      direct: !this.#blocked && !this.#dirty && this.#conflicts === 0,
      failures: this.#retries.failures,
    };
    const proposal = propose(resident, agenda, () => this.#begin(runsEffects));
    if (!proposal) return undefined;
    const { drained, stored, effects } = proposal;
    if (!drained) this.#dirty = true;
    if (stored < submitted.length) this.#submissions.unshift(...submitted.splice(stored));
    if (runsEffects && effects.length > 0) around.scheduler.setBusy(this, true);
    return proposal;
  }

  #act(resident: Resident, proposal: Proposal): void {
    const { draft, row, effects, choresDone, applied, failure, failures, suspension } = proposal;
    draft.trace?.committed();
    resident.committed(row, choresDone);
    if (row.wakeAt !== null) this.around.wakeAt(row.wakeAt);
    this.#store.totals.events += applied;
    this.#retries.failures = suspension ? 0 : failures;
    if (suspension) {
      resident.suspension = undefined;
      resident.stopEffects();
      this.#callersMayWait = true;
    } else {
      if (failure) this.#retryLater(failure.error);
      if (draft.runsEffects) resident.runEffects(effects, draft);
    }
  }

  #begin(runsEffects: boolean): Turn {
    const { type, feed } = this.around;
    const { row, tree, port } = this.#resident;
    const draft = new Draft(
      type,
      this.address,
      row,
      Math.floor(this.#store.clock.now()),
      runsEffects,
    );
    return new Turn(draft, new Stepper(draft, tree, port, feed.isWatched(this.address)));
  }

  async #load(): Promise<void> {
    const { around, address } = this;
    await around.welcomed();
    this.#stale = false;
    const { row = { ...noRow }, hasInbox } = await this.#store.loadActor(address);
    if (row.snapshot !== this.#resident.row.snapshot) this.#replaceResident();
    this.#resident.row = row;
    this.#dirty ||= hasInbox;
    // Timer scans pass over a held actor, so one that has been resumed sets its own alarm.
    if (row.wakeAt !== null && !this.#resident.halted) around.wakeAt(row.wakeAt);
    if (!this.#resident.tooNew) return;
    const message = `${around.type.describe(address.key)} was stored by version ${row.machineVersion} of its machine, and waits for a process that has it.`;
    this.#announce(new ServerConnError('SNAPSHOT_TOO_NEW', message));
  }

  #replaceResident(): void {
    this.#resident.stopEffects();
    this.#resident = new Resident(this.around.type, this.#resident.port);
    this.#retries.reset();
  }

  async #readInbox(): Promise<InboxPage> {
    this.#dirty = false;
    const page = await this.#store.readInbox({ queue: this.address.actor, key: this.address.key });
    this.#dirty ||= hasMore(page);
    return page;
  }

  /** A caller who waits for a step is better told that there will be none. Its entry is withdrawn. */
  async #dismissCallers(epoch: number): Promise<void> {
    const { sql, jobs, writer } = this.#store;
    this.#callersMayWait = false;
    for (
      let entries;
      (entries = await jobs.patiently(() => waitingCallers(sql, this.address))).length > 0;
    ) {
      const turn = this.#begin(false);
      for (const entry of entries) turn.dismiss(entry);
      const publish = this.around.feed.prepare(turn.draft, this.#resident.row.version);
      await writer.commit({ ...turn.draft.changes, consumed: entries }, epoch);
      publish();
    }
  }

  #recoverFrom(error: unknown, submissions: Submission[]): void {
    this.#resident.tree = undefined;
    this.#stale = this.#dirty = true;
    if (error instanceof Conflict) {
      this.#callersMayWait = true;
      this.#submissions.unshift(...submissions);
      if (++this.#conflicts < maxConflictsInARow) return;
      error = new ServerConnError(
        'COMMIT_FAILED',
        `${maxConflictsInARow} commits in a row have met a conflict.`,
      );
    } else {
      for (const submission of submissions) submission.reject(error);
      // Reports from its effects may be among those, so the effects must begin again.
      this.#resident.stopEffects();
      this.#callersMayWait = false;
    }
    this.#retries.failures++;
    this.#retryLater(error);
  }

  #retryLater(error: unknown): void {
    if (this.#store.jobs.signal.aborted) return;
    this.#announce(error);
    this.#retries.later(() => void this.wake('inbox'));
  }

  #announce(error: unknown): void {
    this.around.type.environment.notify({ type: 'error', source: 'step', ...this.address, error });
  }
}
