import { sql } from 'kysely';
import type { Session } from '../database/database.js';
import { pgArray } from '../database/pg-array.js';
import type { HotQuery, Sql } from '../database/sql.js';
import { channelOf, encodeHints, topics } from '../hints.js';

export interface Lease {
  resource: string;
  shard: number;
}

const listed = sql`unnest($2::text[], $3::int4[]) as u(resource, shard)`;

const release: HotQuery<unknown> = (at) => sql`
  with released as (
    delete from ${at('leases')} where holder = $1 and (resource, shard) not in (select * from ${listed})
    returning 1
  )
  select pg_notify($4, $5) from released limit 1`;

/** A process that stops in good order releases its leases, so one that is `inherited` was a dead one's. */
const acquire: HotQuery<Lease & { inherited: boolean }> = (at) => sql`
  insert into ${at('leases')} as l
  select u.resource, u.shard, $1, $4 from ${listed} order by 1, 2
  on conflict (resource, shard) do update set holder = excluded.holder, term = excluded.term
  where l.holder = $1 or not exists (
    select from ${at('members')} m where m.id = l.holder and m.term = l.term and m.alive
  )
  returning resource, shard, exists (
    select from ${at('leases')} was join ${at('members')} m on m.id = was.holder
    where was.resource = l.resource and was.shard = l.shard and was.holder <> $1
  ) as inherited`;

const arrays = (leases: readonly Lease[]) => [
  pgArray(
    'text',
    leases.map(({ resource }) => resource),
  ),
  pgArray(
    'int4',
    leases.map(({ shard }) => shard),
  ),
];

/** Says what to keep rather than what to drop, so that a lease whose grant we never heard of goes too. */
export async function releaseAllBut(
  queries: Sql,
  session: Session,
  holder: string,
  kept: readonly Lease[],
) {
  const announcement = [channelOf(queries.schema), encodeHints([[topics.members]])];
  await queries.run(release, [holder, ...arrays(kept), ...announcement], session);
}

/** Returns those that were free. */
export function acquireLeases(
  queries: Sql,
  session: Session,
  holder: { id: string; term: number },
  wanted: readonly Lease[],
) {
  return queries.run(acquire, [holder.id, ...arrays(wanted), holder.term], session);
}
