import { messageOf, ServerConnError, stoppedError, type Session } from '#protocol';
import { isTransient, sqlStateOf } from '../database/errors.js';
import type { Sql } from '../database/sql.js';
import { channelOf, encodeHints, type Hint } from '../hints.js';
import type { Membership } from '../members/membership.js';
import type { Jobs } from '../work/jobs.js';
import { Batch, fenced, overtaken } from './batch.js';
import type { Changes } from './changes.js';

const uniqueViolation = '23505';

/** What the changes assumed is no longer so. Nothing of them was written. */
export class Conflict extends Error {}

/** One caller's changes. */
export interface Unit {
  changes: Changes;
  /** Set for changes that rest on a lease, which an eviction voids. */
  epoch: number | undefined;
  resolve(): void;
  reject(error: unknown): void;
}

/** A statement that has been sent. It lands only after the one numbered before it. */
export interface Commit {
  session: Session;
  fence: number;
  number: number;
  units: Unit[];
  batch: Batch;
  hints: Hint[];
  /** Never rejects. */
  answer: Promise<{ error: unknown } | undefined>;
}

interface Owner {
  isLocal(hint: Hint): boolean;
  landed(commit: Commit): void;
  /** A commit has not landed and never will. Nothing more is sent until this resolves. */
  missed(): Promise<void>;
}

/** Sends commits, and settles what became of each: through doubt, conflicts and bad items. */
export class Committer {
  readonly #channel: string;

  constructor(
    private readonly sql: Sql,
    private readonly membership: Membership,
    private readonly jobs: Jobs,
    private readonly owner: Owner,
  ) {
    this.#channel = channelOf(sql.schema);
  }

  /** Waits out an outage. Undefined if all the units have been rejected instead. */
  async send(units: Unit[]): Promise<Commit | undefined> {
    const { membership } = this;
    try {
      const session = await membership.session();
      return this.#send(session, membership.fence, membership.commits + 1, units);
    } catch (error) {
      return rejectAll(units, error);
    }
  }

  follow({ session, fence, number }: Commit, units: Unit[]): Commit | undefined {
    return this.#send(session, fence, number + 1, units);
  }

  /** Resolves when each of its units has landed or been rejected. */
  async settle(first: Commit | undefined): Promise<void> {
    for (let commit = first, attempt = 1; commit; attempt++) {
      try {
        const again = await this.#unsettled(commit);
        if (again.length === 0) return;
        if (attempt > 2) await this.jobs.pause(attempt - 2);
        commit = await this.send(again);
      } catch (error) {
        return rejectAll(commit!.units, error);
      }
    }
  }

  #send(session: Session, fence: number, number: number, offered: Unit[]): Commit | undefined {
    const { id, epoch } = this.membership;
    const units = withoutConflicts(offered, (unit) => (unit.epoch ?? epoch) !== epoch);
    if (units.length === 0) return undefined;
    try {
      const batch = new Batch(units);
      const hints = batch.hints();
      const remote = hints.filter((hint) => !this.owner.isLocal(hint));
      const payload = remote.length > 0 ? encodeHints(remote) : null;
      const answer = session
        .query(batch.statement(this.sql, [id, fence, number], this.#channel, payload))
        .then(noFailure, failure);
      return { session, fence, number, units, batch, hints, answer };
    } catch (error) {
      return rejectAll(units, error);
    }
  }

  /** Returns the units to try again. */
  async #unsettled(commit: Commit): Promise<Unit[]> {
    const failed = await commit.answer;
    if (!failed) {
      this.membership.commits = commit.number;
    } else if (!leavesDoubt(failed.error)) {
      await this.owner.missed();
      return this.#isolate(commit, failed.error);
    } else if (!(await this.#hasLanded(commit))) {
      await this.owner.missed();
      return commit.units;
    }
    this.jobs.succeeded('writer');
    this.owner.landed(commit);
    return [];
  }

  /** A new connection moves the fence, after which the commit has either landed or never will. */
  async #hasLanded({ session, number }: Commit): Promise<boolean> {
    this.membership.abandon(session);
    await this.membership.session().catch(() => Promise.reject(stoppedError('unknown')));
    if (this.membership.commits >= number - 1) return this.membership.commits >= number;
    throw new ServerConnError(
      'DATABASE_REWOUND',
      'The database has lost earlier commits, as after a restore or a failover to a lagging standby.',
      { outcome: 'unknown' },
    );
  }

  /** Rejects the units that are at fault, so that they do not fail their neighbours. */
  async #isolate({ units, batch }: Commit, error: unknown): Promise<Unit[]> {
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
        .withSession((session) => batch.staleUnits(this.sql, session))
        .catch(() => new Set<number>());
      if (stale.size > 0) return withoutConflicts(units, (_, index) => stale.has(index));
    }
    const half = units.length >> 1;
    await this.settle(await this.send(units.slice(0, half)));
    await this.settle(await this.send(units.slice(half)));
    return [];
  }
}

const noFailure = () => undefined;
const failure = (error: unknown) => ({ error });

function leavesDoubt(error: unknown): boolean {
  const state = sqlStateOf(error);
  return state === undefined || state === fenced || isTransient(error);
}

function rejectAll(units: Unit[], error: unknown): undefined {
  for (const unit of units) unit.reject(error);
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
