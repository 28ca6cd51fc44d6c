import { randomInt, randomUUID } from 'node:crypto';
import { deferred, stoppedError } from '#base';
import { sql } from 'kysely';
import type { Session } from '../database/database.js';
import { isTransient } from '../database/errors.js';
import type { HotQuery, Sql } from '../database/sql.js';
import { channelOf, type Hints } from '../hints.js';
import { schemaVersion } from '../migrate.js';
import type { Jobs } from '../work/jobs.js';

/** Waits for any commit of the previous connection, and makes every later one fail. */
const enter: HotQuery<{ fence: number; term: number; commits: number }> = (at) => sql`
  insert into ${at('members')} as m (id, lock_key, fence, term, commits, alive, offers, revision, format)
  values ($1, $2, $3::integer + 1, $4::integer + 1, 0, true, '{}', 0, ${sql.lit(schemaVersion)})
  on conflict (id) do update set fence = greatest(m.fence, $3) + 1, alive = true,
    joined_at = excluded.joined_at, seen_at = excluded.seen_at
  returning fence, term, commits`;

const lastCommit: HotQuery<{ commits: number }> = (at) =>
  sql`select commits from ${at('members')} where id = $1 and fence = $2`;

/**
 * Every commit and heartbeat waits behind one that is blocked by a lock. Without a limit, one locked
 * row would have this process taken for frozen, and then each that took the actor over.
 */
const limitLockWaits = `select set_config('lock_timeout', '1s', false) where current_setting('lock_timeout') = '0'`;

/** It may be rejected while nobody waits for it. */
function awaitedSession() {
  const next = deferred<Session>();
  next.promise.catch(() => {});
  return next;
}

/** This process's row among the members, and the one connection on which it writes and listens. */
export class Membership {
  readonly id = randomUUID();
  /** Held by our connection, so that others see at once when this process has died. */
  readonly #lockKey = randomInt(2 ** 48 - 1);
  fence = 0;
  term = 0;
  commits = 0;
  /** Rises each time this process learns that it has lost its leases. */
  epoch = 0;
  /** What a statement that writes nothing took, when the connection was made. */
  roundTripMs = 0;
  #current: Session | undefined;
  #next = awaitedSession();

  constructor(
    private readonly queries: Sql,
    private readonly jobs: Jobs,
    private readonly hints: Hints,
    private readonly onConnected: (lostLeases: boolean) => void,
  ) {}

  get connected(): boolean {
    return this.#current !== undefined;
  }

  isCurrent(session: Session): boolean {
    return this.#current === session;
  }

  /** Waits out an outage. Rejects only once the process has left. */
  session(): Promise<Session> {
    return this.#next.promise;
  }

  async withSession<T>(task: (session: Session) => Promise<T>): Promise<T> {
    const session = await this.session();
    try {
      return await task(session);
    } catch (error) {
      if (isTransient(error)) this.abandon(session);
      throw error;
    }
  }

  async connect(): Promise<void> {
    const session = await this.queries.database.connect();
    let lostLeases: boolean;
    try {
      await session.seizeLock(this.#lockKey);
      const began = this.jobs.clock.now();
      await session.listen(channelOf(this.queries.schema), (payload) =>
        this.hints.receive(payload),
      );
      this.roundTripMs = this.jobs.clock.now() - began;
      const [row] = await this.queries.run(
        enter,
        [this.id, this.#lockKey, this.fence, this.term],
        session,
      );
      await session.query({ text: limitLockWaits });
      if (this.jobs.signal.aborted) throw stoppedError();
      lostLeases = this.fence > 0 && (row!.term !== this.term || row!.commits < this.commits);
      ({ fence: this.fence, term: this.term, commits: this.commits } = row!);
    } catch (error) {
      await session.close();
      throw error;
    }
    if (lostLeases) this.epoch++;
    this.#current = session;
    void session.ended.then(() => this.abandon(session));
    this.onConnected(lostLeases);
    this.#next.resolve(session);
  }

  /** The number of our last commit that landed. Undefined if this connection can no longer tell. */
  async readCommits(session: Session): Promise<number | undefined> {
    if (!this.isCurrent(session)) return undefined;
    const rows = await this.queries.run(lastCommit, [this.id, this.fence], session).catch(() => []);
    return rows[0]?.commits;
  }

  /** Replaces a connection that can no longer be trusted. */
  abandon(session: Session): void {
    if (!this.isCurrent(session)) return;
    this.#expectAnother();
    void session.close();
    const outage = { trouble: 'The database is unavailable', signal: this.jobs.signal };
    this.jobs.stalls.keepTrying(outage, () => this.connect()).catch(() => {});
  }

  /** Ends the connection for good. Whoever waits for one gets the error. */
  async close(error: unknown): Promise<void> {
    const session = this.#current;
    if (session) this.#expectAnother();
    this.#next.reject(error);
    await session?.close();
  }

  #expectAnother(): void {
    this.#current = undefined;
    this.#next = awaitedSession();
  }
}
