import { parseOptions } from '#base';
import * as v from 'valibot';
import { withProgress } from '../terminal/dialogue.js';
import { operatorCommand, withDatabase, type Flags } from '../terminal/operate.js';
import { json, line } from '../terminal/output.js';

async function run(flags: Flags & { sql?: true }) {
  const { migrate, migrationScript, pendingMigrations, schemaOption } = await import('#store');
  const { schema } = parseOptions('migrate', v.object({ schema: schemaOption }), flags);
  if (flags.sql) return console.log(`begin;\n${migrationScript(schema)}commit;`);
  const migrating = withDatabase(
    flags,
    async (_, { sql }) => {
      const pending = await pendingMigrations(sql);
      await migrate(sql);
      return pending;
    },
    { create: true },
  );
  const applied = await withProgress(() => `Migrating ${schema}`, migrating);
  if (flags.json) json({ schema, applied });
  else line(applied > 0 ? `Migrated the schema ${schema}.` : `The schema ${schema} is current.`);
}

export const migrateCommand = () =>
  operatorCommand('migrate', 'Create the schema, or bring it up to date.')
    .option('--sql', 'print the script for psql or a migration tool, and connect to nothing')
    .action(run);
