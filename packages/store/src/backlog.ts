import { sql } from 'kysely';
import type { Sql } from './database/sql.js';
import { topics } from './hints.js';
import { messagesInRow } from './outbox/bundles.js';

export interface Backlog {
  /** Counting stops at the limit that was asked for. */
  count: number;
  /** The age of the oldest among those counted. */
  oldestAgeMs: number;
}

export async function measureBacklog(
  queries: Sql,
  table: 'inbox' | 'outbox' | 'dead_letters',
  limit: number,
): Promise<Backlog> {
  const counted = table === 'inbox' ? sql`where queue <> ${topics.feed}` : sql``;
  const { rows } = await sql<Backlog>`
    select least(coalesce(sum(messages), 0), ${limit}) as count,
      coalesce(${queries.at('now_ms')}() - min(created_at), 0) as "oldestAgeMs"
    from (
      select created_at, ${messagesInRow(table)} as messages from ${queries.at(table)} ${counted} limit ${limit}
    ) some_rows`.execute(queries.db);
  return rows[0]!;
}
