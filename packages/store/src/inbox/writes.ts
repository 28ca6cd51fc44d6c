import { hash } from 'node:crypto';
import { nameProblem } from '#protocol';
import { sql, type RawBuilder } from 'kysely';
import { part, probing } from '../commit/part.js';
import type { Qualify } from '../database/sql.js';
import type { RuntimeTables } from '../schema/runtime-tables.js';

/** What waits in the inbox for one key of one queue. Its consumer gives `kind` a meaning. */
export type Entry = Omit<RuntimeTables['staged_inbox'], 'seq' | 'created_at'>;

export interface Receipt {
  queue: string;
  key: string;
  sender: string;
  id: string;
  answer: Uint8Array | null;
  expiresAt: number;
}

export const digest = (...parts: string[]) =>
  hash('sha256', JSON.stringify(parts), 'base64url').slice(0, 32);

/** Any id as one that can be stored and indexed. */
export const receiptId = (id: string) =>
  id.length <= 128 && nameProblem(id) === undefined ? id : `sha256:${digest(id)}`;

/** A unit separator and the start of the method's digest. */
const scope = { mark: '\x1f', length: 9 };

/**
 * The receipt of an event that came as mail, where one id may be used for several methods. The id
 * stays first, so that rising ids are still appended to the index.
 */
export const scopedId = (id: string, route: string) =>
  receiptId(id) + scope.mark + digest(route).slice(0, scope.length - 1);

/** Format 1 wrote such receipts without their method. Each still stands for its id, until it expires. */
export const unscopedId = (id: string) =>
  id.at(-scope.length) === scope.mark ? id.slice(0, -scope.length) : undefined;

/** The receipt of the entry `i`, by either id, as a from-item with `found` and `answer`. */
export const receiptOfEntry = (at: Qualify) => sql`lateral (
  select true as found, answer from ${at('receipts')} r
  where r.id in (i.id, case when left(right(i.id, ${sql.lit(scope.length)}), 1) = ${sql.lit(scope.mark)} and i.sender <> ''
      then left(i.id, ${sql.lit(-scope.length)}) end)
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

/** Entries that go ahead of all that waits. Their numbers are below zero, and come from `firstSeq`. */
export const prepended = part<Entry & { seq: number }>({
  columns: { ...appended.columns, seq: 'int8' },
  write: (at, rows) => sql`
    insert into ${at('inbox')} (queue, key, seq, kind, sender, id, ticket, body, meta) overriding system value
    select queue, key, seq, kind, sender, id, ticket, body, meta from ${rows}`,
  hint: ({ queue, key }) => [queue, key],
});

let lastFirstSeq = Number.MIN_SAFE_INTEGER;

/** Rises within this process. Between processes it goes by their clocks, with a random part to keep them apart. */
export function firstSeq(now: number): number {
  const byClock =
    Number.MIN_SAFE_INTEGER + (now % 2 ** 42) * 1000 + Math.floor(Math.random() * 1000);
  return (lastFirstSeq = Math.max(lastFirstSeq + 1, byClock));
}

const sameEntry = sql`t.queue = u.queue and t.key = u.key and t.seq = u.seq`;

export const consumed = part<{ queue: string; key: string; seq: number }>({
  columns: { ...place, seq: 'int8' },
  write: (at, rows) =>
    sql`delete from ${at('inbox')} t using ${probing(at('inbox'), rows, sameEntry)} returning 1`,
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

/** Written on the bet that the id is new. A duplicate breaks the primary key and aborts. */
export const receipts = part<Receipt>({
  columns: { ...receiptColumns, expiresAt: 'int8' },
  write: (at, rows) => sql`
    insert into ${at('receipts')} select queue, key, sender, id, answer, "expiresAt" from ${rows}`,
  stale: hasReceipt,
});

/** The same bet, for an entry that was turned down and so leaves no receipt. */
export const newIds = part<Pick<Entry, 'queue' | 'key' | 'sender' | 'id'>>({
  columns: { ...place, sender: 'text', id: 'text' },
  write: (at, rows) => sql`select from ${rows} where not ${hasReceipt(at)}`,
  counted: true,
  stale: hasReceipt,
});

/** For a request that was told to ask again, and so must not be taken for a duplicate when it does. */
export const withdrawnReceipts = part<Pick<Receipt, 'queue' | 'key' | 'sender' | 'id'>>({
  columns: { ...place, sender: 'text', id: 'text' },
  write: (at, rows) => sql`
    delete from ${at('receipts')} t using ${probing(at('receipts'), rows, sameReceipt)} and t.answer is null`,
});

/** The first answer to a request stands. */
export const answers = part<Omit<Receipt, 'expiresAt'>>({
  columns: receiptColumns,
  write: (at, rows) => sql`
    update ${at('receipts')} t set answer = u.answer
    from ${probing(at('receipts'), rows, sameReceipt)} and t.answer is null`,
});
