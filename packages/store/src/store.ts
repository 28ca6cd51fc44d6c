import { deferred, ServerConnError, stoppedError, TimeSlices } from '#base';
import type { Clock, Logger } from '#base';
import type { ActorAddress, Cluster, Job } from '#durable/storage';
import { loadActors } from './actors/load.js';
import { deleteExpired } from './cleanup.js';
import { Writer } from './commit/writer.js';
import type { Database } from './database/database.js';
import { Sql } from './database/sql.js';
import { Hints, topics, type Hint } from './hints.js';
import { readInboxes } from './inbox/read.js';
import { Leases } from './members/leases.js';
import { Membership } from './members/membership.js';
import { Roster } from './members/roster.js';
import { migrate } from './migrate.js';
import { Suspects } from './suspects/suspects.js';
import { topicsWithWork } from './sweep.js';
import { batched } from './work/batcher.js';
import { Jobs } from './work/jobs.js';

/** Beside other workers, often enough to replace a killed one within two seconds. */
const sharedTickMs = 700;
const loneTickMs = 30_000;
const sweepMs = 30_000;
const cleanupMs = 10 * 60_000;
/** Sooner than the period, or a process that is often restarted would never clean up. */
const firstRunMs = 30_000;
/** How long a caller's read waits for a database that is down. */
const readTimeoutMs = 10_000;

/** One process's share of the database: its writer, its leases, and what wakes it. */
export class Store implements Cluster {
  readonly sql: Sql;
  readonly jobs: Jobs;
  readonly hints = new Hints();
  /** What this process has committed: events that actors took, and envelopes that the edge took. */
  readonly totals = { events: 0, sent: 0 };
  /** The version of each machine of this process that has a `migrate`, by the actor's name. */
  readonly migratesTo = new Map<string, number>();
  readonly membership: Membership;
  readonly roster: Roster;
  readonly leases: Leases;
  readonly writer: Writer;
  readonly suspects: Suspects;
  readonly slices: TimeSlices;
  readonly #tick: Job;
  readonly #opened = deferred();
  #state: 'new' | 'opening' | 'open' | 'closed' = 'new';
  #closedBy: unknown;

  /** For a caller, who does not wait out a long outage. */
  readonly readActor = batched((addresses: ActorAddress[]) =>
    this.query((sql) => loadActors(sql, addresses, this.migratesTo)),
  );
  readonly readInbox = batched((places: { queue: string; key: string }[]) =>
    this.jobs.throughOutages(() => readInboxes(this.sql, places)),
  );

