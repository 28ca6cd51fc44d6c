import { deferred, ServerConnError, telemetry, type Deferred } from '#protocol';
import { Conflict, hasMore, waitingCallers, type Entry, type InboxPage, type Store } from '#store';
import { isAcknowledgement, type EffectPort } from '../effects/effect.js';
import type { ActorAddress, TreeInput } from '../tree/contract.js';
import type { ActorType } from './actor-type.js';
import { conclude } from './conclude.js';
import { decide } from './decide.js';
import { Draft } from './draft.js';
import { entryFor, withTrace } from './entries.js';
import type { Feed } from './feed.js';
import { noRow, Resident } from './resident.js';
import { Retries } from './retries.js';
import type { Scheduler } from './scheduler.js';
import { Stepper } from './stepper.js';
import { Turn, type Input } from './turn.js';

/** An entry from this process that is not yet stored. */
export interface Submission {
  entry: Entry;
  resolve(): void;
  reject(error: unknown): void;
}

/** What a cell needs of those around it. */
export interface Surroundings {
  type: ActorType;
  scheduler: Scheduler;
  feed: Feed;
  cell(key: string): Cell;
  owns(key: string): boolean;
  /** Whether it should read its inbox and fire its timers, or only store what it is given. */
  seeksWork(key: string): boolean;
  /** Whether an actor that runs no effects may begin to. */
  admitsEffects(key: string): boolean;
  /** Resolves once the suspended actors of new shards have been resumed. */
  welcomed(): Promise<void>;
  wakeAt(time: number): void;
  forget(cell: Cell): void;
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
      this.#mustDismissCallers || ((this.#dirty || this.#timersDue) && !this.#blocked);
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

  get #timersDue(): boolean {
    const { wakeAt } = this.#resident.row;
    return wakeAt !== null && wakeAt <= this.#store.clock.now();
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

    const runsEffects = this.runsEffects || around.admitsEffects(address.key);
    const direct = !this.#blocked && !this.#dirty && this.#conflicts === 0;
    const chores = this.#halted ? [] : resident.chores(runsEffects);
    const inputs: Input[] = [...chores, ...page.entries];
    if (working && this.#timersMayFire(page)) inputs.push('timers');
    const firstSubmission = inputs.length;
    if (direct) for (const { entry } of submissions) inputs.push(entry);
    if (inputs.length === 0 && !resident.suspension) return this.#append(submissions);

    const { turn, taken, failure } = decide(inputs, (again) => {
      if (again && !resident.restore()) throw new Conflict();
      return this.#begin(runsEffects);
    });
    const { draft, stepper } = turn;
    const consumed = page.entries.slice(0, Math.max(0, taken - chores.length));
    const applied = Math.max(0, taken - firstSubmission);
    const drained = consumed.length === page.entries.length;
    if (!drained) this.#dirty = true;
    if (consumed.length > 0) draft.changes.consumed = consumed;
    if (direct && !failure && applied < submissions.length)
      this.#submissions.unshift(...submissions.splice(applied));
    for (let index = applied; index < submissions.length; index++)
      draft.add('appended', submissions[index]!.entry);

    const failures = failure ? (taken > chores.length ? 1 : this.#retries.failures + 1) : 0;
    const suspension =
      resident.suspension ??
      (failures >= around.type.settings.retry.attempts ? failure : undefined);
    const row = conclude(turn, {
      inboxLength: direct && drained ? consumed.length : undefined,
      suspension,
    });
    const effects = stepper.tree?.takeEffects() ?? [];
    const publish = around.feed.prepare(draft, row.version);
    resident.tree = stepper.tree;
    if (runsEffects && effects.length > 0) around.scheduler.setBusy(this, true);

    await this.#store.writer.commit(draft.changes, epoch);

    draft.trace?.committed();
    resident.committed(row, chores.slice(0, taken));
    if (row.wakeAt !== null) around.wakeAt(row.wakeAt);
    this.#store.totals.events += consumed.length + applied;
    this.#retries.failures = suspension ? 0 : failures;
    if (suspension) {
      resident.suspension = undefined;
      resident.stopEffects();
      this.#callersMayWait = true;
    } else {
      if (failure) this.#retryLater(failure.error);
      if (runsEffects) resident.runEffects(effects, draft);
    }
    publish();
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
    const { row = noRow, hasInbox } = await this.#store.loadActor(address);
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

  #timersMayFire(page: InboxPage): boolean {
    if (!this.#timersDue) return false;
    const behind = (this.#resident.timersBehind ??= page.lastSeq);
    return !hasMore(page) || page.entries.at(-1)!.seq >= behind;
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
