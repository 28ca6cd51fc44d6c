import { randomUUID } from 'node:crypto';
import { ServerConnError } from '#base';
import { firstVersion, shardOf, type ActorAddress } from '#durable/storage';
import { sql } from 'kysely';
import { retryAtOnce } from './actors/scan.js';
import { queryIn, type Transaction } from './commit/in-transaction.js';
import type { Sql } from './database/sql.js';
import { notify, topics } from './hints.js';

// An operator's changes. They need no host and no machine: each raises the row's version, which
// fails any step that the host has under way, and then tells the host.

const announce = (queries: Sql, { actor, key }: ActorAddress) =>
  notify(queries.schema, [topics.control(actor), key]);

/** An actor can be paused before its first event. */
export async function pauseActor(queries: Sql, address: ActorAddress, now: number): Promise<void> {
  const { actor, key } = address;
  await queries.db
    .insertInto('actors')
    .values({
      actor,
      key,
      shard: shardOf(key),
      version: firstVersion(now),
      status: 'absent',
      hold: 'paused',
      machine_version: 0,
      busy: false,
      history_length: 0,
      updated_at: now,
    })
    .onConflict((conflict) =>
      conflict
        .columns(['actor', 'key'])
        .doUpdateSet((eb) => ({ hold: 'paused', version: eb('actors.version', '+', 1) })),
    )
    .returning(announce(queries, address).as('announced'))
    .execute();
}

/**
 * Ends a pause, and has a fault tried again at once. False if the actor had neither. With `skip`, an
 * event at fault becomes a dead letter here; anything else only the host can take out of the tree.
 * An actor that needs a turn is made due, in case the hint is lost.
 */
export async function resumeActor(
  queries: Sql,
  address: ActorAddress,
  { skip = false } = {},
): Promise<boolean> {
  const { at } = queries;
  const { actor, key } = address;
  const waiting = sql`queue = ${actor} and key = ${key}`;
  const { rows } = await sql<{ refused: boolean }>`
    with held as (
      select error as reason, (fault ->> 'seq')::int8 as culprit,
        ${skip} and fault ->> 'kind' = 'event' as drops,
        ${skip} and error is not null and coalesce(fault ->> 'kind', 'snapshot') = 'snapshot' as refused
      from ${at('actors')} where actor = ${actor} and key = ${key} and (hold is not null or fault is not null)
      for update
    ), resumed as (
      update ${at('actors')} set hold = null, error = null, failures = 0, version = version + 1,
        fault = case when drops then null when ${skip} then fault || '{"skip":true}' else fault end,
        retry_at = case when ${skip} and fault ->> 'kind' = 'action' then 0 when not drops then ${retryAtOnce} end,
        wake_at = case when busy or status = 'absent' then 0 else wake_at end
      from held where not refused and actor = ${actor} and key = ${key}
    ), skipped as (
      delete from ${at('inbox')} using held
      where drops and ${waiting} and seq = coalesce(culprit, (select min(seq) from ${at('inbox')} where ${waiting}))
      returning *
    ), kept as (
      insert into ${at('dead_letters')} (id, origin, reason, message, place, key, sender,
        entry_kind, entry_id, entry_body, entry_meta)
      select ${randomUUID()}, 'inbox', 'SKIPPED', coalesce(reason, ''), queue, key, sender, kind, id, body, meta
      from skipped
    )
    select refused, ${announce(queries, address)} from held`.execute(queries.db);
  if (!rows[0]?.refused) return rows.length > 0;
  throw new ServerConnError(
    'NOTHING_TO_SKIP',
    'No event, action, timer or invoke is known to be at fault, and a snapshot cannot be skipped. Mend the cause, and resume it without skip.',
  );
}

/**
 * Removes the actor, its dead letters and all that waits for it. Entries are voided rather than
 * deleted, so that the host still answers whoever waits on them and writes their receipts. False if
 * it did not exist.
 */
export async function deleteActor(
  queries: Sql,
  address: ActorAddress,
  now: number,
): Promise<boolean> {
  const { at } = queries;
  const { actor, key } = address;
  const own = sql`actor = ${actor} and key = ${key}`;
  const { rows } = await sql<{ existed: boolean }>`
    with tombstone as (
      insert into ${at('actors')} as a (actor, key, shard, version, status, wake_at)
      values (${actor}, ${key}, ${shardOf(key)}, ${firstVersion(now)}, 'absent', ${now})
      on conflict (actor, key) do update set version = a.version + 1, status = 'absent', hold = null,
        error = null, fault = null, failures = 0, retry_at = null, machine_version = 0, snapshot = null,
        previous_snapshot = null, previous_version = null,
        state = null, paths = null, tags = null, wake_at = ${now}, busy = false
      returning 1
    ), voided as (
      update ${at('inbox')} set kind = 'void', body = '', meta = case when meta not like '{"input":%' then meta end
      from tombstone
      where queue = ${actor} and key = ${key} and kind not in ('watch', 'unwatch')
    ), undelayed as (delete from ${at('delayed')} using tombstone where ${own}),
    forgotten as (delete from ${at('history')} using tombstone where ${own}),
    discarded as (
      delete from ${at('dead_letters')} using tombstone where origin = 'inbox' and place = ${actor} and key = ${key}
    )
    select exists (select from ${at('actors')} where ${own} and status in ('active', 'done')) as existed,
      ${announce(queries, address)}
    from tombstone`.execute(queries.db);
  return rows[0]!.existed;
}

/** Whether a `create` in this transaction would be the first. Rival transactions take turns. */
export async function isFirstCreate(
  queries: Sql,
  transaction: Transaction,
  { actor, key }: ActorAddress,
  autoCreate: boolean,
): Promise<boolean> {
  const { at } = queries;
  const creates = sql`queue = ${actor} and key = ${key} and (kind = 'create' or (kind = 'event' and ${autoCreate}))`;
  const name = JSON.stringify([queries.schema, actor, key]);
  await queryIn(
    queries,
    transaction,
    sql`select pg_advisory_xact_lock(hashtext('serverconn create'), hashtext(${name}))`,
  );
  const rivals = await queryIn(
    queries,
    transaction,
    sql`select from ${at('actors')} where actor = ${actor} and key = ${key} and status <> 'absent'
      union all select from ${at('inbox')} where ${creates}
      union all select from ${at('staged_inbox')} where ${creates} limit 1`,
  );
  return rivals.length === 0;
}
