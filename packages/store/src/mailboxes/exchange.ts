import { isReplyAddress, mailboxOf, type Addressed, type Queryable } from '#protocol';
import { sql } from 'kysely';
import { pgArray } from '../database/pg-array.js';
import type { HotQuery, Sql } from '../database/sql.js';
import { countChanges } from './backlogs.js';
import { FreshMail } from './fresh-mail.js';

/** Where each address's counter stood before a commit, and where it stands after. */
type Spans = Record<string, [previous: number, last: number]>;

/**
 * Appends and acks, in one commit.
 *
 * A counter stays locked until the commit, so an address's sequences become visible in order.
 * `counters` is one value, which makes Postgres take all those locks, sorted, before any other.
 * An ack stops at what its own snapshot has numbered, and starts where the last one stopped so that
 * it does not walk over deleted rows.
 */
const exchange: HotQuery<{ rooms: number[]; spans: Spans }> = (at) => sql`
  with acks as materialized (
    select a.address, m.freed_to as freed_from, least(a.cursor, m.last_seq + 1) as freed_to
    from unnest($1::text[], $2::int8[]) a (address, cursor),
      lateral (select * from ${at('mailboxes')} where address = a.address limit 1) m
  ), advanced as (
    insert into ${at('mailboxes')} as m (address, last_seq, freed_to)
    select address, $3::int8 + max(added), max(freed_to) from (
      select address, 0 as added, freed_to from acks
      union all select *, 0 from unnest($4::text[], $5::int4[])
    ) touched group by address order by address collate "C"
    on conflict (address) do update set
      last_seq = excluded.last_seq + greatest(m.last_seq - $3::int8, 0),
      previous_seq = m.last_seq,
      freed_to = greatest(m.freed_to, excluded.freed_to)
    returning address, last_seq, previous_seq
  ), counters as materialized (
    select jsonb_object_agg(address, last_seq) as last_seqs,
      json_object_agg(address, json_build_array(previous_seq, last_seq)) as spans
    from advanced
  ), rooms as materialized (
    select array(
      select case when b.bytes >= $10::int8 then 0 else $9::int8 - coalesce(b.envelopes, 0) end
      from unnest($6::text[], $7::bool[], $8::text[]) with ordinality p (mailbox, replies, sender, n)
      left join lateral (
        select * from ${at('backlogs')}
        where mailbox = p.mailbox and replies = p.replies and sender = p.sender limit 1
      ) b on true order by p.n
    ) as rooms
  ), stored as (
    insert into ${at('mail')} (address, seq, expires_at, sender, bytes)
    select address, ((select last_seqs from counters) -> address)::int8 - followers, expires_at, sender, bytes
    from (
      select unnest($11::text[]) as address, unnest($12::text[]) as sender, unnest($19::bytea[]) as bytes,
        unnest($14::int8[]) as expires_at, unnest($15::int4[]) as followers,
        unnest($16::int4[]) as backlog, unnest($17::int4[]) as place
    ) offered
    where place <= (select rooms from rooms)[backlog]
    returning address, sender, 1 as sign, octet_length(bytes) as size
  ), freed as (
    delete from ${at('mail')} where ctid = any(array(
      select found.ctid from counters, acks, lateral (
        select ctid from ${at('mail')}
        where address = acks.address and seq >= acks.freed_from and seq < acks.freed_to offset 0
      ) found where counters.last_seqs is not null
    ))
    returning address, sender, -1 as sign, octet_length(bytes) as size
  ), changes as (
    select * from stored union all select * from freed
  ), counted as (${countChanges(at)})
  select rooms, (select count(pg_notify($18, $13)) where exists (select from stored)),
    spans from rooms, counters`;

export interface Exchange {
  envelopes: readonly Addressed[];
  /** Address to cursor. */
  acks: ReadonlyMap<string, number>;
  now: number;
  limits: BacklogLimits;
  notice: { channel: string; payload: string };
}

/** For one sender in one mailbox. Either may be passed by what one commit adds on each edge. */
export interface BacklogLimits {
  maxBacklogEnvelopes: number;
  maxBacklogBytes: number;
}

/** Finds the backlog that each envelope joins, and its place among this commit's additions to it. */
function placeInBacklogs(envelopes: readonly Addressed[]) {
  const backlogs = new Map<string, { index: number; added: number; first: Addressed }>();
  const places = envelopes.map((envelope) => {
    const { recipient, sender } = envelope;
    const key = `${mailboxOf(recipient)}\0${isReplyAddress(recipient)}\0${sender}`;
    let backlog = backlogs.get(key);
    if (!backlog)
      backlogs.set(key, (backlog = { index: backlogs.size, added: 0, first: envelope }));
    return { backlog: backlog.index, place: ++backlog.added };
  });
  return { firsts: [...backlogs.values()].map(({ first }) => first), places };
}

/** `stored` says of each envelope whether there was room for it. */
export async function commitExchange(
  queries: Sql,
  on: Queryable,
  work: Exchange,
): Promise<{ stored: boolean[]; fresh: FreshMail }> {
  const { envelopes, acks, now, limits, notice } = work;
  const { firsts, places } = placeInBacklogs(envelopes);
  const added = new Map<string, number>();
  const followers = envelopes
    .toReversed()
    .map(({ recipient }) => {
      const count = added.get(recipient) ?? 0;
      added.set(recipient, count + 1);
      return count;
    })
    .reverse();

  // prettier-ignore
  const values = [
    pgArray('text', [...acks.keys()]),
    pgArray('int8', [...acks.values()]),
    // A database restored from a backup must not reuse a number that a reader has passed.
    now * 1000,
    pgArray('text', [...added.keys()]),
    pgArray('int4', [...added.values()]),
    pgArray('text', firsts.map(({ recipient }) => mailboxOf(recipient))),
    pgArray('bool', firsts.map(({ recipient }) => isReplyAddress(recipient))),
    pgArray('text', firsts.map(({ sender }) => sender)),
    limits.maxBacklogEnvelopes,
    limits.maxBacklogBytes,
    pgArray('text', envelopes.map(({ recipient }) => recipient)),
    pgArray('text', envelopes.map(({ sender }) => sender)),
    notice.payload,
    pgArray('int8', envelopes.map(({ expiresAtMs }) => Math.ceil(expiresAtMs) || null)),
    pgArray('int4', followers),
    pgArray('int4', places.map(({ backlog }) => backlog + 1)),
    pgArray('int4', places.map(({ place }) => place)),
    notice.channel,
    // Last, or pg would copy it again to make room for the rest.
    pgArray('bytea', envelopes.map(({ bytes }) => bytes)),
  ];
  const [row] = await queries.run(exchange, values, on);
  const { rooms, spans } = row!;
  const stored = places.map(({ backlog, place }) => place <= rooms[backlog]!);
  const fresh = new FreshMail();
  envelopes.forEach((envelope, index) => {
    const [previous, last] = spans[envelope.recipient]!;
    if (stored[index]) fresh.add(envelope, last - followers[index]!, previous);
  });
  return { stored, fresh };
}
