import { ServerConnError } from '#base';
import type { DatabaseSource } from '#store';
import { Option, type Command } from 'commander';

export interface DatabaseFlags {
  database?: string;
  dataDir?: string;
  schema?: string;
}

export const withDatabaseFlags = (command: Command): Command =>
  command
    .option('--database <url>', 'a Postgres URL (default: $DATABASE_URL)')
    .addOption(new Option('--data-dir <dir>', 'use the embedded Postgres').conflicts('database'))
    .option('--schema <name>', 'the Postgres schema (default: serverconn)');

export function databaseOf({ database, dataDir }: DatabaseFlags): DatabaseSource {
  if (dataDir !== undefined) return { directory: dataDir };
  const url = database ?? process.env.DATABASE_URL;
  if (url) return url;
  throw new ServerConnError(
    'INVALID_OPTIONS',
    'Name a database: --database URL, --data-dir DIR, or the variable DATABASE_URL.',
  );
}
