import { historyLimit, type HistoryRow } from '#durable/storage';
import { sql, type RawBuilder } from 'kysely';
import type { Sql } from '../database/sql.js';
import { inOccupiedState, occupiedStates } from './occupied-states.js';

export type ListedStatus = 'active' | 'done' | 'paused' | 'suspended';

export interface ActorFilter {
  actor: string;
  /** States that must all be active, each as its keys joined by dots. */
  paths?: readonly string[] | undefined;
  tag?: string | undefined;
  status?: ListedStatus | undefined;
  after?: string | undefined;
  limit: number;
}

export interface ListedActor {
  key: string;
  status: ListedStatus;
  /** The state value, as JSON. Null for an actor that is held before its first step. */
  state: string | null;
  error: string | null;
  retryAt: number | null;
  updatedAt: number;
}

const contains = (column: 'paths' | 'tags', names: readonly string[]) =>
  sql`${sql.ref(column)} @> ${JSON.stringify(names)}::text::jsonb`;

/** A try that was asked for at once is stored as due at zero, and a paused actor has none. */
export const shownRetryAt = sql<number | null>`
  case when retry_at is not null and hold is distinct from 'paused' then greatest(retry_at, updated_at) end`;

/** How many pages' worth of keys are tried before a filter counts as rare. */
const nearbyPages = 10;

/** In the order of their keys' bytes. However rare the filter, it reads few rows. */
export async function listActors(queries: Sql, filter: ActorFilter): Promise<ListedActor[]> {
  const { actor, paths, tag, status, after = '', limit } = filter;
  const actors = queries.at('actors');
  const ahead = sql`actor = ${actor} and key > ${after}`;
  const inState = sql`${paths ? contains('paths', paths) : sql`true`}
    and ${tag === undefined ? sql`true` : contains('tags', [tag])}`;
  const inStatus = status ? sql`coalesce(hold, status) = ${status}` : sql`true`;
  const pick = async (candidates: RawBuilder<unknown>) => {
    const page = sql<ListedActor>`
      select key, coalesce(hold, status) as status, state, error, updated_at as "updatedAt",
        ${shownRetryAt} as "retryAt"
      from (${candidates}) a
      where (status in ('active', 'done') or hold is not null) and ${inState} and ${inStatus}
      order by key limit ${limit}`;
    return (await page.execute(queries.db)).rows;
  };

  const held = sql`select * from ${actors} where ${ahead} and hold is not null`;
  if (status === 'paused' || status === 'suspended') return pick(held);

  const nearby = await pick(
    sql`select * from ${actors} where ${ahead} order by key limit ${limit * nearbyPages}`,
  );
  if (nearby.length === limit) return nearby;

  const byState = sql`
    select a.* from (
      select * from (${occupiedStates(queries.at, actor)}) samples
      where ${inState} and status = coalesce(${status ?? null}, status)
    ) s cross join lateral (
      select * from ${actors} where ${ahead} and ${inOccupiedState} ${status ? sql`and hold is null` : sql``}
      order by key limit ${limit}
    ) a`;
  if (status || paths || tag !== undefined) return pick(byState);
  return pick(sql`${byState} union all (${held} and status not in ('active', 'done'))`);
}

/** Oldest first. */
export async function readHistory({ db }: Sql, actor: string, key: string): Promise<HistoryRow[]> {
  const latest = await db
    .selectFrom('history')
    .select(['n', 'at', 'type', 'state', 'accepted', 'event'])
    .where((eb) => eb.and({ actor, key }))
    .orderBy('n', 'desc')
    .limit(historyLimit)
    .execute();
  return latest.reverse();
}
