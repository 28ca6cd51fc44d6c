import { sql, type Selectable } from 'kysely';
import type { Sql } from '../database/sql.js';
import type { RuntimeTables } from '../schema/runtime-tables.js';

export type DeadLetterRow = Selectable<RuntimeTables['dead_letters']>;

interface DeadLetterFilter {
  reason?: string | undefined;
  after?: number | undefined;
  limit: number;
}

const maxPageBytes = 8 * 1024 * 1024;

const allOf = ({ db }: Sql) => db.selectFrom('dead_letters');

function page(queries: Sql, matching: ReturnType<typeof allOf>, limit: number) {
  const size = sql`coalesce(octet_length(envelope), octet_length(entry_body), 0)`;
  const rows = matching
    .selectAll()
    .select(
      sql<number>`sum(${size}) over (order by seq rows unbounded preceding) - ${size}`.as('before'),
    )
    .orderBy('seq')
    .limit(limit);
  return queries.db
    .selectFrom(rows.as('d'))
    .selectAll()
    .where('before', '<', maxPageBytes)
    .orderBy('seq')
    .execute();
}

/** One that is being retried is no longer a dead letter, unless it fails again. */
const listed = (queries: Sql) => allOf(queries).where('retrying', '=', false);

export const readDeadLetter = (queries: Sql, id: string): Promise<DeadLetterRow | undefined> =>
  listed(queries).selectAll().where('id', '=', id).executeTakeFirst();

/** Oldest first. A page of large ones may be shorter than the limit. `next` is the next page's `after`. */
export async function listDeadLetters(
  queries: Sql,
  { reason, after = 0, limit }: DeadLetterFilter,
): Promise<{ rows: DeadLetterRow[]; next: number | undefined }> {
  const matching =
    reason === undefined ? listed(queries) : listed(queries).where('reason', '=', reason);
  const beyond = (seq: number) => matching.where('seq', '>', seq);
  const rows = await page(queries, beyond(after), limit);
  const last = rows.at(-1)?.seq;
  if (last === undefined) return { rows, next: undefined };
  const following = await beyond(last).select('seq').orderBy('seq').limit(1).executeTakeFirst();
  return { rows, next: following && last };
}

/** Envelopes to put before the routers again: retried ones, and those that lacked one of these routes. */
export function lettersToRedeliver(
  queries: Sql,
  mailbox: string,
  routes: readonly string[],
  after: number,
): Promise<DeadLetterRow[]> {
  const matching = allOf(queries)
    .where('place', '=', mailbox)
    .where('seq', '>', after)
    .where(sql<boolean>`origin = 'ingress' and (retrying or reason = 'UNROUTED')`)
    .where(sql<boolean>`(retrying or route in (select unnest(${routes}::text[])))`);
  return page(queries, matching, 500);
}
