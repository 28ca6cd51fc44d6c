import { ServerConnError } from '#protocol';
import { CompiledQuery, sql, type RawBuilder } from 'kysely';
import type { Qualify, Sql } from '../database/sql.js';
import { notify } from '../hints.js';
import { parts, type Changes } from './changes.js';
import type { Part } from './part.js';

/** The caller's Kysely transaction, or a `pg` client on which the caller has begun one. */
export type Transaction =
  | { executeQuery(query: CompiledQuery<never>): Promise<{ rows: unknown[] }> }
  | { query(text: string, values: unknown[]): Promise<{ rows: unknown[] }> };

export async function queryIn<Row>(
  queries: Sql,
  transaction: Transaction,
  query: RawBuilder<Row>,
): Promise<Row[]> {
  const { sql: text, parameters } = query.compile(queries.db);
  const handle = Object(transaction) as Transaction;
  if ('executeQuery' in handle) {
    const raw = CompiledQuery.raw(text, [...parameters]) as CompiledQuery<never>;
    return (await handle.executeQuery(raw)).rows as Row[];
  }
  // A pool would run the statement on any connection, outside the caller's transaction.
  if ('query' in handle && !('totalCount' in handle)) {
    return (await handle.query(text, [...parameters])).rows as Row[];
  }
  throw new ServerConnError(
    'INVALID_ARGUMENT',
    '"transaction" must be a Kysely transaction, or the pg client (not the pool) on which you ran BEGIN.',
  );
}

type Appendable = 'appended' | 'delayed' | 'posted';

/** Only appends, to tables without a unique id, so that the writer never waits for the caller. */
export async function appendIn<Name extends Appendable>(
  queries: Sql,
  transaction: Transaction,
  name: Name,
  row: NonNullable<Changes[Name]>[number],
): Promise<void> {
  const part = parts[name] as unknown as Part<Record<string, unknown>>;
  const fields = row as unknown as Record<string, unknown>;
  const values = Object.entries(part.columns).map(
    ([column, type]) => sql`${fields[column]}::${sql.raw(type)} as ${sql.id(column)}`,
  );
  const at: Qualify = (table) =>
    queries.at(table === 'inbox' || table === 'outbox' ? `staged_${table}` : table);
  const write = part.write(at, sql`(select ${sql.join(values)}, 1 as n_) u`);
  await queryIn(
    queries,
    transaction,
    sql`with written as (${write}) select ${notify(queries.schema, part.hint!(fields))}`,
  );
}
