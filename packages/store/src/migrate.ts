import { quote, ServerConnError } from '#base';
import type { Sql } from './database/sql.js';
import { createMailboxTables } from './schema/mailbox-tables.js';
import { createRuntimeTables } from './schema/runtime-tables.js';
import { secondMigration } from './schema/second-migration.js';

interface Migration {
  /** The oldest schema version whose code still works once this has run. */
  oldestReader: number;
  /** Runs with the store's schema as its search path. */
  statements: string;
}

const createClock = `
  create function now_ms() returns bigint language sql stable
    as 'select (extract(epoch from statement_timestamp()) * 1000)::bigint';`;

const migrations: Migration[] = [
  { oldestReader: 1, statements: createClock + createRuntimeTables + createMailboxTables },
  { oldestReader: 2, statements: secondMigration },
];

export const schemaVersion = migrations.length;

/** Safe to run again, and from many processes at once: they take turns, and all but one do nothing. */
export function migrationScript(schema: string): string {
  const steps = migrations.map(
    ({ oldestReader, statements }, index) => `
do $migration$ begin if not exists (select from migrations where version = ${index + 1}) then
${statements}
  insert into migrations values (${index + 1}, ${oldestReader});
end if; end $migration$;`,
  );
  // Creating a schema needs a right on the database even with "if not exists".
  return `set transaction isolation level read committed;
select pg_advisory_xact_lock(hashtext('serverconn migrate'), hashtext('${schema}'));
do $$ begin if to_regnamespace('"${schema}"') is null then create schema "${schema}"; end if; end $$;
set local search_path to "${schema}";
create table if not exists migrations (version integer primary key, oldest_reader integer not null);
${steps.join('\n')}
`;
}

/** How many migrations the schema lacks. Throws if it is too new for this code. */
export async function pendingMigrations({ db, database, schema }: Sql): Promise<number> {
  const found = await database.query({
    text: `select from pg_tables where schemaname = $1 and tablename = 'migrations'`,
    values: [schema],
  });
  const applied = found.length > 0 ? await db.selectFrom('migrations').selectAll().execute() : [];
  const needed = Math.max(0, ...applied.map((migration) => migration.oldest_reader));
  if (needed > schemaVersion) {
    throw new ServerConnError(
      'SCHEMA_TOO_NEW',
      `The schema ${quote(schema)} needs code of schema version ${needed} or later, and this is version ${schemaVersion}. Upgrade xstate-serverconn.`,
    );
  }
  return Math.max(0, schemaVersion - applied.length);
}

/** A schema that is current is only read, so an application's role needs no right to change it. */
export async function migrate(sql: Sql): Promise<void> {
  if ((await pendingMigrations(sql)) > 0) await sql.database.script(migrationScript(sql.schema));
}
