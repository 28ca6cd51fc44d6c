import type { Page, PageLimits, Queryable } from '#protocol';
import { sql } from 'kysely';
import { pgArray } from '../database/pg-array.js';
import type { HotQuery, Sql } from '../database/sql.js';

export interface Position {
  address: string;
  cursor: number;
}

const pages: HotQuery<{ reader: number; seq: number; bytes: Uint8Array }> = (at) => sql`
  select r.n - 1 as reader, page.seq, page.bytes
  from unnest($1::text[], $2::int8[], $3::int4[], $4::int4[])
    with ordinality r (address, cursor, max_envelopes, max_bytes, n),
  lateral (
    select seq, bytes, sum(octet_length(bytes)) over (order by seq rows unbounded preceding) as total
    from (
      select seq, bytes from ${at('mail')}
      where address = r.address and seq >= r.cursor and coalesce(expires_at > $5::int8, true)
      order by seq limit r.max_envelopes
    ) next
  ) page
  where page.total <= r.max_bytes or page.total = octet_length(page.bytes)
  order by r.n, page.seq`;

const eventSeqTag = 12 << 3;

/** Of two values for one field protobuf keeps the last, so this overrides what the sender set. */
function withSequence(bytes: Uint8Array, seq: number): Uint8Array {
  const out = Buffer.allocUnsafe(bytes.length + 9);
  out.set(bytes);
  let at = bytes.length;
  out[at++] = eventSeqTag;
  for (; seq > 127; seq = Math.floor(seq / 128)) out[at++] = (seq % 128) + 128;
  out[at++] = seq;
  return out.subarray(0, at);
}

export function addToPage(page: Page, bytes: Uint8Array, seq: number): void {
  page.envelopes.push(withSequence(bytes, seq));
  page.nextCursor = seq + 1;
}

// prettier-ignore
const positionArrays = (positions: readonly Position[]) => [
  pgArray('text', positions.map(({ address }) => address)),
  pgArray('int8', positions.map(({ cursor }) => cursor)),
];

export async function readPages(
  queries: Sql,
  on: Queryable,
  readers: readonly (Position & PageLimits)[],
  now: number,
): Promise<Page[]> {
  // prettier-ignore
  const values = [
    ...positionArrays(readers),
    pgArray('int4', readers.map(({ maxEnvelopes }) => maxEnvelopes)),
    pgArray('int4', readers.map(({ maxBytes }) => maxBytes)),
    now,
  ];
  const found = readers.map(({ cursor }): Page => ({ envelopes: [], nextCursor: cursor }));
  for (const { reader, seq, bytes } of await queries.run(pages, values, on))
    addToPage(found[reader]!, bytes, seq);
  return found;
}

const withMail: HotQuery<{ address: string }> = (at) => sql`
  select r.address from unnest($1::text[], $2::int8[]) r (address, cursor),
  lateral (select from ${at('mail')} where address = r.address and seq >= r.cursor limit 1) found`;

/** The addresses that have something at or above their cursor. */
export async function findMail(queries: Sql, on: Queryable, positions: readonly Position[]) {
  const rows = await queries.run(withMail, positionArrays(positions), on);
  return rows.map(({ address }) => address);
}
