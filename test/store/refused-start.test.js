import pg from 'pg';
import { createEdge } from 'xstate-serverconn/edge';
import { commandOn } from '../cli/command.js';
import {
  databaseUrl,
  describeOnPostgres,
  describeWhere,
  freshStorage,
  sql,
  sqlAt,
} from '../support/database.js';
import { pgbouncer, startPgBouncer } from '../support/pgbouncer.js';
import { silent, startRuntime, stopAfterTest } from '../support/runtimes.js';

/** Tries every way in, and expects each to be refused before it has made the schema. */
async function expectRefused(url, { code, check, finding }) {
  const { schema } = freshStorage();
  const pool = new pg.Pool({ connectionString: url });
  for (const database of [url, pool]) {
    const edge = createEdge({ database, schema, listen: '127.0.0.1:0', logger: silent });
    await expect(stopAfterTest(edge).start()).rejects.toMatchObject({ code });
    await expect(startRuntime({ database, schema })).rejects.toMatchObject({ code });
  }
  await pool.end();
  const run = commandOn({ database: url, schema });
  expect(await run(['migrate'])).toMatchObject({ code: 1, err: expect.stringContaining(finding) });
  expect(await run.json(['doctor'])).toEqual([
    { name: check, result: 'problem', finding: expect.stringContaining(finding) },
  ]);
  expect(await sqlAt(url, 'select from pg_namespace where nspname = $1', [schema])).toEqual([]);
}

describeWhere(databaseUrl && pgbouncer, 'Postgres and PgBouncer')('a pooler', () => {
  test('in transaction mode is refused, and its backend is left as it was', async () => {
    // With one backend, whatever was done to it shows.
    const { url } = stopAfterTest(
      await startPgBouncer('pool_mode = transaction\ndefault_pool_size = 1'),
    );
    const backend = () =>
      sqlAt(
        url,
        `select pg_backend_pid(),
          array(select name from pg_settings where source = 'session' and name <> 'application_name') settings,
          array(select name from pg_prepared_statements) prepared,
          array(select objid from pg_locks where locktype = 'advisory' and pid = pg_backend_pid()) locks,
          array(select pg_listening_channels()) channels`,
      );
    const before = await backend();
    await expectRefused(url, {
      code: 'DATABASE_POOLER_UNSUPPORTED',
      check: 'pooler',
      finding: 'pool_mode = session',
    });
    expect(await backend()).toEqual(before);
  });
});

describeOnPostgres('a database', () => {
  test('that is not UTF-8 is refused', async () => {
    const { schema: name } = freshStorage();
    await sql(`create database ${name} encoding 'LATIN1' locale 'C' template template0`);
    stopAfterTest({ stop: () => sql(`drop database ${name} with (force)`) });
    await expectRefused(Object.assign(new URL(databaseUrl), { pathname: name }).href, {
      code: 'DATABASE_ENCODING_UNSUPPORTED',
      check: 'encoding',
      finding: 'LATIN1, and it must be UTF8',
    });
  });
});
