import { shardOf } from '#durable/storage';
import { sql } from 'kysely';
import type { Sql } from '../database/sql.js';
import { notify, topics } from '../hints.js';

/** Sends a dead letter on from where it stopped. False if there is none with this id. */
export async function retryDeadLetter(queries: Sql, id: string): Promise<boolean> {
  const { db, at, schema } = queries;
  const letter = await db
    .selectFrom('dead_letters')
    .select(['origin', 'place', 'key'])
    .where('id', '=', id)
    .executeTakeFirst();
  if (!letter) return false;
  const { origin, place, key } = letter;
  const taken = sql`with d as (delete from ${at('dead_letters')} where id = ${id} returning *)`;
  const move = {
    ingress: sql`update ${at('dead_letters')} set retrying = true where id = ${id} and not retrying
      returning ${notify(schema, [topics.redelivery(place)])}`,
    inbox: sql`${taken} insert into ${at('inbox')} (queue, key, kind, sender, id, body, meta)
      select place, key, entry_kind, sender, entry_id, entry_body, entry_meta from d
      returning ${notify(schema, [place, key])}`,
    outbox: sql`${taken} insert into ${at('outbox')} (mailbox, recipient, shard, envelope)
      select place, key, ${shardOf(key)}, envelope from d
      returning ${notify(schema, [topics.outbox(place), key])}`,
  }[origin];
  return (await move.execute(db)).rows.length > 0;
}

export async function discardDeadLetter({ db }: Sql, id: string): Promise<boolean> {
  const found = await db.deleteFrom('dead_letters').where('id', '=', id).returning('id').execute();
  return found.length > 0;
}

/** Strangers must not be able to fill the disk, so only the newest of their mail is kept. */
export async function trimRefusedMail({ db }: Sql, mailbox: string, keep: number): Promise<void> {
  const refused = sql<boolean>`place = ${mailbox} and reason = 'SENDER_REFUSED'`;
  const oldestKept = db
    .selectFrom('dead_letters')
    .select('seq')
    .where(refused)
    .orderBy('seq', 'desc')
    .offset(keep - 1)
    .limit(1);
  await db.deleteFrom('dead_letters').where(refused).where('seq', '<', oldestKept).execute();
}
