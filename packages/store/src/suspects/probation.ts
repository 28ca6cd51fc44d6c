import { deferred, sleep, type Clock } from '#base';
import type { Probation, Work } from '#durable/storage';
import { strikesPerDeath, type Place, type Suspect } from '../members/suspect-rows.js';
import type { SuspectRecord } from './records.js';

/** Work is held after this many recorded deaths. Nothing is recorded until a process has died, so that is five in all. */
export const deathsToConvict = 4;

const shortestWatchMs = 250;
const longestWatchMs = 60_000;

export interface Supervisor {
  clock: Clock;
  /** What earlier deaths have left on record against it. */
  history(): Suspect | undefined;
  record(record: SuspectRecord): Promise<void>;
  ended(cleared: boolean): void;
}

/** A probation whose record is a row of `suspects`. */
export class StoredProbation implements Probation {
  admitted = false;
  over = false;
  readonly askedAt: number;
  readonly blamed: Work | undefined;
  /** When it last began something. */
  activeAt: number;
  #admittedAt = 0;
  #pending = 0;
  #recorded: Promise<void> = Promise.resolve();
  readonly #ready = deferred();

  constructor(
    private readonly place: Place,
    private readonly code: string,
    private readonly supervisor: Supervisor,
  ) {
    this.askedAt = this.activeAt = supervisor.clock.now();
    this.blamed = supervisor.history()?.work ?? undefined;
  }

  get ready(): Promise<void> {
    return this.#ready.promise;
  }

  get deaths(): number {
    return Math.floor((this.supervisor.history()?.strikes ?? 0) / strikesPerDeath);
  }

  /** How long it had been running at the last death. */
  get lastedMs(): number {
    return this.supervisor.history()?.lastedMs ?? 0;
  }

  get culprit(): Work | undefined {
    if (this.deaths < deathsToConvict) return undefined;
    return this.supervisor.history()!.work ?? { kind: 'snapshot' };
  }

  admit(): void {
    this.admitted = true;
    this.#admittedAt = this.supervisor.clock.now();
    void this.begin(this.supervisor.history()?.work ?? null).then(this.#ready.resolve);
  }

  begin(work: Work | null): Promise<void> {
    const { place, code, supervisor } = this;
    const strikes = supervisor.history()?.strikes ?? 0;
    const record = () =>
      this.over ? undefined : supervisor.record({ ...place, is: 'running', strikes, work, code });
    return (this.#recorded = this.during(this.#recorded.then(record)));
  }

  outlive(): Promise<void> {
    if (this.deaths !== deathsToConvict - 1) return Promise.resolve();
    return this.during(sleep(this.supervisor.clock, shortestWatchMs + 2 * this.lastedMs));
  }

  async during<T>(waiting: Promise<T>): Promise<T> {
    this.#pending++;
    try {
      return await waiting;
    } finally {
      this.#pending--;
      this.activeAt = this.supervisor.clock.now();
    }
  }

  /** Whether it has run for much longer than it did before the last death, or has had its `mostMs`. */
  hasSurvived(mostMs: number): boolean {
    const now = this.supervisor.clock.now();
    if (now - this.#admittedAt >= Math.min(mostMs, longestWatchMs)) return true;
    if (this.deaths === 0 || this.#pending > 0) return false;
    return now - this.activeAt >= shortestWatchMs + 3 * this.lastedMs;
  }

  clear(): void {
    this.#end('cleared');
  }

  release(): void {
    this.#end(this.supervisor.history() ? 'released' : 'cleared');
  }

  #end(is: 'cleared' | 'released'): void {
    if (this.over) return;
    this.over = true;
    if (this.admitted) void this.supervisor.record({ ...this.place, is });
    this.supervisor.ended(is === 'cleared');
    this.#ready.resolve();
  }
}
