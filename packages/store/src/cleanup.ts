import { sql } from 'kysely';
import type { Sql } from './database/sql.js';
import { topics } from './hints.js';

const chunk = 5000;
const dayMs = 86_400_000;

/** Deletes some of what has expired. True if there may be more. */
export async function deleteExpired({ at, db }: Sql, now: number): Promise<boolean> {
  const expired = (
    table: 'receipts' | 'claims' | 'named_calls' | 'actors',
    kept = sql`false`,
  ) => sql`
    delete from ${at(table)} where expires_at < ${now} and ctid = any(array(
      select ctid from ${at(table)} where expires_at < ${now} and not (${kept}) order by expires_at limit ${chunk}
      for update skip locked
    )) returning *`;
  const { rows } = await sql<{ most: number }>`
    with r as (${expired('receipts')}), c as (${expired('claims')}), n as (${expired('named_calls')}),
    a as (${expired('actors', sql`hold is not null`)}),
    s as (delete from ${at('suspects')} where began_at < ${at('now_ms')}() - ${dayMs}::int8),
    h as (delete from ${at('history')} h using a where h.actor = a.actor and h.key = a.key),
    m as (delete from ${at('members')} where not alive and seen_at < ${at('now_ms')}() - ${30 * dayMs}::int8),
    f as (
      delete from ${at('inbox')} i where queue = ${topics.feed} and not exists (
        select from ${at('members')}
        where id = i.key and (alive or seen_at > ${at('now_ms')}() - ${dayMs}::int8)
      )
    )
    select greatest((select count(*) from r), (select count(*) from c), (select count(*) from n), (select count(*) from a)) as most`.execute(
    db,
  );
  return rows[0]!.most === chunk;
}
