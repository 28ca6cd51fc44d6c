import { sql, type RawBuilder } from 'kysely';
import type { Sql } from '../database/sql.js';
import { topics } from '../hints.js';

/** How many entries wait in one queue. */
export interface QueueSize {
  queue: string;
  count: number;
  /** The keys for which most wait, largest first. */
  keys: { key: string; count: number }[];
}

const mostCountedExactly = 100_000;
const sampledBytes = 16 * 1024 * 1024;
const keysForEachQueue = 20;

/**
 * The inbox's queues, largest first. A large inbox is estimated from a sample of its pages, so the
 * cost does not grow with it. The sample's seed is fixed, so that an estimate does not flicker.
 */
export async function measureQueues(queries: Sql): Promise<QueueSize[]> {
  const { at, db, schema } = queries;
  const own = sql`queue <> ${topics.feed}`;
  const first = sql`${at('inbox')} where ${own} order by queue, key limit ${mostCountedExactly}`;
  const { rows } = await sql<{ count: number; bytes: number }>`
    select count(*) as count, pg_relation_size(format('%I.inbox', ${schema}::text)::regclass) as bytes
    from (select from ${first}) some_rows`.execute(db);
  const { count, bytes } = rows[0]!;
  if (count === 0) return [];
  if (count < mostCountedExactly) return sizesIn(queries, first, 1);
  const part = Math.min(1, sampledBytes / bytes);
  const sample = sql`${at('inbox')} tablesample system (${100 * part}) repeatable (0) where ${own}`;
  return sizesIn(queries, sample, 1 / part);
}

/** Each of the `entries` stands for `weight` entries of the inbox. */
async function sizesIn({ db }: Sql, entries: RawBuilder<unknown>, weight: number) {
  const { rows } = await sql<QueueSize>`
    select queue, sum(count) as count,
      json_agg(json_build_object('key', key, 'count', count) order by n)
        filter (where n <= ${keysForEachQueue}) as keys
    from (
      select queue, key, count(*) * ${weight}::float8 as count,
        row_number() over (partition by queue order by count(*) desc, key) as n
      from (select queue, key from ${entries}) entries group by queue, key
    ) by_key group by queue order by 2 desc, queue`.execute(db);
  return rows;
}
