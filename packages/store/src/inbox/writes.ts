import { idScope } from '#base';
import type { Entry, Receipt } from '#durable/storage';
import { sql, type RawBuilder } from 'kysely';
import { byKeyLookup, part } from '../database/part.js';
import type { Qualify } from '../database/sql.js';

export interface ReceiptRow extends Receipt {
  queue: string;
  key: string;
  expiresAt: number;
}

/** The receipt of the entry `i`, by its id or by format 1's id without the method, as a from-item with `found` and `answer`. */
export const receiptOfEntry = (at: Qualify) => sql`lateral (
  select true as found, answer from ${at('receipts')} r
  where r.id in (i.id, case when left(right(i.id, ${sql.lit(idScope.length)}), 1) = ${sql.lit(idScope.mark)} and i.sender <> ''
      then left(i.id, ${sql.lit(-idScope.length)}) end)
    and r.key = i.key and r.queue = i.queue and r.sender = i.sender limit 1
)`;

const hourMs = 3_600_000;

/** Rounded up to the hour, so that the expiry index holds each time once. */
export const receiptExpiry = (now: number, windowMs: number) =>
  Math.ceil((now + windowMs) / hourMs) * hourMs;

const place = { queue: 'text', key: 'text' } as const;

export const appended = part<Entry>({
  columns: {
    ...place,
    kind: 'text',
    sender: 'text',
    id: 'text',
    ticket: 'text',
    body: 'text',
    meta: 'text',
  },
  write: (at, rows) => sql`
    insert into ${at('inbox')} (queue, key, kind, sender, id, ticket, body, meta)
    select queue, key, kind, sender, id, ticket, body, meta from ${rows} order by n_`,
  hint: ({ queue, key }) => [queue, key],
});

/** Entries that go ahead of all that waits. Their numbers are below zero. */
export const prepended = part<Entry & { seq: number }>({
  columns: { ...appended.columns, seq: 'int8' },
  write: (at, rows) => sql`
    insert into ${at('inbox')} (queue, key, seq, kind, sender, id, ticket, body, meta) overriding system value
    select queue, key, seq, kind, sender, id, ticket, body, meta from ${rows}`,
  hint: ({ queue, key }) => [queue, key],
});

const sameEntry = sql`t.queue = u.queue and t.key = u.key and t.seq = u.seq`;

export const consumed = part<{ queue: string; key: string; seq: number }>({
  columns: { ...place, seq: 'int8' },
  write: (at, rows) =>
    sql`delete from ${at('inbox')} t using ${byKeyLookup(at('inbox'), rows, sameEntry)} returning 1`,
  counted: true,
  stale: (at) => sql`not exists (select from ${at('inbox')} t where ${sameEntry} offset 0)`,
});

/** The offset keeps this a probe by key, whatever the planner believes about the table's size. */
export const waitingRows = (at: Qualify, queue: RawBuilder<unknown>) =>
  sql`select from ${at('inbox')} i where i.queue = ${queue} and i.key = u.key offset 0`;

const lengthHolds = (at: Qualify) =>
  sql`(select count(*) from (${waitingRows(at, sql`u.queue`)} limit u.length + 1) w) = u.length`;

/** Shows that nothing waits but what this commit consumes, so that an event may skip the inbox. */
export const inboxLengths = part<{ queue: string; key: string; length: number }>({
  columns: { ...place, length: 'int4' },
  write: (at, rows) => sql`select from ${rows} where ${lengthHolds(at)}`,
  counted: true,
  stale: (at) => sql`not ${lengthHolds(at)}`,
});

const receiptColumns = { ...place, sender: 'text', id: 'text', answer: 'bytea' } as const;
const sameReceipt = sql`t.queue = u.queue and t.key = u.key and t.sender = u.sender and t.id = u.id`;

const hasReceipt = (at: Qualify) =>
  sql`exists (select from ${at('receipts')} t where ${sameReceipt} offset 0)`;

/** Written without first reading the id. A duplicate breaks the primary key, and aborts the commit. */
export const receipts = part<ReceiptRow>({
  columns: { ...receiptColumns, expiresAt: 'int8' },
  write: (at, rows) => sql`
    insert into ${at('receipts')} select queue, key, sender, id, answer, "expiresAt" from ${rows}`,
  stale: hasReceipt,
});

/** Checks that an id is new, for an entry that was turned down and so leaves no receipt. */
export const newIds = part<Pick<Entry, 'queue' | 'key' | 'sender' | 'id'>>({
  columns: { ...place, sender: 'text', id: 'text' },
  write: (at, rows) => sql`select from ${rows} where not ${hasReceipt(at)}`,
  counted: true,
  stale: hasReceipt,
});

/** For a request that was told to ask again, and so must not be taken for a duplicate when it does. */
export const withdrawnReceipts = part<Pick<ReceiptRow, 'queue' | 'key' | 'sender' | 'id'>>({
  columns: { ...place, sender: 'text', id: 'text' },
  write: (at, rows) => sql`
    delete from ${at('receipts')} t using ${byKeyLookup(at('receipts'), rows, sameReceipt)} and t.answer is null`,
});

/** The first answer to a request stands. */
export const answers = part<Omit<ReceiptRow, 'expiresAt'>>({
  columns: receiptColumns,
  write: (at, rows) => sql`
    update ${at('receipts')} t set answer = u.answer
    from ${byKeyLookup(at('receipts'), rows, sameReceipt)} and t.answer is null`,
});
