import { messageOf, ServerConnError } from '#protocol';
import {
  Conflict,
  hasMore,
  waitingCallers,
  type ActorRow,
  type Changes,
  type Entry,
  type InboxPage,
  type Store,
} from '#store';
import type { EffectPort } from '../effects/effect.js';
import type { ActorAddress } from '../tree/contract.js';
import { agendaFor, type Agenda, type Situation } from './agenda.js';
import { Draft } from './draft.js';
import { addToInbox, type Unstored } from './entries.js';
import type { Failure } from './faults.js';
import { storedByNewerCode } from './newer-code.js';
import { inputsOf, propose, type Proposal } from './propose.js';
import { Refusals } from './refusals.js';
import { noRow, Resident } from './resident.js';
import { Retries } from './retries.js';
import { Stepper } from './stepper.js';
import { Supervision } from './supervision.js';
import type { Surroundings } from './surroundings.js';
import { Turn, workOf } from './turn.js';

/** An entry from this process that is not yet stored. */
export interface Submission {
  entry: Unstored;
  resolve(): void;
  reject(error: unknown): void;
}

/** What a turn has been given, and has read. */
type Findings = Pick<Situation, 'submitted' | 'page' | 'reports' | 'working'>;

const emptyPage: InboxPage = { entries: [], lastSeq: 0 };
const maxConflictsInARow = 20;

const isRefusal = (error: unknown) =>
  error instanceof ServerConnError && error.code === 'COMMIT_FAILED';

/**
 * Takes one actor's turns: read what waits, decide, commit, act. Where another process hosts the
 * actor, a turn only appends to its inbox.
 */
