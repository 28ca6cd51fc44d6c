import { pgArray, type HotQuery, type Queryable, type Sql } from '#store';
import { extendEnvelope } from '#wire';
import { sql } from 'kysely';
import type { Page, PageLimits } from './mailboxes.js';
import { needsReconciling, positionArrays, reconcile, type Position } from './reconcile.js';

export interface StoredMail {
  seq: number;
  bytes: Uint8Array;
  expiresAtMs: number | null;
}

/** A reader that must reconcile first gets one row, with no bytes. */
const pages: HotQuery<{ reader: number } & (StoredMail | { bytes: null })> = (at) => sql`
  with readers as materialized (
    select *, ${needsReconciling(at, sql`r`)} as unreconciled
    from unnest($1::text[], $2::int8[], $3::int4[], $4::int4[])
      with ordinality r (address, cursor, max_envelopes, max_bytes, n)
  )
  select r.n - 1 as reader, page.seq, page.bytes, page.expires_at as "expiresAtMs"
  from readers r left join lateral (
    select *, sum(octet_length(bytes)) over (order by seq rows unbounded preceding) as total
    from (
      select seq, bytes, expires_at from ${at('mail')}
      where not r.unreconciled and address = r.address and seq >= r.cursor
        and coalesce(expires_at > $5::int8, true)
      order by seq limit r.max_envelopes
    ) next
  ) page on true
  where r.unreconciled or page.total <= r.max_bytes or page.total = octet_length(page.bytes)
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

export function addToPage(page: Page, { seq, bytes, expiresAtMs }: StoredMail, now: number): void {
  const timed = expiresAtMs ? extendEnvelope(bytes, { timeLeftMs: expiresAtMs - now }) : bytes;
  page.envelopes.push(withSequence(timed, seq));
  page.nextCursor = seq + 1;
}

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
  const places: number[] = [];
  for (const row of await queries.run(pages, values, on)) {
    if (row.bytes === null) places.push(row.reader);
    else addToPage(found[row.reader]!, row, now);
  }
  if (places.length === 0) return found;
  const unreconciled = places.map((place) => readers[place]!);
  await reconcile(queries, on, unreconciled);
  const again = await readPages(queries, on, unreconciled, now);
  places.forEach((place, index) => (found[place] = again[index]!));
  return found;
}

const withMail: HotQuery<{ address: string }> = (at) => sql`
  select r.address from unnest($1::text[], $2::int8[]) r (address, cursor)
  where exists (select from ${at('mail')} where address = r.address and seq >= r.cursor offset 0)
    or ${needsReconciling(at, sql`r`)}`;

/** The addresses that may have something for a reader at their cursor. */
export async function findMail(queries: Sql, on: Queryable, positions: readonly Position[]) {
  const rows = await queries.run(withMail, positionArrays(positions), on);
  return rows.map(({ address }) => address);
}
