import type { Queryable } from '#protocol';
import { sql } from 'kysely';
import type { HotQuery, Sql } from '../database/sql.js';
import { countChanges } from './backlogs.js';

const rowsAtOnce = 5000;

const expireMail: HotQuery<{ count: number }> = (at) => sql`
  with changes as (
    delete from ${at('mail')} where ctid = any(array(
      select ctid from ${at('mail')} where expires_at <= $1::int8
      order by expires_at limit ${sql.lit(rowsAtOnce)} for update skip locked
    ))
    returning address, sender, -1 as sign, octet_length(bytes) as size
  ), counted as (${countChanges(at)})
  select count(*) from changes`;

/** A counter that is made again starts from the clock, far above where this one stood. */
const dropCounters: HotQuery<never> = (at) => sql`
  delete from ${at('mailboxes')} where ctid = any(array(
    select ctid from ${at('mailboxes')} m
    where strpos(address, '#') > 0 and last_seq < $1::int8
      and (select 1 from ${at('mail')} where address = m.address limit 1) is null
    limit ${sql.lit(rowsAtOnce)} for update skip locked
  ))`;

/** Deletes expired mail, and the counters of reply addresses that have long been unused. */
export async function expire(queries: Sql, on: Queryable, now: number, replyTtlMs: number) {
  for (let count = rowsAtOnce; count === rowsAtOnce;) {
    count = (await queries.run(expireMail, [now], on))[0]!.count;
  }
  await queries.run(dropCounters, [(now - replyTtlMs) * 1000], on);
}
