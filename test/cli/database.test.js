import { readdirSync } from 'node:fs';
import { describeOnPostgres, freshDirectory, freshStorage, sql } from '../support/database.js';
import { freePort } from '../support/free-port.js';
import { commandOn } from './command.js';

describeOnPostgres('the command, on a database without the schema', () => {
  test('creates it only when told to migrate', async () => {
    const storage = freshStorage();
    const run = commandOn(storage);
    const [status, doctor, script] = await Promise.all([
      run(['status']),
      run.json(['doctor']),
      run(['migrate', '--sql']),
    ]);
    expect(status).toMatchObject({
      code: 1,
      err: expect.stringContaining('run "serverconn migrate"'),
    });
    expect(doctor.at(-1)).toMatchObject({ name: 'schema', result: 'problem' });
    expect(await sql('select from pg_namespace where nspname = $1', [storage.schema])).toEqual([]);

    expect(await run.json(['migrate'])).toMatchObject({ applied: 2 });
    expect(await run(['doctor'])).toMatchObject({ code: 0 });

    await sql(`drop schema ${storage.schema} cascade`);
    await sql(script.out);
    expect(await run.json(['migrate'])).toMatchObject({ applied: 0 });
  });
});

test('doctor names a database that is down, and not its password', async () => {
  const database = `postgres://me:hidden@127.0.0.1:${await freePort()}/app`;
  const { out, code } = await commandOn({ database, schema: 'app' })(['doctor']);
  expect([code, out]).toEqual([2, expect.stringMatching(/^problem +database .*cannot be reached/)]);
  expect(out).not.toContain('hidden');
});

test('reading a directory makes no database in it', async () => {
  const directory = freshDirectory();
  const { err } = await commandOn({ database: { directory }, schema: 'app' })(['status']);
  expect(err).toContain('There is no embedded database');
  expect(readdirSync(directory)).toEqual([]);
});

test('the console listens beyond loopback only with a password', async () => {
  const run = commandOn({ database: { directory: freshDirectory() }, schema: 'app' });
  expect((await run(['console', '--listen', '0.0.0.0:0'])).err).toContain('loopback only');
});
