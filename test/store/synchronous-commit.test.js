import pg from 'pg';
import { openDatabase } from '#store';
import { durable } from 'xstate-serverconn';
import { counter } from '../support/counter.js';
import { databaseUrl, describeOnPostgres, freshStorage, sql } from '../support/database.js';
import { nextNotice, silent, startRuntime, stopAfterTest } from '../support/runtimes.js';

const urlWith = (setting) =>
  Object.assign(new URL(databaseUrl), { search: `?options=-c%20synchronous_commit=${setting}` })
    .href;

function poolWith(setting, max) {
  const pool = new pg.Pool({ connectionString: urlWith(setting), max });
  stopAfterTest({ stop: () => pool.end() });
  return pool;
}

const settingOn = async (client) =>
  (await client.query(`select setting, source from pg_settings where name = 'synchronous_commit'`))
    .rows[0];

/** Notes the setting under which each write commits. Resolves with the function that lists them. */
async function noteCommits(schema, tables) {
  const triggers = tables.map(
    (
      table,
    ) => `create constraint trigger note after insert or update or delete on ${schema}.${table}
      initially deferred for each row execute function ${schema}.note();`,
  );
  await sql(`create table ${schema}.notes (note text);
    create function ${schema}.note() returns trigger language plpgsql as $$ begin
      insert into ${schema}.notes values (tg_table_name || ' ' || current_setting('synchronous_commit'));
      return null;
    end $$; ${triggers.join('')}`);
  return async () =>
    (await sql(`select distinct note from ${schema}.notes order by 1`)).map(({ note }) => note);
}

describeOnPostgres('synchronous_commit', () => {
  test.each([
    ['off', 'on', 'URL'],
    ['local', 'on', 'pool'],
    ['off', 'on', 'pool'],
    ['remote_write', 'on', 'URL'],
    ['remote_apply', 'remote_apply', 'URL'],
    ['remote_apply', 'remote_apply', 'pool'],
  ])('%s is %s for every write, on a %s', async (setting, expected, source) => {
    const { schema } = freshStorage();
    const pool = poolWith(setting);
    const runtime = await startRuntime({
      database: source === 'pool' ? pool : urlWith(setting),
      schema,
      actors: { counter, strict: durable(counter, { autoCreate: false }) },
    });
    const tables = ['actors', 'dead_letters', 'delayed', 'staged_inbox'];
    const noted = await noteCommits(schema, tables);
    const handle = runtime.actors.counter.get('a');
    await handle.send({ type: 'add', n: 0 }, { id: 'later', delayMs: 1e7 });
    await handle.cancel('later');
    await handle.apply({ type: 'add', n: 0 });
    for (const operation of ['pause', 'resume', 'delete']) await handle[operation]();
    const [{ id }] = await Promise.all([
      nextNotice(runtime, 'deadLetter'),
      runtime.actors.strict.get('none').send({ type: 'add', n: 0 }),
    ]);
    await runtime.deadLetters.discard(id);

    const transaction = await pool.connect();
    await transaction.query('begin');
    await handle.send({ type: 'add', n: 0 }, { transaction });
    await transaction.query('commit');
    const afterwards = await settingOn(transaction).finally(() => transaction.release());
    expect(afterwards.setting).toBe(setting);
    expect(await noted()).toEqual(tables.map((table) => `${table} ${expected}`));
  });

  test('is raised for a script, and a connection goes back to its pool as it came', async () => {
    const { schema } = freshStorage();
    const pool = poolWith('off', 1);
    const database = openDatabase(pool, { logger: silent });
    stopAfterTest({ stop: () => database.close() });
    await database.script(`create schema ${schema};
      create table ${schema}.seen as select current_setting('synchronous_commit') as setting`);
    expect(await sql(`select * from ${schema}.seen`)).toEqual([{ setting: 'on' }]);
    expect(await settingOn(pool)).toEqual({ setting: 'off', source: 'client' });

    await pool.query('set synchronous_commit = local');
    await expect(database.query({ text: 'delete from nowhere' })).rejects.toThrow('nowhere');
    expect(await settingOn(pool)).toEqual({ setting: 'local', source: 'session' });
  });
});
