import {
  isReplyAddress,
  mailboxOf,
  type Addressed,
  type Appended,
  type Queryable,
} from '#protocol';
import { sql } from 'kysely';
import { pgArray } from '../database/pg-array.js';
import type { HotQuery, Sql } from '../database/sql.js';
import { countChanges } from './backlogs.js';
import { FreshMail } from './fresh-mail.js';
import { ackableTo, epoch } from './reconcile.js';

/** Where each address's counter stood before a commit, and where it stands after. */
type Spans = Record<string, [previous: number, last: number, reconciled: boolean]>;

/** A room of this size stands for a sender who is over its limit in all mailboxes together. */
const senderFull = -1;

/**
 * Appends and acks, in one commit.
 *
 * A counter stays locked until the commit, so an address's sequences become visible in order.
 * `counters` is one value, which makes Postgres take all those locks, sorted, before any other.
 * An ack stops at what its own snapshot has numbered, and starts where the last one stopped so that
 * it does not walk over deleted rows.
 *
 * A sender who is over its limit in all may still write to a mailbox that has had a reader, and that
 * holds none of its mail. So clients that are offline do not cut a server off from the others.
 */
const exchange: HotQuery<{ rooms: number[]; spans: Spans }> = (at) => sql`
  with acks as materialized (
    select a.address, m.freed_to as freed_from, ${ackableTo(sql`a.cursor`)} as freed_to
    from unnest($1::text[], $2::int8[]) a (address, cursor),
      lateral (select * from ${at('mailboxes')} where address = a.address limit 1) m
  ), rooms as materialized (
    select array(
      select case
        when b.bytes >= $10::int8 then 0
        when p.over_limit and (coalesce(b.envelopes, 0) > 0 or not (
          exists (select from ${at('links')} where mailbox = p.mailbox offset 0) or exists (
            select from ${at('mailboxes')} where address = p.mailbox and unread_from is distinct from 0 offset 0
          )
        )) then ${sql.lit(senderFull)}
        else greatest($9::int8 - coalesce(b.envelopes, 0), 0) end
      from unnest($6::text[], $7::bool[], $8::text[], $19::bool[])
        with ordinality p (mailbox, replies, sender, over_limit, n)
      left join lateral (
        select * from ${at('backlogs')}
        where mailbox = p.mailbox and replies = p.replies and sender = p.sender limit 1
      ) b on true order by p.n
    ) as rooms
  ), advanced as (
    insert into ${at('mailboxes')} as m (address, last_seq, freed_to, epoch, unread_from)
    select address, $3::int8 + max(added), max(freed_to), ${epoch(at)}, 0 from (
      select address, 0 as added, freed_to from acks
      union all select address, added, 0
      from unnest($4::text[], $5::int4[], $20::int4[], $21::int4[]) a (address, added, backlog, place)
      where place <= (select rooms from rooms)[backlog]
    ) touched group by address order by address collate "C"
    on conflict (address) do update set
      last_seq = excluded.last_seq + greatest(m.last_seq - $3::int8, 0),
      previous_seq = m.last_seq,
      freed_to = greatest(m.freed_to, excluded.freed_to),
      epoch = excluded.epoch,
      unread_from = coalesce(m.unread_from, case when m.epoch is distinct from excluded.epoch then m.last_seq + 1 end)
    returning address, last_seq, previous_seq, unread_from
  ), counters as materialized (
    select jsonb_object_agg(address, last_seq) as last_seqs,
      json_object_agg(address, json_build_array(previous_seq, last_seq, unread_from is null)) as spans
    from advanced
  ), stored as (
    insert into ${at('mail')} (address, seq, expires_at, sender, bytes)
    select address, ((select last_seqs from counters) -> address)::int8 - followers, expires_at, sender, bytes
    from (
      select unnest($11::text[]) as address, unnest($12::text[]) as sender, unnest($22::bytea[]) as bytes,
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
  /** Those who are over their limit in all mailboxes together. */
  fullSenders: ReadonlySet<string>;
  notice: { channel: string; payload: string };
}

/** For one sender in one mailbox. Either may be passed by what one commit adds on each edge. */
export interface BacklogLimits {
  maxBacklogEnvelopes: number;
  maxBacklogBytes: number;
}

/**
 * Finds the backlog that each envelope joins and its place among this commit's additions to it, both
 * counted from 1 as Postgres's arrays are. `openers` are the first for each address from each sender.
 */
function placeInBacklogs(envelopes: readonly Addressed[]) {
  const backlogs = new Map<string, { n: number; added: number; first: Addressed }>();
  const openers = new Map<string, { recipient: string; backlog: number; place: number }>();
  const places = envelopes.map((envelope) => {
    const { recipient, sender } = envelope;
    const key = `${mailboxOf(recipient)}\0${isReplyAddress(recipient)}\0${sender}`;
    let backlog = backlogs.get(key);
    if (!backlog)
      backlogs.set(key, (backlog = { n: backlogs.size + 1, added: 0, first: envelope }));
    const placed = { recipient, backlog: backlog.n, place: ++backlog.added };
    const pair = isReplyAddress(recipient) ? `${recipient}\0${sender}` : key;
    if (!openers.has(pair)) openers.set(pair, placed);
    return placed;
  });
  const firsts = [...backlogs.values()].map(({ first }) => first);
  return { firsts, places, openers: [...openers.values()] };
}

export async function commitExchange(
  queries: Sql,
  on: Queryable,
  work: Exchange,
): Promise<{ appended: Appended[]; fresh: FreshMail }> {
  const { envelopes, acks, now, limits, fullSenders, notice } = work;
  const { firsts, places, openers } = placeInBacklogs(envelopes);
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
    // Numbering from the clock spares most restores the moving of mail.
    now * 1000,
    pgArray('text', openers.map(({ recipient }) => recipient)),
    pgArray('int4', openers.map(({ recipient }) => added.get(recipient)!)),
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
    pgArray('int4', places.map(({ backlog }) => backlog)),
    pgArray('int4', places.map(({ place }) => place)),
    notice.channel,
    pgArray('bool', firsts.map(({ sender }) => fullSenders.has(sender))),
    pgArray('int4', openers.map(({ backlog }) => backlog)),
    pgArray('int4', openers.map(({ place }) => place)),
    // Last, or pg would copy it again to make room for the rest.
    pgArray('bytea', envelopes.map(({ bytes }) => bytes)),
  ];
  const [row] = await queries.run(exchange, values, on);
  const { rooms, spans } = row!;
  const fresh = new FreshMail();
  const appended = places.map(({ recipient, backlog, place }, index): Appended => {
    const room = rooms[backlog - 1]!;
    if (place > room) return room === senderFull ? 'sender full' : 'backlog full';
    const [previous, last, reconciled] = spans[recipient]!;
    if (reconciled) fresh.add(envelopes[index]!, last - followers[index]!, previous);
    return 'stored';
  });
  return { appended, fresh };
}
