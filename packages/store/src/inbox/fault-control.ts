import { decodeEnvelope } from '#wire';
import { sql } from 'kysely';
import type { Sql } from '../database/sql.js';
import { letterFor } from '../dead-letters/envelope-letter.js';
import { notify } from '../hints.js';
import { mailboxOfQueue } from './queue-names.js';

// An operator's changes to events whose handlers fail. Each event is named by its `seq`, so that a
// change that is made twice cannot reach the event behind it.

const findFailing = ({ db }: Sql, seq: number) =>
  db
    .selectFrom('inbox')
    .select(['queue', 'key', 'body', 'failure'])
    .where('seq', '=', seq)
    .where('failure', 'is not', null)
    .executeTakeFirst();

/** Makes it due. A held one is released, and its time starts again. False if it is not failing. */
export async function retryFailingEvent(queries: Sql, seq: number): Promise<boolean> {
  const { db, at, schema } = queries;
  const event = await findFailing(queries, seq);
  if (!event) return false;
  const { queue, key } = event;
  const { rows } = await sql`
    update ${at('inbox')} set retry_at = 0,
      failing_since = case when retry_at is null then ${at('now_ms')}() else failing_since end
    where queue = ${queue} and key = ${key} and seq = ${seq}
    returning ${notify(schema, [queue, key])}`.execute(db);
  return rows.length > 0;
}

/** Makes all of them due but the held ones, and counts them. A locked one is being tried already. */
export async function retryFailingEvents({ db, at, schema }: Sql): Promise<number> {
  const { rows } = await sql<{ queue: string; count: number }>`
    with due as (
      update ${at('inbox')} set retry_at = 0 where ctid = any(array(
        select ctid from ${at('inbox')} where retry_at is not null for update skip locked
      )) returning queue
    )
    select queue, count(*) as count from due group by queue`.execute(db);
  await sql`select ${notify(schema, ...rows.map(({ queue }) => [queue] as const))}`.execute(db);
  return rows.reduce((sum, { count }) => sum + count, 0);
}

/** Makes it a dead letter, and returns that letter's id. Undefined if it is not failing. */
export async function skipFailingEvent(queries: Sql, seq: number): Promise<string | undefined> {
  const { db, at, schema } = queries;
  const event = await findFailing(queries, seq);
  if (!event) return undefined;
  const { queue, key } = event;
  const bytes = Buffer.from(event.body, 'base64');
  const incoming = { envelope: decodeEnvelope(bytes), bytes };
  const letter = letterFor(mailboxOfQueue(queue), incoming, 'SKIPPED', event.failure!);
  const { rows } = await sql`
    with skipped as (
      delete from ${at('inbox')} where queue = ${queue} and key = ${key} and seq = ${seq} returning 1
    )
    insert into ${at('dead_letters')} (id, origin, reason, message, place, key, sender, route, envelope)
    select ${letter.id}, ${letter.origin}, ${letter.reason}, ${letter.message}, ${letter.place},
      ${letter.key}, ${letter.sender}, ${letter.route}, ${bytes}::bytea from skipped
    on conflict (id) do update set retrying = false, reason = excluded.reason, message = excluded.message
    returning ${notify(schema, [queue, key])}`.execute(db);
  return rows.length > 0 ? letter.id : undefined;
}
