import type { Offer } from '#durable/storage';
import { sql } from 'kysely';
import type { Session } from '../database/database.js';
import { othersLocks } from '../database/server/session.js';
import type { HotQuery, Sql } from '../database/sql.js';
import { notify, topics } from '../hints.js';
import type { Member } from './assignment.js';
import type { MemberReport } from './report.js';
import { strike } from './suspect-rows.js';

/** A member that offers work and has not been heard from for this long is taken for frozen. */
const silenceMs = 10_000;
/** One that offers none reports seldom, and holds nothing that others wait for. */
const bystanderSilenceMs = 120_000;

interface Seen {
  id: string;
  lockKey: number;
  fence: number;
  revision: number;
  startedAt: number;
  silentMs: number;
}

/** A process that is alone reports seldom, so its silence counts only from when this process joined. */
const heartbeat: HotQuery<Seen> = (at) => sql`
  with me as (
    update ${at('members')} set seen_at = ${at('now_ms')}(), report = $3
    where id = $1 and fence = $2
    returning joined_at, seen_at
  )
  select m.id, m.lock_key as "lockKey", m.fence, m.revision, m.started_at as "startedAt",
    me.seen_at - greatest(m.seen_at, me.joined_at) as "silentMs"
  from me, ${at('members')} m where m.alive`;

/** Who is alive and what they offer. Reading it evicts the dead and the frozen. */
export class Roster {
  #members = new Map<string, Member & { revision: number }>();
  #readAt = 0;
  /** Rises whenever `members` changes. */
  generation = 0;
  /** What each heartbeat says of this process. */
  report: () => MemberReport | null = () => null;

  constructor(
    private readonly queries: Sql,
    private readonly id: string,
  ) {}

  get members(): Member[] {
    return [...this.#members.values()];
  }

  /** Whether this process and another both offer work, and so must watch each other closely. */
  get shared(): boolean {
    return (
      this.#offersWork(this.id) &&
      [...this.#members.keys()].some((id) => id !== this.id && this.#offersWork(id))
    );
  }

  /** Whether a process that was known to be alive at `since` has gone for good. */
  isGone(id: string, since: number): boolean {
    return this.#readAt > since + bystanderSilenceMs && !this.#members.has(id);
  }

  async publish(session: Session, offers: Record<string, Offer>): Promise<void> {
    const now = sql<number>`${this.queries.at('now_ms')}()`;
    const update = this.queries.db
      .updateTable('members')
      .set((eb) => ({
        offers: JSON.stringify(offers),
        revision: eb('revision', '+', 1),
        joined_at: now,
        seen_at: now,
      }))
      .where('id', '=', this.id)
      .returning(this.#announcement);
    await this.queries.runOn(session, update);
  }

  /** False if this process has itself been evicted. */
  async refresh(session: Session, fence: number, now: number): Promise<boolean> {
    const seen = await this.queries.run(
      heartbeat,
      [this.id, fence, JSON.stringify(this.report())],
      session,
    );
    if (seen.length === 0) return false;
    await this.#learn(session, seen);
    const others = seen.filter(({ id }) => id !== this.id);
    const free =
      others.length > 0 ? await session.freeLocks(others.map(({ lockKey }) => lockKey)) : [];
    for (const other of others) {
      const limit =
        this.#offersWork(this.id) && this.#offersWork(other.id) ? silenceMs : bystanderSilenceMs;
      const disconnected = free.includes(other.lockKey);
      if (disconnected || other.silentMs > limit) await this.#evict(session, other, disconnected);
    }
    this.#readAt = now;
    return true;
  }

  async leave(session: Session): Promise<void> {
    const leave = this.queries.db
      .deleteFrom('members')
      .where('id', '=', this.id)
      .returning(this.#announcement);
    await this.queries.runOn(session, leave);
  }

  get #announcement() {
    return notify(this.queries.schema, [topics.members]).as('announced');
  }

  #offersWork(id: string): boolean {
    return Object.keys(this.#members.get(id)?.offers ?? {}).length > 0;
  }

  async #learn(session: Session, seen: Seen[]): Promise<void> {
    const known = this.#members;
    if (
      seen.length === known.size &&
      seen.every(({ id, revision }) => known.get(id)?.revision === revision)
    )
      return;
    const read = this.queries.db
      .selectFrom('members')
      .select(['id', 'revision', 'started_at as startedAt', sql<string>`offers::text`.as('offers')])
      .where(
        'id',
        'in',
        seen.map(({ id }) => id),
      );
    const rows = await this.queries.runOn(session, read);
    this.#members = new Map(
      rows.map((row) => [row.id, { ...row, offers: JSON.parse(row.offers) as Member['offers'] }]),
    );
    this.generation++;
  }

  /** The row stays, so that the process can still learn whether its last commit landed. */
  async #evict(
    session: Session,
    { id, fence, lockKey }: Seen,
    disconnected: boolean,
  ): Promise<void> {
    if (!disconnected) {
      // A frozen process may be in the middle of a commit, holding its row.
      await session.query({
        text: `select pg_terminate_backend(pid) from (${othersLocks}) held join pg_stat_activity using (pid)
          where key = $1 and usename = current_user`,
        values: [lockKey],
      });
    }
    const { at } = this.queries;
    const evict = sql`
      with gone as (
        select id, seen_at, ending from ${at('members')} where id = ${id} and fence = ${fence} for update
      ), struck as (${strike(at, sql`gone`, !disconnected)})
      update ${at('members')} m set alive = false, fence = fence + 1, term = term + 1,
        seen_at = ${at('now_ms')}(), evicted_at = ${at('now_ms')}()
      from gone where m.id = gone.id returning ${this.#announcement}`;
    const evicted = await this.queries.runOn(session, {
      compile: () => evict.compile(this.queries.db),
    });
    if (evicted.length === 0) return;
    this.#members.delete(id);
    this.generation++;
  }
}
