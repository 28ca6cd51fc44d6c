import { setImmediate as nextTurn } from 'node:timers/promises';
import { messageOf, ServerConnError, type Session } from '#protocol';
import { isTransient, sqlStateOf } from '../database/errors.js';
import type { Sql } from '../database/sql.js';
import { channelOf, encodeHints, type Hint, type Hints } from '../hints.js';
import type { Membership } from '../members/membership.js';
import { stoppedError, type Jobs } from '../work/jobs.js';
import { Batch, fenced, overtaken, sizeOf } from './batch.js';
import type { Changes } from './changes.js';
import { Overlap } from './overlap.js';

const maxBatchBytes = 8 * 1024 * 1024;
const uniqueViolation = '23505';

/** What the changes assumed is no longer so. Nothing of them was written. */
export class Conflict extends Error {}

interface Unit {
  changes: Changes;
  /** Set for changes that rest on a lease, which an eviction voids. */
  epoch: number | undefined;
  resolve(): void;
  reject(error: unknown): void;
}

/**
 * Group commit. Whatever became ready during one commit goes into the next, in order, in one round
 * trip. Each unit lands exactly once or is rejected, through any outage.
 */
export class Writer {
  /** Told how many entries each commit has added to the inbox. */
  onAppended = (_entries: number) => {};
  #queue: Unit[] = [];
  #tasks: (() => Promise<void>)[] = [];
  #draining: Promise<void> | undefined;
  readonly #overlap = new Overlap();
  readonly #channel: string;

  constructor(
    private readonly store: Sql,
    private readonly membership: Membership,
    private readonly jobs: Jobs,
    private readonly hints: Hints,
    /** Whether this process is the one that acts on a hint, so that no other needs to hear it. */
    private readonly isLocal: (hint: Hint) => boolean,
  ) {
    this.#channel = channelOf(store.schema);
  }

  /** Resolves when there is nothing left to commit. Undefined if that is so already. */
  get lull(): Promise<void> | undefined {
    return this.#draining;
  }

  commit(changes: Changes, epoch?: number): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#queue.push({ changes, epoch, resolve, reject });
      this.#wake();
    });
  }

  /** Lends the writer's connection between two commits. */
  borrow<T>(task: (session: Session) => Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      this.#tasks.push(() => this.membership.withSession(task).then(resolve, reject));
      this.#wake();
    });
  }

  #wake(): void {
    this.#draining ??= this.#drain();
  }

  async #drain(): Promise<void> {
    await Promise.resolve();
    for (let returning = 0; this.#queue.length > 0 || this.#tasks.length > 0;) {
      for (const task of this.#tasks.splice(0)) await task();
      const units = this.#take(returning);
      await this.#write(units);
      const overlaps =
        this.#queue.length > 0 && this.#overlap.pays(this.#queue.length + units.length);
      returning = overlaps ? units.length : 0;
      // Otherwise those who waited for this commit add their next changes first.
      if (!overlaps) await nextTurn();
    }
    this.#draining = undefined;
  }

  /** `returning` is how many units have just committed, whose callers have yet to hear of it. */
  #take(returning: number): Unit[] {
    const all = this.#queue.length + returning;
    const most = this.#overlap.pays(all) ? Math.ceil(all / 2) : all;
    let bytes = 0;
    const last = this.#queue.findIndex(
      ({ changes }, index) => index + 1 >= most || (bytes += sizeOf(changes)) > maxBatchBytes,
    );
    return this.#queue.splice(0, last < 0 ? this.#queue.length : last + 1);
  }

  async #write(units: Unit[]): Promise<void> {
    try {
      for (let attempt = 1; units.length > 0; attempt++) {
        if (attempt > 3) await this.jobs.pause(attempt - 3);
        units = await this.#attempt(units);
      }
    } catch (error) {
      for (const unit of units) unit.reject(error);
    }
  }

  /** Returns the units to try again. */
  async #attempt(offered: Unit[]): Promise<Unit[]> {
    const { membership } = this;
    const session = await membership.session();
    const units = withoutConflicts(
      offered,
      ({ epoch }) => epoch !== undefined && epoch !== membership.epoch,
    );
    if (units.length === 0) return [];

    const batch = new Batch(units);
    const hints = batch.hints();
    const remote = hints.filter((hint) => !this.isLocal(hint));
    const commit = membership.commits + 1;
    const statement = batch.statement(
      this.store,
      [membership.id, membership.fence, commit],
      this.#channel,
      remote.length > 0 ? encodeHints(remote) : null,
    );
    const { clock } = this.jobs;
    const began = clock.now();
    try {
      await session.query(statement);
      this.#overlap.committed(Math.min(clock.now() - began, 100));
      membership.commits = commit;
    } catch (error) {
      const state = sqlStateOf(error);
      if (state === undefined || state === fenced || isTransient(error)) {
        if (!(await this.#landed(session, commit))) return units;
      } else {
        return this.#isolate(units, batch, error);
      }
    }
    this.jobs.succeeded('writer');
    this.onAppended(batch.count('appended') + batch.count('delayed'));
    // A tick runs after the pending promise callbacks, by when the next commit may be on its way.
    process.nextTick(() => {
      const told = clock.now();
      for (const [topic, key] of hints) this.hints.announce(topic, key);
      for (const unit of units) unit.resolve();
      setImmediate(() => this.#overlap.worked(Math.min(clock.now() - told, 100)));
    });
    return [];
  }

  /** A new connection moves the fence, after which the commit has either landed or never will. */
  async #landed(session: Session, commit: number): Promise<boolean> {
    this.membership.abandon(session);
    await this.membership.session().catch(() => Promise.reject(stoppedError('unknown')));
    if (this.membership.commits >= commit - 1) return this.membership.commits === commit;
    throw new ServerConnError(
      'DATABASE_REWOUND',
      'The database has lost earlier commits, as after a restore or a failover to a lagging standby.',
      { outcome: 'unknown' },
    );
  }

  /** Rejects the units that are at fault, so that they do not fail their neighbours. */
  async #isolate(units: Unit[], batch: Batch, error: unknown): Promise<Unit[]> {
    const state = sqlStateOf(error);
    const conflict = state === overtaken || state === uniqueViolation;
    if (units.length === 1) {
      if (conflict) throw new Conflict();
      this.jobs.failed('writer', error);
      throw new ServerConnError(
        'COMMIT_FAILED',
        `Postgres refused the commit: ${messageOf(error)}.`,
        { cause: error },
      );
    }
    if (conflict) {
      const stale = await this.membership
        .withSession((session) => batch.staleUnits(this.store, session))
        .catch(() => new Set<number>());
      if (stale.size > 0) return withoutConflicts(units, (_, index) => stale.has(index));
    }
    const half = units.length >> 1;
    await this.#write(units.slice(0, half));
    await this.#write(units.slice(half));
    return [];
  }
}

function withoutConflicts(
  units: Unit[],
  conflicts: (unit: Unit, index: number) => boolean,
): Unit[] {
  return units.filter((unit, index) => {
    if (!conflicts(unit, index)) return true;
    unit.reject(new Conflict());
    return false;
  });
}
