import { messageOf, ServerConnError } from '#base';
import { inspection } from '#store';
import { requireSchema, type Context } from '../context.js';
import { overview } from '../overview.js';
import { applicationChecks } from './application-checks.js';
import { ok, type Check } from './check.js';
import { serverChecks } from './server-checks.js';

/** The store's errors name their own cure. */
const failure =
  (name: string) =>
  (error: unknown): Check => {
    return { name, result: 'problem', finding: messageOf(error) };
  };

/** A database that fails one of these checks takes no query from us, so the others cannot be made. */
const refusals: Record<string, string> = {
  DATABASE_POOLER_UNSUPPORTED: 'pooler',
  DATABASE_ENCODING_UNSUPPORTED: 'encoding',
};

const firstFailure = (error: unknown) =>
  failure((error instanceof ServerConnError && refusals[error.code]) || 'database')(error);

/** Goes as far as it can: without a database or a schema, the later checks are left out. */
export async function doctor(context: Context, embedded: boolean): Promise<Check[]> {
  const { sql } = context;
  const server = await inspection.readServerFacts(sql).catch(firstFailure);
  if ('result' in server) return [server];
  const [pooler, schema] = await Promise.all([
    sql.database
      .connect()
      .then((session) => session.close())
      .then(() => ok('pooler', 'A connection keeps its backend.'), failure('pooler')),
    requireSchema(context).then(() => ok('schema', `${sql.schema} is current.`), failure('schema')),
  ]);
  const checks = [ok('database', 'Reachable.'), ...serverChecks(server, embedded), pooler, schema];
  return schema.result === 'ok'
    ? [...checks, ...applicationChecks(await overview(context))]
    : checks;
}
