import type { ActorAddress, Hold } from '#durable/storage';
import { sql, type RawBuilder } from 'kysely';
import { shownRetryAt } from '../actors/list.js';
import { inOccupiedState, occupiedStates, shape } from '../actors/occupied-states.js';
import type { Sql } from '../database/sql.js';

export type ActorCounts = Record<'active' | 'done' | Hold, number>;

/** Each count stops at `most`. The `order by` keeps it on its index, wherever in the table its rows lie. */
export async function countActors({ at, db }: Sql, actor: string, most: number) {
  const some = (column: 'status' | 'hold', value: string, order: RawBuilder<unknown>) => sql`(
    select hold from ${at('actors')} where actor = ${actor} and ${sql.id(column)} = ${sql.lit(value)}
    order by ${order} limit ${most}
  ) some_rows`;
  const held = (hold: Hold) => sql`(select count(*) from ${some('hold', hold, sql`key`)})`;
  const free = (status: string) => sql`(
    select case when count(*) = ${most} then count(*) else count(*) - count(hold) end
    from ${some('status', status, shape)})`;
  const { rows } = await sql<ActorCounts>`
    select ${free('active')} as active, ${free('done')} as done,
      ${held('paused')} as paused, ${held('suspended')} as suspended`.execute(db);
  return rows[0]!;
}

/** Up to `states` of the states that actors are in, each counted up to `most`. */
export async function countByState(
  { at, db }: Sql,
  actor: string,
  { states, most }: { states: number; most: number },
) {
  const { rows } = await sql<{ paths: string[]; count: number }>`
    select paths, (
      select count(*) from (
        select from ${at('actors')} where actor = ${actor} and ${inOccupiedState}
        order by key limit ${most}
      ) some_rows
    ) as count
    from (${occupiedStates(at, actor)} limit ${states}) s`.execute(db);
  return rows;
}

export const inspectActor = ({ db }: Sql, address: ActorAddress) =>
  db
    .selectFrom('actors')
    .select(['status', 'hold', 'error', 'fault', 'failures', 'snapshot', 'ledger'])
    .select(shownRetryAt.as('retryAt'))
    .select(['machine_version as machineVersion', 'updated_at as updatedAt'])
    .where((eb) => eb.and({ actor: address.actor, key: address.key }))
    .executeTakeFirst();

const maxBodyBytes = 64 * 1024;

/** Null for one that is too large to show. */
const smallBody = sql<string | null>`case when octet_length(body) <= ${maxBodyBytes} then body end`;

/** The oldest entries of an actor's inbox, and how many there are, up to `most`. */
export async function readWaiting({ db }: Sql, { actor, key }: ActorAddress, most: number) {
  const waiting = db
    .selectFrom('inbox')
    .where((eb) => eb.and({ queue: actor, key }))
    .orderBy('seq');
  const [entries, { count }] = await Promise.all([
    waiting
      .select(['kind', 'sender', 'created_at as createdAt', smallBody.as('body')])
      .limit(20)
      .execute(),
    db
      .selectFrom(waiting.select('seq').limit(most).as('some_rows'))
      .select((eb) => eb.fn.countAll<number>().as('count'))
      .executeTakeFirstOrThrow(),
  ]);
  return { entries, count };
}

export const readDelayed = ({ db }: Sql, { actor, key }: ActorAddress) =>
  db
    .selectFrom('delayed')
    .select(['due_at as dueAt', smallBody.as('body')])
    .where((eb) => eb.and({ actor, key }))
    .orderBy('seq')
    .limit(20)
    .execute();

/** The newest few. */
export const readLettersFor = ({ db }: Sql, { actor, key }: ActorAddress) =>
  db
    .selectFrom('dead_letters')
    .select(['id', 'reason'])
    .where(sql<boolean>`origin = 'inbox' and place = ${actor} and key = ${key}`)
    .orderBy('seq', 'desc')
    .limit(3)
    .execute();
