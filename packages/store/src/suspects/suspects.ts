import type { Job } from '#durable/storage';
import type { Writer } from '../commit/writer.js';
import type { Session } from '../database/database.js';
import type { Sql } from '../database/sql.js';
import {
  nameOf,
  readSuspects,
  reportEnding,
  strikesPerDeath,
  withdrawStrikes,
  type Place,
  type Suspect,
} from '../members/suspect-rows.js';
import type { Jobs } from '../work/jobs.js';
import { watchForCrashes } from './crashes.js';
import { deathsToConvict, StoredProbation } from './probation.js';
import { recorder } from './records.js';

/** What killed a process is met again as soon as its work is taken over. */
const alertMs = 20_000;
/** How long the suspects of one death wait for each other, in all. */
const roundMs = 20_000;
const shortestTurnMs = 250;
/** Time for a process that was wrongly taken for dead to come back and say so. */
const graceMs = 3000;
const shortestBeatMs = 100;
const longestBeatMs = 5000;

/**
 * Finds the work that kills its process. For a while after any death, work is put on record before
 * it runs, so that the next death counts against it. Those with a death against them run in groups
 * that shrink with each one, down to running alone, so that bystanders finish and are cleared.
 */
export class Suspects {
  #known = new Map<string, Suspect>();
  /** For each number of deaths, how many suspects have that many against them. */
  #counts: number[] = [];
  #alertUntil = 0;
  #evicted = false;
  #isStopping = false;
  #session: Session | undefined;
  #waiting: StoredProbation[] = [];
  /** The suspects that are running, each with its weight. The weights add up to 1 at most. */
  readonly #running = new Map<StoredProbation, number>();
  #taken = 0;
  readonly #record: ReturnType<typeof recorder>;
  readonly #beat: Job;

  constructor(
    private readonly queries: Sql,
    private readonly writer: Writer,
    private readonly jobs: Jobs,
    private readonly holder: string,
  ) {
    this.#record = recorder(writer, holder);
    this.#beat = jobs.create('suspects', () => this.#supervise());
    jobs.signal.addEventListener('abort', () => this.beginStop());
  }

  /** How many wait for their turn to run. */
  get waiting(): number {
    return this.#waiting.length;
  }

  /** False in the usual case, when no work needs a probation. */
  get watching(): boolean {
    return this.#known.size > 0 || this.#alert;
  }

  get #alert(): boolean {
    return !this.#isStopping && this.jobs.clock.now() < this.#alertUntil;
  }

  /** Undefined for work that may simply run, as all may while no process has died. */
  probation(place: Place, code: string): StoredProbation | undefined {
    const { clock } = this.jobs;
    if (!this.watching) return undefined;
    const name = nameOf(place);
    const history = () =>
      this.#known.get(name)?.code === code ? this.#known.get(name) : undefined;
    if (!this.#alert && !history()) return undefined;

    const probation: StoredProbation = new StoredProbation(place, code, {
      clock,
      history,
      record: this.#record,
      ended: (cleared) => {
        if (cleared) this.#known.delete(name);
        this.#taken -= this.#running.get(probation) ?? 0;
        this.#running.delete(probation);
      },
    });
    const isNext = probation.deaths === 0 || this.#waiting.length === 0;
    if (!isNext || !this.#admit(probation)) this.#waiting.push(probation);
    this.#beat.triggerAt(clock.now() + shortestBeatMs);
    return probation;
  }

  /** This process has been taken for dead, and has not died. */
  rejoined(): void {
    this.#evicted = true;
  }

  /** This must commit before the process announces its return, since the others then review the suspects. */
  async withdrawStrikes(session: Session): Promise<void> {
    if (this.#evicted) await withdrawStrikes(this.queries, session, this.holder);
    this.#evicted = false;
  }

  /** Whenever the members have changed, and before any work is taken over. It `inherits` work from a dead process, however long ago that died. */
  async review(session: Session, inherits: boolean): Promise<void> {
    const { sinceDeathMs, suspects } = await readSuspects(this.queries, session);
    this.#session = session;
    const until = this.jobs.clock.now() + alertMs - (inherits ? 0 : sinceDeathMs);
    this.#alertUntil = Math.max(this.#alertUntil, until);
    this.#known = new Map(suspects.map((suspect) => [nameOf(suspect), suspect]));
    this.#counts = [];
    for (const { strikes } of suspects) {
      const deaths = Math.floor(strikes / strikesPerDeath);
      this.#counts[deaths] = (this.#counts[deaths] ?? 0) + 1;
    }
  }

  /** A process that was asked to stop was killed by none of its work, however it ends. */
  beginStop(): void {
    this.#isStopping = true;
    if (this.#running.size > 0) this.#report('stopped');
    for (const probation of this.#running.keys()) probation.release();
    watchForCrashes(this, undefined);
  }

  /** How many run together. Each death leaves one group under suspicion, and the last group is of one. */
  #groupSize(deaths: number): number {
    const suspects = this.#counts[deaths] ?? 1;
    if (deaths === 1) return Math.max(64, Math.ceil(suspects ** (2 / 3)));
    return deaths === 2 ? Math.ceil(Math.sqrt(suspects)) : 1;
  }

  /**
   * Before the run that could convict it, a suspect waits twice as long as the process lived last time.
   * If something else keeps killing the process, that strikes during the wait, and the suspect is spared.
   */
  #admit(probation: StoredProbation): boolean {
    const { deaths, askedAt, lastedMs } = probation;
    const convicted = deaths >= deathsToConvict;
    const pauseMs = deaths < deathsToConvict - 1 ? 0 : graceMs + (convicted ? 0 : 2 * lastedMs);
    const share = deaths === 0 || convicted ? 0 : 1 / this.#groupSize(deaths);
    if (this.#isStopping || this.jobs.clock.now() < askedAt + pauseMs) return false;
    if (share > 0 && this.#taken + share > 1 + 1e-6) return false;
    this.#running.set(probation, share);
    this.#taken += share;
    watchForCrashes(this, () => this.#report('crashed'));
    probation.admit();
    return true;
  }

  /** Clears those who have survived and admits the next. Its commit records how long this process has lived. */
  async #supervise(): Promise<void> {
    const { clock } = this.jobs;
    const crowded = this.#waiting.length > 0;
    let quietMs = Infinity;
    for (const [probation, share] of this.#running) {
      const groups = Math.ceil((this.#counts[probation.deaths] ?? 1) * share);
      const mostMs = crowded && share > 0 ? Math.max(shortestTurnMs, roundMs / groups) : Infinity;
      if (probation.hasSurvived(mostMs)) probation.clear();
      else quietMs = Math.min(quietMs, clock.now() - probation.activeAt);
    }
    // What died soonest after it began is the likeliest culprit, and spares the rest if it goes first.
    this.#waiting = this.#waiting
      .sort((a, b) => a.deaths - b.deaths || a.lastedMs - b.lastedMs)
      .filter((probation) => !probation.over && !this.#admit(probation));
    if (this.#running.size === 0) watchForCrashes(this, undefined);
    if (this.#isStopping || this.#running.size + this.#waiting.length === 0) return;
    const pauseMs = crowded ? 0 : Math.min(quietMs / 4, longestBeatMs);
    this.#beat.triggerAt(clock.now() + Math.max(shortestBeatMs, pauseMs));
    if (this.#running.size > 0) await this.writer.commit({});
  }

  /** The query reaches its socket at once, and Postgres runs it though nobody is left to hear the answer. */
  #report(ending: 'crashed' | 'stopped'): void {
    this.queries.run(reportEnding, [this.holder, ending], this.#session).catch(() => {});
  }
}
