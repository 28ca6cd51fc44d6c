import type { Share } from '#durable/storage';
import { sql } from 'kysely';
import { pgArray } from '../database/pg-array.js';
import type { HotQuery, Sql } from '../database/sql.js';

const inShare = sql`actor = $1 and shard = any($2::int4[])`;

const moveDue: HotQuery<{ key: string }> = (at) => sql`
  with due as (
    delete from ${at('delayed')} where ctid = any(array(
      select ctid from ${at('delayed')} where ${inShare} and due_at <= $3 order by due_at, seq limit 2000
    )) returning *
  )
  insert into ${at('inbox')} (queue, key, kind, sender, id, body)
  select actor, key, 'event', '', id, body from due order by due_at, seq returning key`;

export async function releaseDelayed(
  queries: Sql,
  { actor, shards }: Share,
  now: number,
): Promise<string[]> {
  return (await queries.run(moveDue, [actor, pgArray('int4', shards), now])).map(({ key }) => key);
}

const earliest: HotQuery<{ due_at: number }> = (at) => sql`
  select due_at from ${at('delayed')} where ${inShare} order by due_at limit 1`;

export async function nextDelayedAt(
  queries: Sql,
  { actor, shards }: Share,
): Promise<number | undefined> {
  return (await queries.run(earliest, [actor, pgArray('int4', shards)]))[0]?.due_at;
}

export async function cancelDelayed(
  { db }: Sql,
  actor: string,
  key: string,
  id: string,
): Promise<boolean> {
  const cancel = db.deleteFrom('delayed').where((eb) => eb.and({ actor, key, id }));
  return (await cancel.returning('seq').execute()).length > 0;
}
