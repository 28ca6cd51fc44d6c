import { sql } from 'kysely';
import { pgArray } from '../database/pg-array.js';
import type { HotQuery, Sql } from '../database/sql.js';
import { itemsOf, messagesInRow, type StoredItem, type TakenRow } from './bundles.js';

/** Hops from lane to lane, and stops as soon as it has enough. Only the hop walks over deleted rows. */
const laneHeads: HotQuery<TakenRow> = (at) => sql`
  with recursive lanes(recipient, shard, head) as (
    select $2::text collate "C", -1, 0::int8
    union all
    select next.* from lanes cross join lateral (
      select recipient, shard, seq from ${at('outbox')}
      where mailbox = $1 and recipient > lanes.recipient order by recipient, seq limit 1
    ) next
  )
  select recipient, seq, sizes::text, envelope from (
    select *, sum(size) over so_far - size as bytes_before, sum(count) over so_far - count as count_before
    from (
      select o.*, octet_length(envelope) as size, ${messagesInRow('outbox')} as count
      from lanes cross join lateral (
        select recipient, seq, sizes, envelope from ${at('outbox')}
        where mailbox = $1 and recipient = lanes.recipient and seq >= lanes.head order by seq limit $5
      ) o
      where lanes.shard = any($3::int4[]) and lanes.recipient not in (select unnest($4::text[]))
      limit $5
    ) found window so_far as (rows unbounded preceding)
  ) sized where count_before < $5 and bytes_before < $6::int8`;

/** The oldest items of the lanes that come after the recipient `after`, lane by lane. */
export async function takeOutbox(
  queries: Sql,
  lanes: { mailbox: string; shards: readonly number[]; after: string },
  limits: { skip: readonly string[]; maxEnvelopes: number; maxBytes: number },
): Promise<{ items: StoredItem[]; cutShort: boolean }> {
  const { mailbox, after, shards } = lanes;
  const { skip, maxEnvelopes, maxBytes } = limits;
  const values = [
    mailbox,
    after,
    pgArray('int4', shards),
    pgArray('text', skip),
    maxEnvelopes,
    maxBytes,
  ];
  const rows = await queries.run(laneHeads, values);
  const items = rows.flatMap(itemsOf);
  const bytes = rows.reduce((sum, { envelope }) => sum + envelope.length, 0);
  const cutShort = items.length >= maxEnvelopes || bytes >= maxBytes;
  // Rows go whole, and one that is over the limit would need a frame of its own.
  if (items.length > maxEnvelopes && rows.length > 1) items.length -= items.at(-1)!.row.length;
  return { items, cutShort };
}
