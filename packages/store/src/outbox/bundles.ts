import { sql } from 'kysely';

/** Two fill a page. */
const maxBundleBytes = 3900;

/** The small envelopes that one commit posts to a lane share a row, since Postgres pays by the row. */
export interface Bundle {
  /** One envelope, or several end to end. */
  envelope: Uint8Array;
  /** The sizes of several, as a JSON array. */
  sizes: string | null;
}

export interface Lane {
  mailbox: string;
  recipient: string;
}

/** For a query that counts what waits in any table. */
export const messagesInRow = (table: string) =>
  table === 'outbox' ? sql`coalesce(json_array_length(sizes), 1)` : sql`1`;

export const join = (envelopes: Uint8Array[]): Bundle =>
  envelopes.length === 1
    ? { envelope: envelopes[0]!, sizes: null }
    : {
        envelope: Buffer.concat(envelopes),
        sizes: JSON.stringify(envelopes.map(({ length }) => length)),
      };

/** Takes rows of one envelope each, and keeps the order of each lane. */
export function bundle<Row extends Lane & Bundle>(rows: readonly Row[]): Row[] {
  const bundles: { first: Row; envelopes: Uint8Array[]; bytes: number }[] = [];
  const latest = new Map<string, (typeof bundles)[number]>();
  for (const row of rows) {
    let open = latest.get(row.recipient);
    if (
      !open ||
      open.first.mailbox !== row.mailbox ||
      open.bytes + row.envelope.length > maxBundleBytes
    ) {
      bundles.push((open = { first: row, envelopes: [], bytes: 0 }));
      latest.set(row.recipient, open);
    }
    open.envelopes.push(row.envelope);
    open.bytes += row.envelope.length;
  }
  return bundles.map(({ first, envelopes }) => ({ ...first, ...join(envelopes) }));
}

/** One envelope of a row that has been taken. */
export class StoredItem {
  /** It was confirmed, or refused for good. */
  settled = false;

  constructor(
    readonly recipient: string,
    readonly seq: number,
    readonly bytes: Uint8Array,
    /** The items of its row, itself among them. */
    readonly row: readonly StoredItem[],
  ) {}
}

export type TakenRow = Bundle & { recipient: string; seq: number };

export function itemsOf({ recipient, seq, envelope, sizes }: TakenRow): StoredItem[] {
  const items: StoredItem[] = [];
  let at = 0;
  for (const size of sizes === null ? [envelope.length] : (JSON.parse(sizes) as number[]))
    items.push(new StoredItem(recipient, seq, envelope.subarray(at, (at += size)), items));
  return items;
}