export class TurnTaker {
  resident: Resident;
  /** The latest word on which actions have run, until it is stored. It covers all before it. */
  acknowledgement: Entry | undefined;
  readonly supervision: Supervision;
  readonly #store: Store;
  readonly #retries: Retries;
  readonly #refusals = new Refusals();
  /** The row must be read again. */
  #stale = true;
  /** The inbox may hold something. */
  #dirty = false;
  /** It may hold an entry whose caller waits, and has not been told of a suspension. */
  #callersMayWait = false;
  /** After a conflict nothing skips the inbox for a turn, which is then sure to get somewhere. */
  #conflicts = 0;
  /** Its last turn was full before it had taken all that it had. */
  #lengthy = false;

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
    this.supervision = new Supervision(type, address);
  }

  /** It waits for something that only this process knows of, and so must stay in memory. */
  get waiting(): boolean {
    return this.#retries.waiting || this.supervision.waiting;
  }

  /** Why not even its failure can be stored. */
  get stuckOn(): string | undefined {
    return this.#retries.cause;
  }

  /** Undefined if it holds nothing worth keeping. */
  get sizeBytes(): number | undefined {
    return this.#stale ? undefined : (this.resident.row.snapshot?.length ?? 0);
  }

  /** Whether it knows of stored work that it can do now. */
  get hasWork(): boolean {
    if (this.#mustDismissCallers) return true;
    return (this.#dirty || this.resident.timersDue) && !this.#blocked && !this.resident.row.fault;
  }

  /** Something has happened in the database. */
  notice(change: 'inbox' | 'changed'): void {
    if (change === 'inbox') this.#dirty = this.#callersMayWait = true;
    else this.#stale = true;
  }

  /** Drops all that was read, and stops the effects. */
  unload(): void {
    this.#replaceResident();
    this.supervision.probation?.release();
    this.#stale = true;
  }

  /** Never rejects. Resolves with the submissions that it has left for the next turn. */
  async take(submissions: Submission[]): Promise<Submission[]> {
    const hosted = this.around.owns(this.address.key);
    const left: Submission[] = [];
    try {
      // Stopping its effects runs the user's code, and a handover does that for thousands of actors.
      if (!hosted && this.resident.runner) await this.#store.slices.run(() => this.unload());
      else if (!hosted) this.unload();
      await (hosted ? this.#host(submissions, left) : this.#append(submissions));
    } catch (error) {
      return this.#recoverFrom(error, submissions).concat(left);
    }
    this.#conflicts = 0;
    for (const submission of submissions) submission.resolve();
    return left;
  }

  get #halted(): boolean {
    return this.resident.halted || this.waiting;
  }

  /** It takes no events. Behind on its actions, it still takes their acknowledgement. */
  get #blocked(): boolean {
    return this.#halted || (this.resident.behindOnActions && !this.resident.row.fault);
  }

  get #mustDismissCallers(): boolean {
    return this.#callersMayWait && this.resident.row.hold === 'suspended';
  }

  /** An acknowledgement that cannot be applied here is stored too, so that no host runs its actions again. */
  async #append(submissions: Submission[]): Promise<void> {
    const { acknowledgement } = this;
    const changes: Changes = {};
    for (const { entry } of submissions) addToInbox(changes, entry);
    if (acknowledgement) addToInbox(changes, acknowledgement);
    if (acknowledgement || submissions.length > 0) await this.#store.writer.commit(changes);
    if (this.acknowledgement === acknowledgement) this.acknowledgement = undefined;
  }

  /** Moves to `left` the submissions for which the turn has no room. */
  async #host(submissions: Submission[], left: Submission[]): Promise<void> {
    const { supervision } = this;
    const { epoch } = this.#store.membership;
    if (this.#stale || this.resident.row.hold !== null) await this.#load();
    if (this.#mustDismissCallers) await this.#dismissCallers(epoch);
    if (!this.#halted && !this.resident.backingOff) supervision.begin(this.#wake);
    const { probation } = supervision;
    if (!probation?.admitted) return this.#turn(submissions, left, epoch);

    if (!this.resident.halted) this.resident.failure = supervision.verdict;
    await probation.during(probation.ready.then(() => this.#turn(submissions, left, epoch)));
    const { runner, row } = this.resident;
    if (runner || this.hasWork || left.length > 0) return;
    // An actor that is paused, or has found no room for its effects, has not run them and stays a suspect.
    if (row.hold === 'paused' || (row.busy && !row.fault)) probation.release();
    else probation.clear();
  }

  async #turn(submissions: Submission[], left: Submission[], epoch: number): Promise<void> {
    const { around, resident, supervision } = this;
    const { slices, writer } = this.#store;
    if (
      !resident.tree &&
      !this.#halted &&
      (!resident.backingOff || this.acknowledgement || resident.childFailure)
    ) {
      if (supervision.isSuspect) await supervision.probation!.begin({ kind: 'snapshot' });
      await slices.run(() => resident.restore());
    }
    const working = !this.#blocked && around.seeksWork(this.address.key);
    const findings: Findings = { submitted: submissions, page: emptyPage, reports: [], working };
    if (this.#dirty && !this.#halted) await this.#read(findings);
    if (supervision.isSuspect) await this.#recordNextStep(findings);

    const proposal = await slices.run(() => this.#propose(findings), this.#lengthy);
    if (!proposal) return this.#append(submissions);
    this.#lengthy = !proposal.drained || proposal.stored < submissions.length;
    if (proposal.stored < submissions.length) left.push(...submissions.splice(proposal.stored));
    const { acknowledgement } = this;
    if (acknowledgement && !proposal.choresDone.includes(acknowledgement))
      proposal.draft.add('appended', acknowledgement);
    const publish = around.feed.prepare(proposal.draft, proposal.row.version);
    try {
      await writer.commit(proposal.draft.changes, epoch);
    } catch (error) {
      if (proposal.draft.changes.deploymentsSeen) around.type.deployed.refresh.trigger();
      if (!isRefusal(error) || !this.#refusals.refused(proposal, error)) throw error;
      resident.tree = undefined;
      this.#dirty ||= findings.page.entries.length > 0 || submissions.length === 0;
      return void left.unshift(...submissions.splice(0));
    }
    if (this.acknowledgement === acknowledgement) this.acknowledgement = undefined;
    await slices.run(() => {
      this.#act(resident, proposal);
      publish();
    });
    // What they send at once must be here before the next turn takes anything else.
    const begun = resident.runner?.begun;
    if (begun) await begun;
  }

  async #read(findings: Findings): Promise<void> {
    const { row, tree, runner, recovered, backingOff, behindOnActions } = this.resident;
    const place = { queue: this.address.actor, key: this.address.key };
    if (backingOff) return;
    const missesEnds = behindOnActions ? !runner?.awaitsAction : tree?.busy && !recovered;
    if (row.fault?.n !== undefined || missesEnds)
      findings.reports = (await this.#store.readReports(place)).entries;
    if (!findings.working || (row.fault && row.fault.kind !== 'event')) return;
    this.#dirty = false;
    findings.page = await this.#store.readInbox(place);
    this.#dirty ||= hasMore(findings.page) || row.fault !== null;
  }

  #agenda({ submitted, page, reports, working }: Findings, runsEffects: boolean): Agenda {
    const { resident, acknowledgement, supervision } = this;
    const { isSuspect, probation } = supervision;
    // Mail is stored before its step, so that the record of a suspect has an entry to name.
    const mustBeStored =
      isSuspect || (probation && submitted.some(({ entry }) => entry.sender !== ''));
    return agendaFor({
      resident,
      acknowledgement,
      submitted,
      page,
      reports,
      working,
      runsEffects,
      halted: this.#halted,
      direct: !this.#blocked && !this.#dirty && this.#conflicts === 0 && !mustBeStored,
      single: isSuspect || this.#refusals.isolating,
    });
  }

  async #recordNextStep(findings: Findings): Promise<void> {
    const { row, tree } = this.resident;
    const input = inputsOf(this.#agenda(findings, true)).at(-1);
    if (input && input !== this.acknowledgement)
      await this.supervision.probation!.begin(workOf(input, row, tree));
  }

  #propose(findings: Findings): Proposal | undefined {
    const { around, resident } = this;
    const runsEffects = resident.runner !== undefined || around.admitsEffects(this.address.key);
    const agenda = this.#agenda(findings, runsEffects);
    const proposal = propose(resident, agenda, this.#refusals, () =>
      this.#begin(runsEffects, agenda.accountedFor),
    );
    // Whatever was read and not taken is still in the inbox.
    if (findings.page.entries.length > (proposal?.drained ? agenda.waiting.length : 0))
      this.#dirty = true;
    if (runsEffects && proposal?.effects.length) this.cell.willRunEffects();
    return proposal;
  }

  #act(resident: Resident, proposal: Proposal): void {
    const { draft, row, effects, choresDone, applied, failure } = proposal;
    const { hold, fault } = resident.row;
    draft.trace?.committed();
    resident.committed(row, choresDone, draft.runsEffects);
    resident.keepResults(effects);
    if (choresDone.includes('fail')) resident.childFailure = undefined;
    this.#refusals.committed();
    this.#retries.reset();
    this.#store.totals.events += applied;
    this.#setAlarm();
    // The next turn takes what has waited, and starts the effects that were stopped.
    if (fault && !row.fault) this.#dirty = true;
    if (failure) this.#failed(resident, failure, hold);

    const suspends = failure && (failure.suspends || row.hold === 'suspended');
    const rests = row.fault && !row.fault.trying && !resident.recovered;
    if (choresDone.includes('skip')) resident.stopEffects();
    else if (suspends || rests) resident.rest();
    else if (draft.runsEffects) resident.runEffects(effects, draft);
    this.supervision.afterTurn(proposal, resident);
  }

  #failed(resident: Resident, failure: Failure, holdBefore: ActorRow['hold']): void {
    const { error } = failure;
    const { hold, retryAt } = resident.row;
    if (resident.failure === failure) resident.failure = undefined;
    if (hold !== 'suspended' || (holdBefore === 'suspended' && retryAt !== null))
      return this.#announce(error);
    this.#callersMayWait = true;
    this.around.type.environment.notify({
      type: 'suspended',
      ...this.address,
      error,
      retryAt: retryAt === null ? undefined : new Date(retryAt),
    });
  }

  #setAlarm(): void {
    const { fault, retryAt, wakeAt } = this.resident.row;
    const time = fault ? retryAt : wakeAt;
    if (time !== null) this.around.wakeAt(fault ? 'retries' : 'timers', time);
  }

  #begin(runsEffects: boolean, accountedFor: Agenda['accountedFor'] = () => false): Turn {
    const { type, feed } = this.around;
    const { row, tree, port, runner, childFailure } = this.resident;
    const draft = new Draft(
      type,
      this.address,
      row,
      Math.floor(this.#store.clock.now()),
      runsEffects,
    );
    const stepper = new Stepper(draft, tree, port, feed.isWatched(this.address));
    return new Turn(draft, stepper, {
      accountedFor,
      childFailure,
      awaitsAction: runner?.awaitsAction ?? false,
    });
  }

  async #load(): Promise<void> {
    const { around, address } = this;
    await around.welcomed();
    this.#stale = false;
    const { row = { ...noRow }, hasInbox } = await this.#store.loadActor(address);
    if (row.snapshot !== this.resident.row.snapshot) this.#replaceResident();
    // An operator has skipped an entry, which may have been the result of an effect.
    if (this.resident.row.fault && !row.fault) this.resident.stopEffects();
    this.resident.row = row;
    this.#dirty ||= hasInbox;
    // Scans pass over a held actor, so one that has been resumed sets its own alarm.
    if (!this.resident.halted && !this.resident.retryDue) this.#setAlarm();
    if (this.resident.tooNew) this.resident.failure = storedByNewerCode(this.resident);
  }

  #replaceResident(): void {
    this.resident.stopEffects();
    this.resident.port.results = undefined;
    this.resident = new Resident(this.around.type, this.resident.port);
    this.#retries.reset();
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

  /** For a turn that could not be stored, and whose failure therefore waits in memory. */
  #fail(error: unknown): void {
    if (this.#store.jobs.signal.aborted) return;
    this.#announce(error);
    this.#retries.later(messageOf(error), this.#wake);
  }

  readonly #wake = () => void this.cell.wake('inbox');

  #announce(error: unknown): void {
    this.around.type.environment.notify({ type: 'error', source: 'step', ...this.address, error });
  }
}
