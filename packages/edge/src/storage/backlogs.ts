import type { Qualify, Sql } from '#store';
import { sql } from 'kysely';

/**
 * Adds the rows of `changes (address, sender, sign, size)` to the backlogs. Every statement locks
 * these last and in one order, so edges cannot deadlock.
 */
export const countChanges = (at: Qualify) => sql`
  insert into ${at('backlogs')} as b (mailbox, replies, sender, envelopes, bytes)
  select split_part(address, '#', 1), strpos(address, '#') > 0, sender, sum(envelopes), sum(bytes)
  from (
    select address, sender, sum(sign) as envelopes, sum(sign * size) as bytes
    from changes group by address, sender
  ) by_address
  group by 1, 2, 3 order by 1, 2, 3
  on conflict (mailbox, replies, sender) do update
    set envelopes = b.envelopes + excluded.envelopes, bytes = b.bytes + excluded.bytes`;

/** What waits in all mailboxes together. */
export async function totalBacklog({ at, db }: Sql) {
  const { rows } = await sql<{ envelopes: number; bytes: number }>`
    select coalesce(sum(envelopes), 0)::bigint as envelopes, coalesce(sum(bytes), 0)::bigint as bytes
    from ${at('backlogs')}`.execute(db);
  return rows[0]!;
}
