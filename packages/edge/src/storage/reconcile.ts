import { pgArray, type HotQuery, type Qualify, type Queryable, type Sql } from '#store';
import { sql, type RawBuilder } from 'kysely';

// A database that was restored from a backup has forgotten which numbers it gave out, and may give
// new mail one that its reader has passed. No edge can tell that it was restored, but it has then
// connected anew. So the first write to a mailbox after any edge has connected sets `unread_from`.
// No ack frees mail from there on, and nobody is given any, until a reader has shown its cursor.
// Whatever lies below that cursor is then moved above it, and the mark is cleared.

export interface Position {
  address: string;
  cursor: number;
}

/** No sequence comes near this. A cursor beyond it was made up, and says nothing of a restore. */
const highestCursor = sql.lit(2 ** 53 - 2 ** 48);

/** A number that changes whenever an edge connects, since each connection adds a random id. */
export const epoch = (at: Qualify) => sql`(select sum(id)::int8 from ${at('edges')})`;

/** How far an ack may free, in the mailbox `m`. */
export const ackableTo = (cursor: RawBuilder<unknown>) =>
  sql`least(${cursor}, m.last_seq + 1, case when ${cursor} <= ${highestCursor} then m.unread_from end)`;

/** A cursor beyond the counter also shows a restore: one that no edge had to reconnect for. */
export const needsReconciling = (at: Qualify, reader: RawBuilder<unknown>) => sql`
  ${reader}.cursor <= ${highestCursor} and exists (
    select from ${at('mailboxes')} m where m.address = ${reader}.address
      and (m.unread_from is not null or ${reader}.cursor > m.last_seq + 1) offset 0
  )`;

// prettier-ignore
export const positionArrays = (positions: readonly Position[]) => [
  pgArray('text', positions.map(({ address }) => address)),
  pgArray('int8', positions.map(({ cursor }) => cursor)),
];

/** Counters are locked in the order in which an exchange locks them. */
const reconcileAll: HotQuery<unknown> = (at) => sql`
  select count(${at('reconcile')}(address, cursor)) from (
    select address, max(cursor) as cursor from unnest($1::text[], $2::int8[]) r (address, cursor)
    group by address order by address collate "C"
  ) sorted`;

export async function reconcile(queries: Sql, on: Queryable, readers: readonly Position[]) {
  await queries.run(reconcileAll, positionArrays(readers), on);
}
