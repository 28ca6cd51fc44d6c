import { sql, type RawBuilder } from 'kysely';
import type { Hint } from '../hints.js';
import type { Qualify } from './sql.js';

export type ColumnType = 'text' | 'int4' | 'int8' | 'bool' | 'bytea';

/** One kind of write in a commit. Its rows travel as one array for each column. */
export interface Part<Row> {
  columns: { [Column in keyof Row]-?: ColumnType };
  /** Makes fewer rows of those that one commit has gathered. Not for a part that can be stale. */
  merge?(rows: readonly Row[]): Row[];
  /** `rows` is a from-item named `u`, with the columns and their position `n_`. */
  write(at: Qualify, rows: RawBuilder<unknown>): RawBuilder<unknown>;
  /** The write yields one row for each of its own, or else the commit is aborted. */
  counted?: true;
  /** True of a row `u` that made the commit abort. */
  stale?(at: Qualify): RawBuilder<unknown>;
  /** Whom to wake once the row has committed. */
  hint?(row: Row): Hint;
}

export const part = <Row>(definition: Part<Row>) => definition;

/** The from-item for a part whose first array is parameter number `first`. */
export function unnest(columns: Record<string, ColumnType>, first: number): RawBuilder<unknown> {
  const arrays = Object.values(columns).map((type, index) => `$${first + index}::${type}[]`);
  const names = Object.keys(columns).map((name) => `"${name}"`);
  return sql.raw(`unnest(${arrays.join(', ')}) with ordinality as u(${names.join(', ')}, n_)`);
}

/**
 * The from-item and condition for changing the rows `t` of a table that `key` finds. A plain join
 * that was planned while the table was empty walks the whole table for as long as the plan is kept.
 * A row may change between the probe and the write, so any other condition goes after this.
 */
export const byKeyLookup = (
  table: RawBuilder<unknown>,
  rows: RawBuilder<unknown>,
  key: RawBuilder<unknown>,
) => sql`
  (select u.*, t.ctid as tid from ${rows}, lateral (select ctid from ${table} t where ${key} offset 0) t) u
  where t.ctid = u.tid`;
