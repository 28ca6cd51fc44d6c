import { pgArray, type HotQuery, type Queryable, type Sql } from '#store';
import { sql } from 'kysely';
import { countChanges } from './backlogs.js';

const rowsAtOnce = 5000;

const expireMail: HotQuery<{ address: string; count: number }> = (at) => sql`
  with changes as (
    delete from ${at('mail')} where ctid = any(array(
      select ctid from ${at('mail')} where expires_at <= $1::int8
      order by expires_at limit ${sql.lit(rowsAtOnce)} for update skip locked
    ))
    returning address, sender, -1 as sign, octet_length(bytes) as size
  ), counted as (${countChanges(at)})
  select address, count(*) from changes group by address`;

/** Mail that expires counts against no limit afterwards, so it must leave no row for a name that was made up. */
const forgetUnread: HotQuery<never> = (at) => sql`
  with counters as (
    delete from ${at('mailboxes')} where ctid = any(array(
      select found.ctid from unnest($1::text[]) given (address), lateral (
        select ctid from ${at('mailboxes')} where address = given.address and unread_from = 0
          and (select 1 from ${at('mail')} where address = given.address limit 1) is null
          and last_seq = (select last_seq from ${at('mailboxes')} where address = given.address)
        for update skip locked
      ) found
    )) returning address
  )
  delete from ${at('backlogs')} where ctid = any(array(
    select found.ctid from counters, lateral (
      select ctid from ${at('backlogs')} where mailbox = split_part(counters.address, '#', 1) and envelopes = 0
      for update skip locked
    ) found
  ))`;

/**
 * A counter tells when it was last used, unless its reader has moved it far ahead. One that is made
 * again is reconciled with its reader, as after a restore.
 */
const dropCounters: HotQuery<never> = (at) => sql`
  delete from ${at('mailboxes')} where ctid = any(array(
    select ctid from ${at('mailboxes')} m
    where strpos(address, '#') > 0 and last_seq not between $1::int8 and $2::int8
      and (select 1 from ${at('mail')} where address = m.address limit 1) is null
    limit ${sql.lit(rowsAtOnce)} for update skip locked
  ))`;

/** Deletes expired mail, and the counters of reply addresses that have long been unused. */
export async function expire(queries: Sql, on: Queryable, now: number, replyTtlMs: number) {
  for (let count = rowsAtOnce; count === rowsAtOnce;) {
    const expired = await queries.run(expireMail, [now], on);
    const addresses = expired.map(({ address }) => address);
    if (addresses.length > 0) await queries.run(forgetUnread, [pgArray('text', addresses)], on);
    count = expired.reduce((sum, each) => sum + each.count, 0);
  }
  await queries.run(dropCounters, [(now - replyTtlMs) * 1000, (now + replyTtlMs) * 1000], on);
}
