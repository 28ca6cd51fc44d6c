import { randomInt } from 'node:crypto';
import { mailboxOf } from '#base';
import { Batcher, pgArray, type HotQuery, type Session, type Sql } from '#store';
import type { Presence } from '#wire';
import { sql } from 'kysely';
import type { EdgeHints } from './hints.js';

/** Undefined means every mailbox. */
type Names = readonly string[] | undefined;

/** An edge that dies is known by its free lock. This is for one that freezes. */
const silentForMs = 45_000;

/** Tells the edge that had an address before, since its stream may be half open. */
const saveLinks: HotQuery<unknown> = (at) => sql`
  with given as (
    select * from unnest($1::text[], $2::text[], $3::bool[]) g (mailbox, address, enabled)
  ), saved as (
    insert into ${at('links')} (mailbox, address, edge, enabled)
    select mailbox, address, $4::int8, enabled from given order by address collate "C"
    on conflict (mailbox, address) do update set edge = excluded.edge, enabled = excluded.enabled
  )
  select count(pg_notify($5, json_build_object('from', $6::text, 'moved', address)::text)) from given
  where (select edge from ${at('links')} where mailbox = given.mailbox and address = given.address) <> $4::int8`;

const dropLinks: HotQuery<unknown> = (at) => sql`
  delete from ${at('links')} where ctid = any(array(
    select found.ctid from unnest($1::text[], $2::text[]) g (mailbox, address), lateral (
      select ctid from ${at('links')}
      where mailbox = g.mailbox and address = g.address and edge = $3::int8 for update skip locked
    ) found
  ))`;

const linkedElsewhere: HotQuery<{ address: string }> = (at) => sql`
  select g.address from unnest($1::text[], $2::text[]) g (mailbox, address)
  where (select edge from ${at('links')} where mailbox = g.mailbox and address = g.address) <> $3::int8`;

const keysOf = (addresses: string[]) => [
  pgArray('text', addresses.map(mailboxOf)),
  pgArray('text', addresses),
];

type Beat = HotQuery<{ seenAt: number }>;

const enter: Beat = (at) =>
  sql`insert into ${at('edges')} values ($1, ${at('now_ms')}()) returning seen_at as "seenAt"`;

/** Finds no row if another edge has cleared it away, or a restore has put an older one in its place. */
const beat: Beat = (at) => sql`
  with gone as (
    delete from ${at('edges')} where id in (
      select id from ${at('edges')}
      where id <> $1 and seen_at < ${at('now_ms')}() - ${sql.lit(silentForMs)} for update skip locked
    ) returning id
  ), unlinked as (
    delete from ${at('links')} where ctid = any(array(
      select ctid from ${at('links')}
      where exists (select from gone) and edge = any(array(select id from gone)) for update skip locked
    ))
  )
  update ${at('edges')} set seen_at = ${at('now_ms')}() where id = $1 and seen_at = $2::int8
  returning seen_at as "seenAt"`;

const recentEdges: HotQuery<{ id: number }> = (at) =>
  sql`select id from ${at('edges')} where seen_at >= ${at('now_ms')}() - ${sql.lit(silentForMs)}`;

const counts =
  (filter: string): HotQuery<Presence> =>
  (at) => sql`
    select mailbox, count(*) as instances, count(*) filter (where enabled) as "enabledInstances"
    from ${at('links')} where edge = any($1::int8[]) ${sql.raw(filter)} group by mailbox order by mailbox`;
const countAll = counts('');
const countSome = counts('and mailbox = any($2::text[])');

/**
 * Which reply addresses are linked to which edge. Each connection writes all of them afresh under
 * a new id, so the cure for any failed write is to end the connection.
 */
