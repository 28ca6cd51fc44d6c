import { createHash } from 'node:crypto';
import {
  Kysely,
  PostgresAdapter,
  PostgresIntrospector,
  PostgresQueryCompiler,
  sql,
  type Compilable,
  type Driver,
  type RawBuilder,
} from 'kysely';
import type { Tables } from '../schema/tables.js';
import type { Database, Queryable, Statement } from './database.js';

/** Names a table or function in the store's schema. */
export type Qualify = (
  name: keyof Tables | 'now_ms' | 'abort_commit' | 'reconcile',
) => RawBuilder<unknown>;

/** A query that runs often: compiled once per schema, and prepared once per connection. */
export type HotQuery<Row> = (at: Qualify) => RawBuilder<Row>;

/** For a hot query with too many parameters to count: its text says `$.name` in place of `$1`. */
export function namedParameters<const Name extends string>(...names: Name[]) {
  const entries = names.map((name, index) => [name, sql.raw(`$${index + 1}`)]);
  return {
    $: Object.fromEntries(entries) as Record<Name, RawBuilder<unknown>>,
    values: (given: Record<Name, unknown>) => names.map((name) => given[name]),
  };
}

/** The store's queries, on one schema of one database. */
export class Sql {
  /** For queries that run seldom. */
  readonly db: Kysely<Tables>;
  readonly at: Qualify = (name) => sql.id(this.schema, name);
  readonly #compiled = new WeakMap<HotQuery<unknown>, { name: string; text: string }>();

  constructor(
    readonly database: Database,
    readonly schema: string,
  ) {
    this.db = new Kysely<Tables>({
      dialect: {
        createAdapter: () => new PostgresAdapter(),
        createQueryCompiler: () => new PostgresQueryCompiler(),
        createIntrospector: (db) => new PostgresIntrospector(db),
        createDriver: () => driverOver(database),
      },
    }).withSchema(schema);
  }

  /** A hot query writes its own `$1`, `$2`, and takes their values here. */
  statement(query: HotQuery<unknown>, values: readonly unknown[]): Statement {
    let compiled = this.#compiled.get(query);
    if (!compiled) {
      const text = query(this.at).compile(this.db).sql;
      const name = `serverconn_${createHash('sha256').update(text).digest('hex').slice(0, 24)}`;
      this.#compiled.set(query, (compiled = { name, text }));
    }
    return { name: compiled.name, text: compiled.text, values };
  }

  run<Row>(query: HotQuery<Row>, values: readonly unknown[], on: Queryable = this.database) {
    return on.query<Row>(this.statement(query, values));
  }

  /** Runs a built query on a particular connection. */
  runOn<Row>(on: Queryable, query: Compilable<Row>) {
    const { sql: text, parameters: values } = query.compile();
    return on.query<Row>({ text, values });
  }
}

function driverOver(database: Database): Driver {
  const nothing = async () => {};
  const unsupported = (): never => {
    throw new Error('Each of the store’s statements is a transaction of its own.');
  };
  return {
    init: nothing,
    destroy: nothing,
    releaseConnection: nothing,
    beginTransaction: unsupported,
    commitTransaction: unsupported,
    rollbackTransaction: unsupported,
    acquireConnection: async () => ({
      executeQuery: async ({ sql: text, parameters: values }) => ({
        rows: await database.query({ text, values }),
      }),
      streamQuery: unsupported,
    }),
  };
}
