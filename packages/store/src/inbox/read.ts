import type { InboxPage, WaitingEntry } from '#durable/storage';
import { sql, type RawBuilder } from 'kysely';
import { pgArray } from '../database/pg-array.js';
import type { HotQuery, Sql } from '../database/sql.js';
import { faultOfRow, hasFault, type HandlerFault } from './faults.js';
import { receiptOfEntry } from './writes.js';

/** An entry of any queue. One whose handler has failed stops those behind it, so it is alone on its page. */
export type QueuedEntry = WaitingEntry & { fault?: HandlerFault | null };

const maxPageEntries = 500;
const maxQueryEntries = 4000;
const maxPageBytes = 256 * 1024;
const unlimited = 2 ** 31 - 1;

type PageQuery = HotQuery<QueuedEntry & { n: number; last: number }>;

const oldest =
  (wanted: RawBuilder<unknown>, maxBytes: number): PageQuery =>
  (at) => sql`
  select u.n, newest.seq as last, i.seq, i.kind, i.sender, i.id, i.ticket, i.body, i.meta,
    r.found is not null as duplicate, r.answer, ${faultOfRow} as fault
  from unnest($1::text[], $2::text[]) with ordinality as u(queue, key, n)
  cross join lateral (
    select seq from ${at('inbox')} where queue = u.queue and key = u.key order by seq desc limit 1
  ) newest
  cross join lateral (
    select *, sum(octet_length(body)) over (order by seq rows unbounded preceding) - octet_length(body) as before
    from (
      select * from ${at('inbox')} where queue = u.queue and key = u.key and ${wanted} order by seq
      limit case when ${hasFault(at, sql`u.queue`, sql`u.key`)} then 1 else $3::int4 end
    ) page
  ) i
  left join ${receiptOfEntry(at)} r on true
  where i.before < ${sql.lit(maxBytes)}`;

const pageQueries = {
  entries: oldest(sql`true`, maxPageBytes),
  /** The ends of an actor's effects and calls, however many events wait before them. They are few, and none may be missed. */
  reports: oldest(sql`kind in ('input', 'response')`, unlimited),
};

/** The oldest entries for each key. They are read again and again until a commit consumes them. */
export async function readInboxes(
  queries: Sql,
  places: readonly { queue: string; key: string }[],
  which: keyof typeof pageQueries = 'entries',
): Promise<InboxPage<QueuedEntry>[]> {
  const rows = await queries.run(pageQueries[which], [
    pgArray(
      'text',
      places.map(({ queue }) => queue),
    ),
    pgArray(
      'text',
      places.map(({ key }) => key),
    ),
    which === 'reports'
      ? unlimited
      : Math.min(maxPageEntries, Math.ceil(maxQueryEntries / places.length)),
  ]);
  const pages = places.map((): InboxPage<QueuedEntry> => ({ entries: [], lastSeq: 0 }));
  for (const row of rows) {
    const page = pages[row.n - 1]!;
    ({ queue: row.queue, key: row.key } = places[row.n - 1]!);
    page.entries.push(row);
    page.lastSeq = row.last;
  }
  for (const { entries } of pages) entries.sort((a, b) => a.seq - b.seq);
  return pages;
}

export async function waitingCallers(
  { at, db }: Sql,
  { actor, key }: { actor: string; key: string },
): Promise<WaitingEntry[]> {
  const { rows } = await sql<WaitingEntry>`
    select queue, key, seq, kind, sender, id, ticket, '' as body, meta, r.found is not null as duplicate, r.answer
    from ${at('inbox')} i left join ${receiptOfEntry(at)} r on true
    where queue = ${actor} and key = ${key} and ticket is not null
    order by seq limit ${maxPageEntries}`.execute(db);
  return rows;
}
