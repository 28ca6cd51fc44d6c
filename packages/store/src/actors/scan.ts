import type { Alarm, Due, Share } from '#durable/storage';
import { sql } from 'kysely';
import { pgArray } from '../database/pg-array.js';
import type { HotQuery, Sql } from '../database/sql.js';

const pageSize = 1000;
const page = sql.lit(pageSize);
const inShare = sql`actor = $1 and shard = any($2::int4[])`;
const valuesOf = ({ actor, shards }: Share) => [actor, pgArray('int4', shards)];

/** Each alarm's column, and the condition of its index. */
export const alarms = {
  timers: { time: sql`wake_at`, set: sql`wake_at is not null and hold is null` },
  retries: {
    time: sql`retry_at`,
    set: sql`retry_at is not null and hold is distinct from 'paused'`,
  },
};

const startsEffect = sql`fault ->> 'kind' in ('action', 'invoke') and not fault ?| '{trying,skip}'`;

function queriesFor({ time, set }: (typeof alarms)[Alarm]) {
  const due: HotQuery<Due & { at: number }> = (at) => sql`
    select key, ${time} as at, ${startsEffect} as "startsEffect" from ${at('actors')}
    where ${inShare} and ${set} and ${time} <= $3 and (${time}, key) > ($4, $5)
    order by ${time}, key limit ${page}`;
  const next: HotQuery<{ at: number }> = (at) => sql`
    select ${time} as at from ${at('actors')}
    where ${inShare} and ${set} and ${time} > $3 order by ${time} limit 1`;
  return { due, next };
}

const alarmQueries = { timers: queriesFor(alarms.timers), retries: queriesFor(alarms.retries) };

export async function* dueKeys(
  queries: Sql,
  alarm: Alarm,
  share: Share,
  now: number,
): AsyncGenerator<Due[]> {
  for (let last = { at: -1, key: '' }; ;) {
    const rows = await queries.run(alarmQueries[alarm].due, [
      ...valuesOf(share),
      now,
      last.at,
      last.key,
    ]);
    yield rows;
    if (rows.length < pageSize) return;
    last = rows.at(-1)!;
  }
}

export async function nextDueAt(
  queries: Sql,
  alarm: Alarm,
  share: Share,
  after: number,
): Promise<number | undefined> {
  return (await queries.run(alarmQueries[alarm].next, [...valuesOf(share), after]))[0]?.at;
}

const busy: HotQuery<{ key: string }> = (at) => sql`
  select key from ${at('actors')}
  where ${inShare} and busy and hold is null and key > $3 order by key limit ${page}`;

export async function* busyKeys(queries: Sql, share: Share): AsyncGenerator<string[]> {
  for (let after = ''; ;) {
    const keys = (await queries.run(busy, [...valuesOf(share), after])).map(({ key }) => key);
    yield keys;
    if (keys.length < pageSize) return;
    after = keys.at(-1)!;
  }
}

/** A try that is under way keeps its deadline, at which the actor would go on without its result. */
export const retryAtOnce = sql`case when fault ? 'trying' then retry_at when fault is not null then 0 end`;

const resume: HotQuery<{ last: string | null }> = (at) => sql`
  with page as (
    select key from ${at('actors')}
    where ${inShare} and hold = 'suspended' and key > $5 order by key limit ${page}
  ), resumed as (
    update ${at('actors')} set hold = null, version = version + 1,
      error = case when fault is not null then error end,
      retry_at = ${retryAtOnce}
    where actor = $1 and key = any(array(select key from page)) and hold = 'suspended'
      and machine_version <= $3 and fault ->> 'code' is distinct from $4
  )
  select case when count(*) = ${page} then max(key) end as last from page`;

/**
 * Whoever takes a shard may run code that mends what suspended its actors, so they are tried at
 * once. One that ended its process is left alone by the code in which it did. A roll-back may have
 * suspended every actor, so it goes page by page.
 */
export async function resumeSuspended(
  queries: Sql,
  share: Share,
  { version, code }: { version: number; code: string },
): Promise<void> {
  for (let after: string | null = ''; after !== null;) {
    const values: unknown[] = [...valuesOf(share), version, code, after];
    after = (await queries.run(resume, values))[0]!.last;
  }
}

/** When the next timer or delayed send of any actor is due, for a clock that leaps. */
export async function earliestDueAt({ db, at }: Sql, after: number): Promise<number> {
  const { rows } = await sql<{ at: number | null }>`select least(
    (select min(wake_at) from ${at('actors')} where hold is null and wake_at > ${after}),
    (select min(due_at) from ${at('delayed')} where due_at > ${after})) as at`.execute(db);
  return rows[0]!.at ?? Infinity;
}
