import { messageOf, ServerConnError } from '#base';
import { CompiledQuery, sql, type RawBuilder } from 'kysely';
import { commitDurably } from '../database/durability.js';
import { sqlStateOf } from '../database/errors.js';
import type { Part } from '../database/part.js';
import type { Qualify, Sql } from '../database/sql.js';
import { notify } from '../hints.js';
import { parts, type Changes } from './changes.js';

/** The caller's Kysely transaction, or a `pg` client on which the caller has begun one. */
export type Transaction =
  | { executeQuery(query: CompiledQuery<never>): Promise<{ rows: unknown[] }> }
  | { query(text: string, values: unknown[]): Promise<{ rows: unknown[] }> };

const inFailedTransaction = '25P02';

const notATransaction = (reason: string, cause?: unknown) =>
  new ServerConnError(
    'INVALID_ARGUMENT',
    `"transaction" must be an open Kysely transaction, or the pg client (not the pool) on which you ran BEGIN. Nothing was written: ${reason}`,
    cause === undefined ? {} : { cause },
  );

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
  throw new TypeError('it is neither.');
}

/**
 * Runs a query that does its work, and yields a row, only where `open` is true. Drivers differ in
 * what they tell, so Postgres is asked: two statements share an id only inside one transaction.
 *
 * The transaction is also made to commit durably. Its mail leaves as soon as it is visible, and must
 * not tell of something that a crash then undoes.
 */
async function whileOpen(
  queries: Sql,
  transaction: Transaction,
  query: (open: RawBuilder<unknown>) => RawBuilder<unknown>,
): Promise<void> {
  const id = sql`pg_current_xact_id()::text`;
  const begin = sql<{ id: string }>`select ${id} as id, ${sql.raw(commitDurably('transaction'))}`;
  const [first] = await queryIn(queries, transaction, begin).catch((error: unknown) => {
    const state = sqlStateOf(error);
    // Postgres's other errors are left as they are, for the caller's own rules about retrying.
    throw state && state !== inFailedTransaction ? error : notATransaction(messageOf(error), error);
  });
  const rows = await queryIn(queries, transaction, query(sql`${id} = ${first!.id}`));
  if (rows.length === 0) throw notATransaction('no transaction is open on it.');
}

/** Refuses whatever is not an open transaction. */
export const checkTransaction = (queries: Sql, transaction: Transaction) =>
  whileOpen(queries, transaction, (open) => sql`select 1 as open where ${open}`);

type Appendable = 'appended' | 'delayed' | 'posted';
type RowOf<Name extends Appendable> = NonNullable<Changes[Name]>[number];

/** Only appends, to tables without a unique id, so that the writer never waits for the caller. */
function appending(queries: Sql, name: Appendable, row: unknown, condition: RawBuilder<unknown>) {
  const part = parts[name] as unknown as Part<Record<string, unknown>>;
  const fields = row as Record<string, unknown>;
  const values = Object.entries(part.columns).map(
    ([column, type]) => sql`${fields[column]}::${sql.raw(type)} as ${sql.id(column)}`,
  );
  const at: Qualify = (table) =>
    queries.at(table === 'inbox' || table === 'outbox' ? `staged_${table}` : table);
  const write = part.write(at, sql`(select ${sql.join(values)}, 1 as n_ where ${condition}) u`);
  return sql`with written as (${write})
    select ${notify(queries.schema, part.hint!(fields))} where ${condition}`;
}

/** Adds a row as part of the caller's transaction. */
export const appendIn = <Name extends Appendable>(
  queries: Sql,
  transaction: Transaction,
  name: Name,
  row: RowOf<Name>,
) => whileOpen(queries, transaction, (open) => appending(queries, name, row, open));

/** Adds a row at once, for a process that has no writer. */
export async function append<Name extends Appendable>(queries: Sql, name: Name, row: RowOf<Name>) {
  await appending(queries, name, row, sql`true`).execute(queries.db);
}
