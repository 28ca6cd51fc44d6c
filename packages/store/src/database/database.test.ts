import { defaultLogger as logger, deferred, parseOptions } from '#base';
import fc from 'fast-check';
import pg from 'pg';
import * as v from 'valibot';
import {
  databaseUrl,
  describeOnPostgres,
  freshStorage,
} from '../../../../test/support/database.js';
import { migrate, pendingMigrations } from '../migrate.js';
import { isTransient, sqlStateOf } from './errors.js';
import { databaseOption, openDatabase, openMemoryDatabase, schemaOption } from './open-database.js';
import { pgArray } from './pg-array.js';
import { Sql } from './sql.js';

const conformance = (open) => {
  let database;
  beforeAll(() => void (database = open()));
  afterAll(() => database.close());
  const one = async (text, values?, on = database) => (await on.query({ text, values }))[0];
  const freshKey = () => 2 ** 51 + Math.floor(Math.random() * 2 ** 50);

  test('values come back as the same types', async () => {
    const row = await one(
      `select $1::int8 as big, $2::bytea as bytes, $3::jsonb as json, $4::text[] as texts,
        $5::bool as yes, null::text as nothing, array[1, null]::int8[] as bigs, sum(2::int8) as total`,
      [2 ** 52, new Uint8Array([9, 0, 255]).subarray(1), '{"a":1}', ['a"', null], true],
    );
    expect({ ...row, bytes: [...row.bytes] }).toEqual({
      big: 2 ** 52,
      bytes: [0, 255],
      json: { a: 1 },
      texts: ['a"', null],
      yes: true,
      nothing: null,
      bigs: [1, null],
      total: 2,
    });
  });

  test.each([
    ['text', fc.string({ unit: 'binary' }).filter((text) => !text.includes('\0'))],
    ['int8', fc.maxSafeInteger()],
    ['int4', fc.integer()],
    ['bool', fc.boolean()],
    ['bytea', fc.uint8Array().map((bytes) => Buffer.from(bytes))],
  ])('a binary %s array round-trips, with nulls', async (type, item) => {
    const text = `select item from unnest($1::${type}[]) item`;
    const roundTrip = async (items) => {
      const rows = await database.query({ name: type, text, values: [pgArray(type, items)] });
      expect(rows.map((row) => row.item)).toEqual(items);
    };
    const property = fc.asyncProperty(fc.array(fc.option(item)), roundTrip);
    await fc.assert(property, { seed: 1, numRuns: 25, examples: [[[]]] });
  });

  test('a refused statement has its SQLSTATE, and can be run again', async () => {
    const divide = (by) => database.query({ name: 'div', text: 'select 6 / $1 n', values: [by] });
    const error = await divide(0).catch((error) => error);
    expect([sqlStateOf(error), isTransient(error)]).toEqual(['22012', false]);
    expect(await divide(2)).toEqual([{ n: 3 }]);
  });

  test('a script is one transaction', async () => {
    const { schema } = freshStorage();
    await expect(database.script(`create schema ${schema}; select 1 / 0`)).rejects.toThrow('zero');
    expect(await one('select to_regnamespace($1) as found', [schema])).toEqual({ found: null });
  });

  test('a session plans on indexes, and an ad hoc query may still join by hash', async () => {
    const session = await database.connect();
    expect(await one('show enable_seqscan', [], session)).toEqual({ enable_seqscan: 'off' });
    await session.close();
    expect(await one('show enable_hashjoin')).toEqual({ enable_hashjoin: 'on' });
  });

  test('a session hears notifications until it ends', async () => {
    const [closed, open] = [await database.connect(), await database.connect()];
    const [heard, late] = [deferred(), []];
    await closed.listen('A "b"', (payload) => late.push(payload));
    await open.listen('A "b"', heard.resolve);
    await closed.close();
    await one(`select pg_notify('A "b"', 'hello')`);
    expect([await heard.promise, late]).toEqual(['hello', []]);
    await open.close();
  });

  test('seizing a lock ends its holder', async () => {
    const [first, second] = [await database.connect(), await database.connect()];
    const [key, other] = [freshKey(), freshKey()];
    await first.seizeLock(key);
    expect(await first.freeLocks([key])).toEqual([key]);
    expect(await second.freeLocks([key, other])).toEqual([other]);
    await second.seizeLock(key);
    await first.ended;
    expect(isTransient(await one('select 1', [], first).catch((error) => error))).toBe(true);
    const third = await database.connect();
    await second.close();
    expect(await third.freeLocks([key])).toEqual([key]);
    await third.close();
  });

  test('closing a borrowed database ends only its own sessions', async () => {
    const borrowed = openDatabase(database, { logger });
    const session = await borrowed.connect();
    await borrowed.close();
    await session.ended;
    await expect(one('select 1', [], borrowed)).rejects.toMatchObject({ code: 'DATABASE_CLOSED' });
    expect(await one('select 1 as n')).toEqual({ n: 1 });
  });

  test('a loop of queries lets timers run', async () => {
    let fired = false;
    setTimeout(() => (fired = true), 5);
    for (let count = 0; count < 5000 && !fired; count++) await one('select 1');
    expect(fired).toBe(true);
  });

  test('ten migrations at once apply once, and a newer schema is refused', async () => {
    const sql = new Sql(database, freshStorage().schema);
    await Promise.all(Array.from({ length: 10 }, () => migrate(sql)));
    expect(await pendingMigrations(sql)).toBe(0);
    await sql.db.insertInto('migrations').values({ version: 98, oldest_reader: 1 }).execute();
    await migrate(sql);
    await sql.db.insertInto('migrations').values({ version: 99, oldest_reader: 99 }).execute();
    await expect(migrate(sql)).rejects.toMatchObject({ code: 'SCHEMA_TOO_NEW' });
  });
};

describe('the embedded database', () => {
  conformance(openMemoryDatabase);
});

describeOnPostgres('a Postgres URL', () => {
  conformance(() => openDatabase(databaseUrl, { logger }));
});

describeOnPostgres('the user’s pool', () => {
  const pool = new pg.Pool({ connectionString: databaseUrl });
  describe('as a database', () => {
    conformance(() => openDatabase(pool, { logger }));
  });
  test('is left open and unchanged', async () => {
    expect((await pool.query('select 1::int8 as n')).rows).toEqual([{ n: '1' }]);
    expect(pool.listenerCount('error')).toBe(0);
    await pool.end();
  });
});

test.each([
  [{ database: undefined }, 'is required: give a Postgres URL'],
  [{ database: './data' }, '{ directory }'],
  [{ database: { directory: '' } }, '{ directory }'],
  [{ database: new pg.Client() }, 'a pg.Pool'],
  [{ database: 'postgres://me:se/cret@host:x/db' }, /^(?!.*cret).*Percent-encode/],
  [{ database: 'postgres://me:12/cret@127.0.0.1/db' }, /^(?!.*cret).*Percent-encode/],
  [{ database: '"postgres://host/db"' }, 'quotation mark'],
  [{ database: 'postgres://host/db', schema: 'a"b' }, 'letters, digits'],
  [{ database: 'postgres://host/db', schema: 'a'.repeat(64) }, '63'],
])('bad options are explained (%#)', (options, message) => {
  const schema = v.strictObject({ database: databaseOption, schema: schemaOption });
  expect(() => parseOptions('test', schema, options)).toThrow(message);
});
