import { sql } from 'kysely';
import type { Sql } from '../database/sql.js';

/** For each type, how many of the first `most` paused or suspended actors are suspended, and one of them. */
export async function readSuspendedTypes({ at, db }: Sql, most: number) {
  const { rows } = await sql<{ actor: string; count: number; key: string; error: string | null }>`
    select types.*, (select error from ${at('actors')} where actor = types.actor and key = types.key)
    from (
      select actor, count(*) as count, min(key) as key from (
        select actor, key, hold from ${at('actors')} where hold is not null order by actor, key limit ${most}
      ) held where hold = 'suspended' group by actor
    ) types order by actor`.execute(db);
  return rows;
}
