import { quote, ServerConnError } from '#base';
import { pendingMigrations, type Sql } from '#store';

/** All that an operation needs: no membership, and none of the application's code. */
export interface Context {
  sql: Sql;
  /** The member id of the runtime in which a console is mounted. */
  self?: string | undefined;
}

export const notFound = (message: string) => new ServerConnError('NOT_FOUND', message);

/** Only `migrate` and the application may create the schema. */
export async function requireSchema({ sql }: Context): Promise<void> {
  if ((await pendingMigrations(sql)) === 0) return;
  throw new ServerConnError(
    'SCHEMA_MISSING',
    `The schema ${quote(sql.schema)} is missing or out of date. Name the right one with --schema, or run "serverconn migrate".`,
  );
}
