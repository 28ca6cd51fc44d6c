import type { HostedShare, Visit } from '#durable/storage';
import { sql } from 'kysely';
import type { Sql } from '../database/sql.js';
import { deploymentColumns } from './deployments.js';
import { inOccupiedState, occupiedStates } from './occupied-states.js';

// Each shard has a row that says which code hosts it, which code did since its actors were last
// visited, and how far the visit has come. So whoever takes the shard over carries on from there.

export async function takeOverShards({ at, db }: Sql, { actor, shards, n }: HostedShare) {
  const { rows } = await sql`
    with unfinished as (
      select from ${at('visits')} where actor = ${actor} and shard = any(${shards}::int4[]) and earlier <> '{}'
    ), begun as (
      insert into ${at('visits')} as v (actor, shard, deployment)
      select ${actor}, unnest(${shards}::int4[]), ${n} order by 2
      on conflict (actor, shard) do update set deployment = ${n}, after_key = '',
        earlier = array_remove(v.earlier, ${n}::int4) || v.deployment
      where v.deployment <> ${n} returning earlier
    )
    select from unfinished union all select from begun where earlier <> '{}' limit 1`.execute(db);
  return rows.length > 0;
}

export async function nextVisit(
  { at, db }: Sql,
  { actor, shards, n }: HostedShare,
): Promise<Visit | undefined> {
  const { rows } = await sql<Visit>`
    select json_agg(shard) as shards, after_key as after, (
      select json_agg(d) from (
        select ${deploymentColumns} from ${at('deployments')} d where d.actor = ${actor} and d.n = any(v.earlier)
      ) d
    ) as earlier
    from ${at('visits')} v
    where actor = ${actor} and shard = any(${shards}::int4[]) and deployment = ${n} and earlier <> '{}'
    group by v.earlier, after_key limit 1`.execute(db);
  return rows[0];
}

export async function advanceVisit(
  { at, db }: Sql,
  { actor, shards, n }: HostedShare,
  after: string | undefined,
): Promise<void> {
  await sql`
    update ${at('visits')} set ${after === undefined ? sql`earlier = '{}'` : sql`after_key = ${after}`}
    where actor = ${actor} and shard = any(${shards}::int4[]) and deployment = ${n}`.execute(db);
}

export async function actorsToVisit(
  { at, db }: Sql,
  actor: string,
  { paths, after, limit }: { paths: readonly string[] | undefined; after: string; limit: number },
) {
  const ahead = sql`
    select key, machine_version as "machineVersion" from ${at('actors')} where actor = ${actor} and key > ${after}`;
  const page = sql`order by key limit ${limit}`;
  const found = paths
    ? sql`select a.* from (
        select * from (${occupiedStates(at, actor)}) samples where status = 'active' and paths ?| ${paths}::text[]
      ) s cross join lateral (${ahead} and ${inOccupiedState} ${page}) a`
    : ahead;
  return (await sql<{ key: string; machineVersion: number }>`${found} ${page}`.execute(db)).rows;
}
