import { sql } from 'kysely';
import { hop } from '../database/hop.js';
import type { Sql } from '../database/sql.js';
import { topics } from '../hints.js';
import { messagesInRow } from '../outbox/bundles.js';

export interface QueueBacklog {
  table: 'inbox' | 'outbox';
  /** An inbox's queue, or an outbox's mailbox. */
  name: string;
  count: number;
  /** The oldest among those counted: when it was stored, and its key or recipient. */
  oldestAt: number;
  oldestKey: string;
}

const maxQueues = 100;

/** The queues in which something waits, each counted up to `most`. */
export async function readBacklogs({ at, db }: Sql, most: number): Promise<QueueBacklog[]> {
  const measure = (table: 'inbox' | 'outbox', queue: string, key: string) => sql`
    select ${sql.lit(table)} as "table", name, oldest.* from (
      select name from ${sql.id(`${table}_names`)}
      where name not in ('', ${topics.feed}) limit ${maxQueues}
    ) names cross join lateral (
      select least(sum(messages) over (), ${most}) as count, created_at as "oldestAt", key as "oldestKey" from (
        select created_at, ${sql.id(key)} as key, ${messagesInRow(table)} as messages
        from ${at(table)} where ${sql.id(queue)} = name
        order by ${sql.id(key)}, seq limit ${most}
      ) some_rows order by created_at limit 1
    ) oldest`;
  const { rows } = await sql<QueueBacklog>`
    with recursive ${hop(at, 'inbox', 'queue')}, ${hop(at, 'outbox', 'mailbox')}
    ${measure('inbox', 'queue', 'key')} union all ${measure('outbox', 'mailbox', 'recipient')}
  `.execute(db);
  return rows;
}

/** The oldest `most` dead letters, counted by their reason. */
export async function countDeadLetters({ at, db }: Sql, most: number) {
  const { rows } = await sql<{ reason: string; count: number }>`
    select reason, count(*) as count from (
      select reason from ${at('dead_letters')} where not retrying order by seq limit ${most}
    ) some_rows group by reason order by 2 desc, 1`.execute(db);
  return rows;
}

export const deadLetterIds = ({ db }: Sql, reason: string, most: number) =>
  db
    .selectFrom('dead_letters')
    .select('id')
    .where((eb) => eb.and({ reason, retrying: false }))
    .orderBy('seq')
    .limit(most)
    .execute();
