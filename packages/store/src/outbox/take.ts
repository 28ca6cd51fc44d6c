import type { OutboxItem, TakeLimits } from '#protocol';
import { sql } from 'kysely';
import { pgArray } from '../database/pg-array.js';
import type { HotQuery, Sql } from '../database/sql.js';

/** Hops from lane to lane, and stops as soon as it has enough. Only the hop walks over deleted rows. */
const laneHeads: HotQuery<OutboxItem> = (at) => sql`
  with recursive lanes(recipient, shard, head) as (
    select $2::text collate "C", -1, 0::int8
    union all
    select next.* from lanes cross join lateral (
      select recipient, shard, seq from ${at('outbox')}
      where mailbox = $1 and recipient > lanes.recipient order by recipient, seq limit 1
    ) next
  )
  select recipient, seq, envelope as bytes from (
    select *, sum(octet_length(envelope)) over (rows unbounded preceding) - octet_length(envelope) as before
    from (
      select o.* from lanes cross join lateral (
        select recipient, seq, envelope from ${at('outbox')}
        where mailbox = $1 and recipient = lanes.recipient and seq >= lanes.head order by seq limit $5
      ) o
      where lanes.shard = any($3::int4[]) and lanes.recipient not in (select unnest($4::text[]))
      limit $5
    ) items
  ) sized where before < $6::int8`;

/** The oldest items of the lanes that come after the recipient `after`, lane by lane. */
export function takeOutbox(
  store: Sql,
  lanes: { mailbox: string; shards: readonly number[]; after: string },
  { skip, maxEnvelopes, maxBytes }: TakeLimits,
): Promise<OutboxItem[]> {
  const { mailbox, after, shards } = lanes;
  const values = [
    mailbox,
    after,
    pgArray('int4', shards),
    pgArray('text', skip),
    maxEnvelopes,
    maxBytes,
  ];
  return store.run(laneHeads, values);
}
