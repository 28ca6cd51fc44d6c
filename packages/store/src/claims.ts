import { sql, type RawBuilder } from 'kysely';
import { byKeyLookup, part } from './database/part.js';
import { pgArray } from './database/pg-array.js';
import type { HotQuery, Qualify, Sql } from './database/sql.js';

/** Written without first reading the key, as a receipt is. A key that is taken aborts the commit. */
export const claimed = part<{ id: string; holder: string; expiresAt: number }>({
  columns: { id: 'text', holder: 'text', expiresAt: 'int8' },
  write: (at, rows) => sql`
    insert into ${at('claims')} (id, holder, expires_at) select id, holder, "expiresAt" from ${rows}`,
  stale: (at) => sql`exists (select from ${at('claims')} c where c.id = u.id offset 0)`,
});

const unanswered = (at: Qualify, rows: RawBuilder<unknown>) =>
  sql`${byKeyLookup(at('claims'), rows, sql`t.id = u.id`)} and t.holder = u.holder and t.answer is null`;

export const answeredClaims = part<{ id: string; holder: string; answer: Uint8Array }>({
  columns: { id: 'text', holder: 'text', answer: 'bytea' },
  write: (at, rows) =>
    sql`update ${at('claims')} t set answer = u.answer from ${unanswered(at, rows)}`,
});

export const releasedClaims = part<{ id: string; holder: string }>({
  columns: { id: 'text', holder: 'text' },
  write: (at, rows) => sql`delete from ${at('claims')} t using ${unanswered(at, rows)}`,
});

interface ClaimState {
  holder: string;
  answer: Uint8Array | null;
  /** How long its holder has been gone, or null while it is alive. */
  goneForMs: number | null;
}

const claimStates: HotQuery<ClaimState & { n: number }> = (at) => sql`
  select u.n, c.holder, c.answer, case when m.alive then null
    else ${at('now_ms')}() - coalesce(m.seen_at, 0) end as "goneForMs"
  from unnest($1::text[]) with ordinality as u(id, n)
  cross join lateral (select * from ${at('claims')} where id = u.id limit 1) c
  left join ${at('members')} m on m.id = c.holder`;

export async function readClaims(queries: Sql, ids: readonly string[]) {
  const states: (ClaimState | undefined)[] = [];
  for (const row of await queries.run(claimStates, [pgArray('text', ids)])) states[row.n - 1] = row;
  return states;
}
