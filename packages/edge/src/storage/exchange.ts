import { isReplyAddress, mailboxOf } from '#base';
import { namedParameters, pgArray, type HotQuery, type Queryable, type Sql } from '#store';
import { sql } from 'kysely';
import { countChanges } from './backlogs.js';
import { FreshMail } from './fresh-mail.js';
import type { Addressed, Appended } from './mailboxes.js';
import { ackableTo, epoch } from './reconcile.js';

/** Where each address's counter stood before a commit, and where it stands after. */
type Spans = Record<string, [previous: number, last: number, reconciled: boolean]>;

/** A room of this size stands for a sender who is over its limit in all mailboxes together. */
const senderFull = -1;

// prettier-ignore
const parameters = namedParameters(
  'ackAddresses', 'ackCursors', 'maxBacklogEnvelopes', 'maxBacklogBytes', 'channel', 'hint', 'seqFloor',
  // Arrays with an entry for each backlog, which is one sender's mail or replies in one mailbox.
  'backlogMailboxes', 'backlogIsReplies', 'backlogSenders', 'backlogSenderIsFull',
  // For the first envelope to each address from each sender.
  'openerAddresses', 'openerCounts', 'openerBacklogs', 'openerPlaces',
  // For each envelope. The bytes are last, or pg would copy them again to make room for the rest.
  'recipients', 'senders', 'expiries', 'followers', 'backlogs', 'places', 'bytes',
);
const { $ } = parameters;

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
    from unnest(${$.ackAddresses}::text[], ${$.ackCursors}::int8[]) a (address, cursor),
      lateral (select * from ${at('mailboxes')} where address = a.address limit 1) m
  ), rooms as materialized (
    select array(
      select case
        when b.bytes >= ${$.maxBacklogBytes}::int8 then 0
        when p.over_limit and (coalesce(b.envelopes, 0) > 0 or not (
          exists (select from ${at('links')} where mailbox = p.mailbox offset 0)
          or exists (select from ${at('pollers')} where mailbox = p.mailbox offset 0) or exists (
            select from ${at('mailboxes')} where address = p.mailbox and unread_from is distinct from 0 offset 0
          )
        )) then ${sql.lit(senderFull)}
        else greatest(${$.maxBacklogEnvelopes}::int8 - coalesce(b.envelopes, 0), 0) end
      from unnest(${$.backlogMailboxes}::text[], ${$.backlogIsReplies}::bool[], ${$.backlogSenders}::text[], ${$.backlogSenderIsFull}::bool[])
        with ordinality p (mailbox, replies, sender, over_limit, n)
      left join lateral (
        select * from ${at('backlogs')}
        where mailbox = p.mailbox and replies = p.replies and sender = p.sender limit 1
      ) b on true order by p.n
    ) as rooms
  ), advanced as (
    insert into ${at('mailboxes')} as m (address, last_seq, freed_to, epoch, unread_from)
    select address, ${$.seqFloor}::int8 + max(added), max(freed_to), ${epoch(at)}, 0 from (
      select address, 0 as added, freed_to from acks
      union all select address, added, 0
      from unnest(${$.openerAddresses}::text[], ${$.openerCounts}::int4[], ${$.openerBacklogs}::int4[], ${$.openerPlaces}::int4[]) a (address, added, backlog, place)
      where place <= (select rooms from rooms)[backlog]
    ) touched group by address order by address collate "C"
    on conflict (address) do update set
      last_seq = excluded.last_seq + greatest(m.last_seq - ${$.seqFloor}::int8, 0),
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
      select unnest(${$.recipients}::text[]) as address, unnest(${$.senders}::text[]) as sender, unnest(${$.bytes}::bytea[]) as bytes,
        unnest(${$.expiries}::int8[]) as expires_at, unnest(${$.followers}::int4[]) as followers,
        unnest(${$.backlogs}::int4[]) as backlog, unnest(${$.places}::int4[]) as place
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
  select rooms, (select count(pg_notify(${$.channel}, ${$.hint})) where exists (select from stored)),
    spans from rooms, counters`;

export interface Exchange {
  envelopes: readonly Addressed[];
  /** Address to cursor. */
  acks: ReadonlyMap<string, number>;
  now: number;
  limits: BacklogLimits;
  /** Those who are over their limit in all mailboxes together. */
  fullSenders: ReadonlySet<string>;
  hint: { channel: string; payload: string };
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
  const { envelopes, acks, now, limits, fullSenders, hint } = work;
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
  const values = parameters.values({
    ackAddresses: pgArray('text', [...acks.keys()]),
    ackCursors: pgArray('int8', [...acks.values()]),
    backlogMailboxes: pgArray('text', firsts.map(({ recipient }) => mailboxOf(recipient))),
    backlogIsReplies: pgArray('bool', firsts.map(({ recipient }) => isReplyAddress(recipient))),
    backlogSenders: pgArray('text', firsts.map(({ sender }) => sender)),
    backlogSenderIsFull: pgArray('bool', firsts.map(({ sender }) => fullSenders.has(sender))),
    maxBacklogEnvelopes: limits.maxBacklogEnvelopes,
    maxBacklogBytes: limits.maxBacklogBytes,
    openerAddresses: pgArray('text', openers.map(({ recipient }) => recipient)),
    openerCounts: pgArray('int4', openers.map(({ recipient }) => added.get(recipient)!)),
    openerBacklogs: pgArray('int4', openers.map(({ backlog }) => backlog)),
    openerPlaces: pgArray('int4', openers.map(({ place }) => place)),
    channel: hint.channel,
    hint: hint.payload,
    // Numbering from the clock spares most restores the moving of mail.
    seqFloor: now * 1000,
    recipients: pgArray('text', envelopes.map(({ recipient }) => recipient)),
    senders: pgArray('text', envelopes.map(({ sender }) => sender)),
    expiries: pgArray('int8', envelopes.map(({ expiresAtMs }) => Math.ceil(expiresAtMs) || null)),
    followers: pgArray('int4', followers),
    backlogs: pgArray('int4', places.map(({ backlog }) => backlog)),
    places: pgArray('int4', places.map(({ place }) => place)),
    bytes: pgArray('bytea', envelopes.map(({ bytes }) => bytes)),
  });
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