  constructor(
    database: Database,
    schema: string,
    readonly clock: Clock,
    readonly logger: Logger,
  ) {
    this.sql = new Sql(database, schema);
    this.jobs = new Jobs(clock, logger);
    this.membership = new Membership(this.sql, this.jobs, this.hints, (lostLeases) =>
      this.#connected(lostLeases),
    );
    this.roster = new Roster(this.sql, this.membership.id);
    this.leases = new Leases(this.sql, this.roster, this.jobs, () => this.#tickSoon());
    this.writer = new Writer(this.sql, this.membership, this.jobs, this.hints, (hint) =>
      this.#isLocal(hint),
    );
    this.suspects = new Suspects(this.sql, this.writer, this.jobs, this.membership.id);
    this.slices = new TimeSlices(clock);
    this.#tick = this.jobs.create('leases', () => this.#keepLeases());
    this.hints.on(topics.members, () => this.#tickSoon());
    this.#opened.promise.catch(() => {});
  }

  get isOpen(): boolean {
    return this.#state === 'open';
  }

  /** Resolves once the schema is there and the first leases are taken. */
  get opened(): Promise<void> {
    return this.#opened.promise;
  }

  /** Callers' work is taken from the moment that opening begins. */
  assertUsable(): void {
    if (this.#closedBy) throw this.#closedBy;
    if (this.#state === 'new')
      throw new ServerConnError(
        'NOT_STARTED',
        'The runtime has not been started. Call runtime.start() first.',
      );
  }

  /** Runs a caller's query, through a short outage. */
  async query<T>(work: (sql: Sql) => Promise<T>): Promise<T> {
    this.assertUsable();
    await this.opened;
    return this.jobs.throughOutages(() => work(this.sql), readTimeoutMs);
  }

  /** `prepare` runs between the migration and the first leases. No I/O precedes `precondition`. */
  async open(prepare: () => Promise<unknown>, precondition?: Promise<void>): Promise<void> {
    this.#state = 'opening';
    try {
      if (precondition) await precondition.then(() => this.assertUsable());
      // A database that was never reached is more likely misnamed than down, so that is not waited for.
      await this.sql.database.query({ text: 'select' });
      await this.jobs.throughOutages(async () => {
        await migrate(this.sql);
        await prepare();
        await this.membership.connect();
      }, readTimeoutMs);
      await this.jobs.throughOutages(() => this.#keepLeases(), readTimeoutMs);
      this.assertUsable();
    } catch (error) {
      await this.close(error);
      throw this.#closedBy;
    }
    this.#state = 'open';
    this.#opened.resolve();
    // The members may have changed while hints of that went unheeded.
    this.#tick.trigger();
    this.#repeat('sweep', sweepMs, async () => {
      for (const topic of await topicsWithWork(this.sql, this.clock.now()))
        this.hints.announce(topic);
    });
    this.#repeat('cleanup', cleanupMs, async () => {
      while (!this.jobs.signal.aborted && (await deleteExpired(this.sql, this.clock.now())));
    });
  }

  refuseCallers(): void {
    this.#closedBy ??= stoppedError();
  }

  /** Gives up the leases, after the commits that are already waiting. */
  async leave(): Promise<void> {
    if (!this.isOpen) return;
    await this.writer.commit({});
    this.jobs.stop();
    await this.writer.borrow((session) => this.roster.leave(session));
  }

  /** Fails whatever still waits. Closing the connection frees the leases too. */
  async close(reason: unknown = stoppedError()): Promise<void> {
    if (this.#state === 'closed') return;
    this.#state = 'closed';
    this.#closedBy = reason;
    this.#opened.reject(reason);
    this.jobs.stop();
    await this.membership.close(reason);
  }

  #repeat(name: string, everyMs: number, work: () => Promise<void>): void {
    const job = this.jobs.create(name, async () => {
      await work();
      job.triggerAt(this.clock.now() + everyMs);
    });
    job.triggerAt(this.clock.now() + Math.min(everyMs, firstRunMs));
  }

  #tickSoon(): void {
    if (this.isOpen) this.#tick.trigger();
  }

  async #keepLeases(): Promise<void> {
    const { membership, leases, roster, suspects } = this;
    await this.writer.borrow(async (session) => {
      await suspects.withdrawStrikes(session);
      await leases.publishOffers(session);
      if (await roster.refresh(session, membership.fence, this.clock.now())) {
        await leases.rebalance(session, membership, (inherits) =>
          suspects.review(session, inherits),
        );
      } else {
        membership.abandon(session);
      }
    });
    this.#tick.triggerAt(
      this.clock.now() + (roster.shared || !leases.balanced ? sharedTickMs : loneTickMs),
    );
  }

  /** Hints may have been missed while there was no connection. */
  #connected(lostLeases: boolean): void {
    if (lostLeases) {
      this.logger.warn(
        {},
        'This process was taken for dead and lost its leases. It is joining again.',
      );
      this.suspects.rejoined();
      this.leases.loseAll();
    }
    if (!this.isOpen) return;
    this.leases.offersChanged();
    this.hints.announceEverything();
  }

  #isLocal([topic, key]: Hint): boolean {
    return key !== undefined && this.leases.holds(topic, key);
  }
}
