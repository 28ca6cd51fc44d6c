import { ServerConnError } from '#protocol';
import { Conflict, hasMore, waitingCallers, type Entry, type InboxPage, type Store } from '#store';
import type { EffectPort } from '../effects/effect.js';
import type { ActorAddress } from '../tree/contract.js';
import { Draft } from './draft.js';
import { propose, type Proposal } from './propose.js';
import { noRow, Resident } from './resident.js';
import { Retries } from './retries.js';
import { Stepper } from './stepper.js';
import type { Surroundings } from './surroundings.js';
import { Turn } from './turn.js';

/** An entry from this process that is not yet stored. */
export interface Submission {
  entry: Entry;
  resolve(): void;
  reject(error: unknown): void;
}

const emptyPage: InboxPage = { entries: [], lastSeq: 0 };
const maxConflictsInARow = 20;

/**
 * Takes one actor's turns: read what waits, decide, commit, act. Where another process hosts the
 * actor, a turn only appends to its inbox.
 */
export class TurnTaker {
  resident: Resident;
  readonly #store: Store;
  readonly #retries: Retries;
  /** The row must be read again. */
  #stale = true;
  /** The inbox may hold something. */
  #dirty = false;
  /** It may hold an entry whose caller waits, and has not been told of a suspension. */
  #callersMayWait = false;
  /** After a conflict nothing skips the inbox for a turn, which is then sure to get somewhere. */
  #conflicts = 0;

  constructor(
    private readonly around: Surroundings,
    private readonly address: ActorAddress,
    port: EffectPort,
    /** The cell that it works for. */
    private readonly cell: { wake(reason: 'inbox'): unknown; willRunEffects(): void },
  ) {
    const { type } = around;
    this.#store = type.environment.store;
    this.#retries = new Retries(this.#store.clock, type.settings.retry);
    this.resident = new Resident(type, port);
  }

  get waitsToRetry(): boolean {
    return this.#retries.waiting;
  }

  /** Undefined if it holds nothing worth keeping. */
  get sizeBytes(): number | undefined {
    return this.#stale ? undefined : (this.resident.row.snapshot?.length ?? 0);
  }

  /** Whether it knows of stored work that it can do now. */
  get hasWork(): boolean {
    return this.#mustDismissCallers || ((this.#dirty || this.resident.timersDue) && !this.#blocked);
  }

  /** Something has happened in the database. */
  notice(change: 'inbox' | 'changed'): void {
    if (change === 'inbox') this.#dirty = this.#callersMayWait = true;
    else this.#stale = true;
  }

  /** Drops all that was read, and stops the effects. */
  unload(): void {
    this.#replaceResident();
    this.#stale = true;
  }

  /** Never rejects. Resolves with the submissions that it has left for the next turn. */
  async take(submissions: Submission[]): Promise<Submission[]> {
    const hosted = this.around.owns(this.address.key);
    const left: Submission[] = [];
    try {
      if (!hosted) this.unload();
      await (hosted ? this.#host(submissions, left) : this.#append(submissions));
    } catch (error) {
      return this.#recoverFrom(error, submissions).concat(left);
    }
    this.#conflicts = 0;
    for (const submission of submissions) submission.resolve();
    return left;
  }

  get #halted(): boolean {
    return this.resident.halted || this.#retries.waiting;
  }

  /** It takes no events. Behind on its actions, it still takes their acknowledgement. */
  get #blocked(): boolean {
    return this.#halted || this.resident.behindOnActions;
  }

  get #mustDismissCallers(): boolean {
    return this.#callersMayWait && this.resident.row.hold === 'suspended';
  }

  async #append(submissions: Submission[]): Promise<void> {
    if (submissions.length === 0) return;
    await this.#store.writer.commit({ appended: submissions.map(({ entry }) => entry) });
  }

  /** Moves to `left` the submissions for which the turn has no room. */
  async #host(submissions: Submission[], left: Submission[]): Promise<void> {
    const { around, address } = this;
    const { epoch } = this.#store.membership;
    if (this.#stale || this.resident.row.hold !== null) await this.#load();
    if (this.#mustDismissCallers) await this.#dismissCallers(epoch);
    const resident = this.resident;
    if (!resident.tree && !this.#halted) resident.restore();
    const working = !this.#blocked && around.seeksWork(address.key);
    const page = working && this.#dirty ? await this.#readInbox() : emptyPage;
    const proposal = this.#propose(submissions, page, working);
    if (!proposal) return this.#append(submissions);
    if (proposal.stored < submissions.length) left.push(...submissions.splice(proposal.stored));
    const publish = around.feed.prepare(proposal.draft, proposal.row.version);
    await this.#store.writer.commit(proposal.draft.changes, epoch);
    this.#act(resident, proposal);
    publish();
  }

  #propose(submitted: Submission[], page: InboxPage, working: boolean): Proposal | undefined {
    const { around } = this;
    const resident = this.resident;
    const runsEffects = resident.runner !== undefined || around.admitsEffects(this.address.key);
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
    if (!proposal.drained) this.#dirty = true;
    if (runsEffects && proposal.effects.length > 0) this.cell.willRunEffects();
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
    const { row, tree, port } = this.resident;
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
    if (row.snapshot !== this.resident.row.snapshot) this.#replaceResident();
    this.resident.row = row;
    this.#dirty ||= hasInbox;
    // Timer scans pass over a held actor, so one that has been resumed sets its own alarm.
    if (row.wakeAt !== null && !this.resident.halted) around.wakeAt(row.wakeAt);
    if (!this.resident.tooNew) return;
    const message = `${around.type.describe(address.key)} was stored by version ${row.machineVersion} of its machine, and waits for a process that has it.`;
    this.#announce(new ServerConnError('SNAPSHOT_TOO_NEW', message));
  }

  #replaceResident(): void {
    this.resident.stopEffects();
    this.resident = new Resident(this.around.type, this.resident.port);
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
      const publish = this.around.feed.prepare(turn.draft, this.resident.row.version);
      await writer.commit({ ...turn.draft.changes, consumed: entries }, epoch);
      publish();
    }
  }

  /** Returns the submissions to try again. */
  #recoverFrom(error: unknown, submissions: Submission[]): Submission[] {
    this.resident.tree = undefined;
    this.#stale = this.#dirty = true;
    this.#callersMayWait = error instanceof Conflict;
    if (error instanceof Conflict) {
      if (++this.#conflicts >= maxConflictsInARow) {
        const message = `${maxConflictsInARow} commits in a row have met a conflict.`;
        this.#fail(new ServerConnError('COMMIT_FAILED', message));
      }
      return submissions;
    }
    for (const submission of submissions) submission.reject(error);
    // Reports from its effects may be among those, so the effects must begin again.
    this.resident.stopEffects();
    this.#fail(error);
    return [];
  }

  #fail(error: unknown): void {
    this.#retries.failures++;
    this.#retryLater(error);
  }

  #retryLater(error: unknown): void {
    if (this.#store.jobs.signal.aborted) return;
    this.#announce(error);
    this.#retries.later(() => this.cell.wake('inbox'));
  }

  #announce(error: unknown): void {
    this.around.type.environment.notify({ type: 'error', source: 'step', ...this.address, error });
  }
}
