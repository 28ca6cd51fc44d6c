import { messageOf, type Logger } from '#base';
import pg from 'pg';
import * as v from 'valibot';
import { borrowDatabase } from './borrowed-database.js';
import type { Database } from './database.js';
import { EmbeddedDatabase } from './embedded/embedded-database.js';
import type { PostgresPool } from './server/connection.js';
import { ServerDatabase } from './server/server-database.js';

/** A Postgres URL, your own `pg.Pool`, or a directory for the embedded Postgres. */
export type DatabaseSource = string | PostgresPool | { directory: string } | Database;

const has = (value: unknown, ...names: string[]) => names.every((name) => name in Object(value));
const isDatabase = (source: unknown): source is Database => has(source, 'script', 'connect');
const isPool = (source: unknown): source is PostgresPool => has(source, 'connect', 'options', 'on');

const choices =
  'a Postgres URL (postgres://user:password@host/name), a pg.Pool, or { directory } for the embedded database';

function urlProblem(url: string): string | undefined {
  if (/^["']/.test(url)) return 'begins with a quotation mark. Remove those around it';
  if (!/^postgres(ql)?:\/\//.test(url)) return `must be ${choices}`;
  // A URL like this would parse, but with the user as its host and the password in its database's name.
  if (/^\w+:\/\/[^/?@]*:\d*\/[^?]*@/.test(url))
    return 'has "/" in its password. Percent-encode it as %2F';
  try {
    // Parses the URL and reads the certificates that it names. It does not connect.
    new pg.Client(url);
    return undefined;
  } catch (error) {
    return `is not a usable URL (${messageOf(error)}). Percent-encode any special characters in its password`;
  }
}

function sourceProblem(source: unknown): string | undefined {
  if (source === undefined || source === '') return `is required: give ${choices}`;
  if (typeof source === 'string') return urlProblem(source);
  if (isDatabase(source) || isPool(source)) return undefined;
  const { directory, ...rest } = Object(source) as { directory?: unknown };
  const isDirectory = typeof directory === 'string' && directory !== '';
  return isDirectory && Object.keys(rest).length === 0 ? undefined : `must be ${choices}`;
}

export const databaseOption = v.pipe(
  v.unknown(),
  // A URL that was read from a file, or pasted, often has white space around it.
  v.transform((source) => (typeof source === 'string' ? source.trim() : source)),
  v.custom<DatabaseSource>(
    (source) => sourceProblem(source) === undefined,
    ({ input }) => sourceProblem(input) ?? '',
  ),
);

/** The name is pasted into SQL between quotes. */
export const schemaOption = v.optional(
  v.pipe(
    v.string(),
    v.regex(/^[\w-]{1,63}$/, 'must be 1 to 63 ASCII letters, digits, "_" or "-"'),
    v.check(
      (name) => !name.startsWith('pg_'),
      'must not start with "pg_", which Postgres reserves',
    ),
  ),
  'serverconn',
);

/** Connects at first use. Closing it never ends a pool or a `Database` that was passed in. */
export function openDatabase(
  source: DatabaseSource,
  { logger, timeoutMs = 30_000 }: { logger: Logger; timeoutMs?: number },
): Database {
  if (isDatabase(source)) return borrowDatabase(source);
  if (typeof source === 'string' || isPool(source)) {
    return new ServerDatabase(source, logger, timeoutMs);
  }
  return new EmbeddedDatabase(source.directory);
}

/** An embedded Postgres that keeps nothing, for tests. */
export const openMemoryDatabase = (): Database => new EmbeddedDatabase();
