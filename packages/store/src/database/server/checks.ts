import { ServerConnError } from '#base';
import type { PooledClient } from './connection.js';

/** Refuses a database that cannot hold every character, where one emoji would block a mailbox. */
export async function checkEncoding(connection: PooledClient) {
  const [row] = await connection.query<{ encoding: string }>({
    text: `select current_setting('server_encoding') as encoding`,
  });
  if (row!.encoding === 'UTF8') return;
  throw new ServerConnError(
    'DATABASE_ENCODING_UNSUPPORTED',
    `The database's encoding is ${row!.encoding}, and it must be UTF8. Create one with "createdb --encoding=UTF8 --template=template0".`,
  );
}

async function backendOf(connection: PooledClient) {
  const [row] = await connection.query<{ pid: number }>({ text: 'select pg_backend_pid() as pid' });
  return row?.pid;
}

/**
 * Refuses a connection that does not have a backend to itself. A pooler in transaction mode shows
 * itself either by moving one client between backends, or by lending one backend to two clients.
 */
export async function checkOwnBackend(ours: PooledClient, checkOut: () => Promise<PooledClient>) {
  const backend = await backendOf(ours);
  if (backend === ours.client.processID) return;
  const other = await checkOut();
  try {
    for (const asker of [ours, other, ours, ours, other, other, ours, other, ours]) {
      if (((await backendOf(asker)) === backend) === (asker === ours)) continue;
      throw new ServerConnError(
        'DATABASE_POOLER_UNSUPPORTED',
        'The database is behind a pooler in transaction mode, such as PgBouncer, where LISTEN, advisory locks and prepared statements do not work. Connect to Postgres directly, or set pool_mode = session.',
      );
    }
  } finally {
    other.release();
  }
}