export class PresenceTable {
  /** By reply address. */
  readonly #linked = new Map<string, { enabled: boolean; written: boolean }>();
  readonly #ids = new WeakMap<Session, number>();
  #seenAt = 0;
  readonly #writes = new Batcher<string, void>(5000, async (addresses) => {
    const session = await this.session();
    await this.#write(session, [...new Set(addresses)]).catch(() => session.close());
    return [];
  });
  /** Shared, so that many questions cannot hold up the mail on the same connection. */
  readonly #questions = new Batcher<Names, Presence[]>(5000, async (asked) => {
    const found = await this.#find(
      asked.every((names) => names !== undefined) ? asked.flat() : undefined,
    );
    const byName = new Map(found.map((presence) => [presence.mailbox, presence]));
    return asked.map((names) =>
      names ? [...new Set(names)].flatMap((name) => byName.get(name) ?? []) : found,
    );
  });

  constructor(
    private readonly queries: Sql,
    private readonly hints: EdgeHints,
    private readonly session: () => Promise<Session>,
  ) {}

  /** Undefined means unlinked. Resolves when written, or when that must wait for the database. */
  async set(address: string, enabled: boolean | undefined): Promise<void> {
    const link = { enabled: enabled ?? false, written: false };
    if (enabled === undefined) this.#linked.delete(address);
    else this.#linked.set(address, link);
    await this.#writes.add(address).catch(() => {});
    link.written = true;
  }

  /** Resolves when no change waits to be written. */
  settled(): Promise<void> {
    return this.#writes.settled();
  }

  /** The linked mailboxes, of those named or of all. */
  list(mailboxes?: readonly string[]): Promise<Presence[]> {
    return this.#questions.add(mailboxes, mailboxes?.length || 1);
  }

  async #find(mailboxes: Names): Promise<Presence[]> {
    const session = await this.session();
    const ids = (await this.queries.run(recentEdges, [], session)).map(({ id }) => id);
    const dead = new Set(await session.freeLocks(ids));
    dead.delete(this.#ids.get(session)!);
    const live = ids.filter((id) => !dead.has(id));
    return mailboxes
      ? this.queries.run(countSome, [pgArray('int8', live), pgArray('text', mailboxes)], session)
      : this.queries.run(countAll, [pgArray('int8', live)], session);
  }

  async enter(session: Session): Promise<void> {
    const id = randomInt(2 ** 48 - 1);
    this.#ids.set(session, id);
    await session.seizeLock(id);
    const [row] = await this.queries.run(enter, [id], session);
    this.#seenAt = row!.seenAt;
    await this.#write(session, [...this.#linked.keys()]);
  }

  /** Says that this edge lives, and clears away the ones that have long been silent. */
  async beat(session: Session): Promise<void> {
    const [row] = await this.queries.run(beat, [this.#ids.get(session), this.#seenAt], session);
    if (row) this.#seenAt = row.seenAt;
    else await session.close();
  }

  /** The addresses linked here that another edge has taken since. Its hint may have been lost. */
  async findMoved(session: Session): Promise<string[]> {
    const isWritten = (address: string) => this.#linked.get(address)?.written;
    const addresses = [...this.#linked.keys()].filter(isWritten);
    if (addresses.length === 0) return [];
    const values = [...keysOf(addresses), this.#ids.get(session)];
    const rows = await this.queries.run(linkedElsewhere, values, session);
    return rows.map(({ address }) => address).filter(isWritten);
  }

  async #write(session: Session, addresses: string[]) {
    const id = this.#ids.get(session);
    const linked = addresses.filter((address) => this.#linked.has(address));
    const unlinked = addresses.filter((address) => !this.#linked.has(address));
    if (linked.length > 0) {
      const { channel, from } = this.hints;
      const enabled = linked.map((address) => this.#linked.get(address)!.enabled);
      const values = [...keysOf(linked), pgArray('bool', enabled), id, channel, from];
      await this.queries.run(saveLinks, values, session);
    }
    if (unlinked.length > 0) await this.queries.run(dropLinks, [...keysOf(unlinked), id], session);
  }
}
