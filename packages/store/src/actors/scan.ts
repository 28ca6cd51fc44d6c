import { sql } from 'kysely';
import { pgArray } from '../database/pg-array.js';
import type { HotQuery, Sql } from '../database/sql.js';

/** The actors of one type that one process hosts. */
export interface Share {
  actor: string;
  shards: readonly number[];
  machineVersion: number;
}

const pageSize = 1000;
const page = sql.lit(pageSize);
const inShare = sql`actor = $1 and shard = any($2::int4[]) and machine_version <= $3 and hold is null`;
const valuesOf = ({ actor, shards, machineVersion }: Share) => [
  actor,
  pgArray('int4', shards),
  machineVersion,
];

const due: HotQuery<{ key: string; wake_at: number }> = (at) => sql`
  select key, wake_at from ${at('actors')}
  where ${inShare} and wake_at <= $4 and (wake_at, key) > ($5, $6) order by wake_at, key limit ${page}`;

/** Pages of the keys whose timers are due. */
export async function* dueKeys(queries: Sql, share: Share, now: number): AsyncGenerator<string[]> {
  for (let last = { wake_at: -1, key: '' }; ;) {
    const rows = await queries.run(due, [...valuesOf(share), now, last.wake_at, last.key]);
    yield rows.map(({ key }) => key);
    if (rows.length < pageSize) return;
    last = rows.at(-1)!;
  }
}

const nextWake: HotQuery<{ at: number }> = (at) => sql`
  select wake_at as at from ${at('actors')} where ${inShare} and wake_at > $4 order by wake_at limit 1`;

export async function nextWakeAt(
  queries: Sql,
  share: Share,
  after: number,
): Promise<number | undefined> {
  return (await queries.run(nextWake, [...valuesOf(share), after]))[0]?.at;
}

const busy: HotQuery<{ key: string }> = (at) => sql`
  select key from ${at('actors')} where ${inShare} and busy and key > $4 order by key limit ${page}`;

/** Pages of the keys that have effects to run. */
export async function* busyKeys(queries: Sql, share: Share): AsyncGenerator<string[]> {
  for (let after = ''; ;) {
    const keys = (await queries.run(busy, [...valuesOf(share), after])).map(({ key }) => key);
    yield keys;
    if (keys.length < pageSize) return;
    after = keys.at(-1)!;
  }
}

/** Whoever takes a shard may run code that mends what suspended its actors. */
export async function resumeSuspended(
  { db }: Sql,
  { actor, shards, machineVersion }: Share,
): Promise<void> {
  await db
    .updateTable('actors')
    .set((eb) => ({ hold: null, error: null, version: eb('version', '+', 1) }))
    .where('actor', '=', actor)
    .where(sql<boolean>`hold = 'suspended'`)
    .where('shard', 'in', shards)
    .where('machine_version', '<=', machineVersion)
    .execute();
}

/** When the next timer or delayed send of any actor is due, for a clock that leaps. */
export async function earliestDueAt({ db, at }: Sql, after: number): Promise<number> {
  const { rows } = await sql<{ at: number | null }>`select least(
    (select min(wake_at) from ${at('actors')} where hold is null and wake_at > ${after}),
    (select min(due_at) from ${at('delayed')} where due_at > ${after})) as at`.execute(db);
  return rows[0]!.at ?? Infinity;
}
