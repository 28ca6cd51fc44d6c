import { messageOf, ServerConnError, stoppedError } from '#base';
import { Conflict } from '#durable/storage';
import type { Session } from '../database/database.js';
import { isOver, isTransient, sqlStateOf } from '../database/errors.js';
import type { Sql } from '../database/sql.js';
import { channelOf, encodeHints, type Hint } from '../hints.js';
import type { Membership } from '../members/membership.js';
import type { Jobs } from '../work/jobs.js';
import type { Stall } from '../work/stalls.js';
import { Batch, fenced, overtaken } from './batch.js';
import { isWorthIsolating, split, FailedTries } from './blame.js';
import type { Changes } from './changes.js';

const uniqueViolation = '23505';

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
  sentAt: number;
  /** Never rejects. */
  answer: Promise<Failure | undefined>;
}

interface Failure {
  error: unknown;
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
  readonly #stall: Stall;

  constructor(
    private readonly sql: Sql,
    private readonly membership: Membership,
    private readonly jobs: Jobs,
    private readonly owner: Owner,
  ) {
    this.#channel = channelOf(sql.schema);
    this.#stall = jobs.stalls.track('Nothing can be committed');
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
    let failedTries: FailedTries | undefined;
    let commit = first;
    try {
      for (let attempt = 1; commit; attempt++) {
        const failure = await this.#failureOf(commit);
        if (!failure) return this.owner.landed(commit);
        const { error } = failure;
        if (!isConflict(error) && !this.jobs.signal.aborted)
          this.#stall.failed(error, commit.sentAt);
        await this.owner.missed();
        const again = await this.#isolate(
          commit,
          error,
          (failedTries ??= new FailedTries(this.jobs.clock)),
        );
        if (again.length === 0) return;
        if (attempt > 2) await this.jobs.pause(attempt - 2);
        commit = await this.send(again);
      }
    } catch (error) {
      rejectAll(commit!.units, error);
    } finally {
      this.#stall.end();
    }
  }

  #send(session: Session, fence: number, number: number, offered: Unit[]): Commit | undefined {
    const { epoch } = this.membership;
    const units = withoutConflicts(offered, (unit) => (unit.epoch ?? epoch) !== epoch);
    if (units.length === 0) return undefined;
    try {
      return this.#sendBatch(session, fence, number, units, new Batch(units));
    } catch (error) {
      return rejectAll(units, error);
    }
  }

  #sendBatch(session: Session, fence: number, number: number, units: Unit[], batch: Batch): Commit {
    const hints = batch.hints();
    const remote = hints.filter((hint) => !this.owner.isLocal(hint));
    const payload = remote.length > 0 ? encodeHints(remote) : null;
    const answer = session
      .query(batch.statement(this.sql, [this.membership.id, fence, number], this.#channel, payload))
      .then(noFailure, failure);
    return { session, fence, number, units, batch, hints, sentAt: this.jobs.clock.now(), answer };
  }

  /** Undefined if the commit has landed. Otherwise it is certain that it never will. */
  async #failureOf(commit: Commit): Promise<Failure | undefined> {
    const failure = await commit.answer;
    if (failure && !(await this.#hasLanded(commit, failure.error))) return failure;
    // After a new connection, the count may already include the commit that followed this one.
    this.membership.commits = Math.max(this.membership.commits, commit.number);
    return undefined;
  }

  async #hasLanded({ session, number }: Commit, error: unknown): Promise<boolean> {
    const { membership } = this;
    if (isOver(error) && sqlStateOf(error) !== fenced) {
      if (!isTransient(error)) return false;
      // A cancel can arrive just after the commit, so the error alone is no proof.
      const commits = await membership.readCommits(session);
      if (commits !== undefined) return commits >= number;
    }
    // A new connection moves the fence, after which the commit has either landed or never will.
    membership.abandon(session);
    await membership.session().catch(() => Promise.reject(stoppedError('unknown')));
    if (membership.commits >= number - 1) return membership.commits >= number;
    throw new ServerConnError(
      'DATABASE_REWOUND',
      'The database has lost earlier commits, as after a restore or a failover to a lagging standby.',
      { outcome: 'unknown' },
    );
  }

  /** Rejects the units at fault, so that they do not fail their neighbours. Returns those to try again. */
  async #isolate(commit: Commit, error: unknown, failedTries: FailedTries): Promise<Unit[]> {
    const { units, batch } = commit;
    if (!isWorthIsolating(error)) {
      failedTries.clear();
      return units;
    }
    if (units.length === 1) {
      if (isConflict(error)) throw new Conflict();
      if (!(await this.#landsWithoutRows(batch))) failedTries.clear();
      else if (failedTries.add(error, commit.sentAt)) throw this.#refusal(error);
      return units;
    }
    if (isConflict(error)) {
      const stale = await this.membership
        .withSession((session) => batch.staleUnits(this.sql, session))
        .catch(() => new Set<number>());
      if (stale.size > 0) return withoutConflicts(units, (_, index) => stale.has(index));
    }
    for (const piece of split(units, error)) await this.settle(await this.send(piece));
    return [];
  }

  /** If this fails too, the rows are not at fault: a whole table is locked, say, or out of reach. */
  async #landsWithoutRows(batch: Batch): Promise<boolean> {
    const { membership } = this;
    const session = await membership.session();
    const { fence, commits } = membership;
    const trial = this.#sendBatch(session, fence, commits + 1, [], batch.withoutRows());
    return (await this.#failureOf(trial)) === undefined;
  }

  #refusal(cause: unknown): ServerConnError {
    this.jobs.stalls.warn(
      cause,
      'Postgres refused one change, which was not applied. Others go on.',
    );
    const reason = messageOf(cause instanceof ServerConnError ? cause.cause : cause);
    return new ServerConnError('COMMIT_FAILED', `Postgres refused the commit: ${reason}.`, {
      cause,
    });
  }
}

const noFailure = () => undefined;
const failure = (error: unknown) => ({ error });

const isConflict = (error: unknown) =>
  [overtaken, uniqueViolation].includes(sqlStateOf(error) ?? '');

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
