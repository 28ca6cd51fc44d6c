import { shardOf } from '#durable/storage';
import type { Built } from '#wire';
import { sql } from 'kysely';
import { byKeyLookup, part } from '../database/part.js';
import { topics } from '../hints.js';
import { bundle, join, type Bundle, type Lane, type StoredItem } from './bundles.js';

export interface OutboxRow extends Lane, Bundle {
  shard: number;
}

export const outboxRow = ({ sender, recipient, bytes }: Built): OutboxRow => ({
  mailbox: sender,
  recipient,
  shard: shardOf(recipient),
  sizes: null,
  envelope: bytes,
});

export const posted = part<OutboxRow>({
  columns: { mailbox: 'text', recipient: 'text', shard: 'int4', sizes: 'text', envelope: 'bytea' },
  merge: bundle,
  write: (at, rows) => sql`
    insert into ${at('outbox')} (mailbox, recipient, shard, sizes, envelope)
    select mailbox, recipient, shard, sizes::json, envelope from ${rows} order by n_`,
  hint: ({ mailbox, recipient }) => [topics.outbox(mailbox), recipient],
});

type Place = Lane & { seq: number };

const placeColumns = { mailbox: 'text', recipient: 'text', seq: 'int8' } as const;
const samePlace = sql`t.mailbox = u.mailbox and t.recipient = u.recipient and t.seq = u.seq`;

export const sent = part<Place>({
  columns: placeColumns,
  write: (at, rows) => sql`
    delete from ${at('outbox')} t using ${byKeyLookup(at('outbox'), rows, samePlace)}`,
});

/** Of two senders that overlap, one may put back what the other has sent. Neither can lose any. */
export const partlySent = part<Place & Bundle>({
  columns: { ...placeColumns, sizes: 'text', envelope: 'bytea' },
  write: (at, rows) => sql`
    update ${at('outbox')} t set sizes = u.sizes::json, envelope = u.envelope
    from ${byKeyLookup(at('outbox'), rows, samePlace)}`,
});

/** The changes that take these items out of the outbox. */
export function settleItems(mailbox: string, items: readonly StoredItem[]) {
  const changes = { sent: [] as Place[], partlySent: [] as (Place & Bundle)[] };
  for (const item of items) item.settled = true;
  for (const row of new Set(items.map((item) => item.row))) {
    const { recipient, seq } = row[0]!;
    const left = row.filter(({ settled }) => !settled).map(({ bytes }) => bytes);
    if (left.length === 0) changes.sent.push({ mailbox, recipient, seq });
    else changes.partlySent.push({ mailbox, recipient, seq, ...join(left) });
  }
  return changes;
}
