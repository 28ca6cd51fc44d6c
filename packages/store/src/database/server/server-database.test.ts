import { once } from 'node:events';
import { createServer } from 'node:net';
import { inspect } from 'node:util';
import { defaultLogger as logger } from '#base';
import pg from 'pg';
import * as support from '../../../../../test/support/database.js';
import { freePort } from '../../../../../test/support/free-port.js';
import { pgbouncer, startPgBouncer } from '../../../../../test/support/pgbouncer.js';
import { until } from '../../../../../test/support/until.js';
import { isTransient } from '../errors.js';
import { openDatabase } from '../open-database.js';

const { databaseUrl, describeOnPostgres, describeWhere, sql, sqlAt } = support;
const cleanUps = [];
afterEach(async () => {
  for (const cleanUp of cleanUps.splice(0)) await cleanUp();
});

function open(source, timeoutMs?) {
  const database = openDatabase(source, { logger, timeoutMs });
  cleanUps.unshift(() => database.close());
  return database;
}
const urlWith = (parts) => Object.assign(new URL(databaseUrl), parts).href;
const failureOf = (on, text = 'select 1') => on.query({ text }).catch((error) => error);

test('an unreachable server is named, without the password', async () => {
  const port = await freePort();
  const error = await failureOf(open(`postgres://me:hunter2@127.0.0.1:${port}/db`));
  expect([error.code, isTransient(error)]).toEqual(['DATABASE_UNREACHABLE', true]);
  expect(error.message).toMatch(new RegExp(`127.0.0.1:${port} .* Check that it is running`));
  expect(inspect(error)).not.toContain('hunter2');
});

test('a server that never answers is given up, also through a pool with no timeout', async () => {
  const sockets = [];
  const server = createServer((socket) => sockets.push(socket)).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const pool = new pg.Pool({ host: '127.0.0.1', port: server.address().port });
  expect((await failureOf(open(pool, 100))).code).toBe('DATABASE_UNREACHABLE');
  await until(() => sockets.length > 0);
  sockets[0].destroy();
  server.close();
});

test.each([
  [true, ['08006', '53100', '53300', '57014', '57P03', '40001', '40P01', '55P03', '25006']],
  [false, ['08P01', '23505', '28P01', '42P01', 'P0001', 'EPIPE', undefined]],
])('isTransient is %s', (expected, codes) => {
  expect(codes.filter((code) => isTransient({ code }) !== expected)).toEqual([]);
});

describeOnPostgres('a Postgres server', () => {
  test('a missing database or user is explained, and not retried', async () => {
    const missing = await failureOf(open(urlWith({ pathname: '/nowhere' })));
    const refused = await failureOf(open(urlWith({ username: 'nobody', password: 'hunter2' })));
    expect([missing.code, refused.code]).toEqual(['DATABASE_MISSING', 'DATABASE_LOGIN_REFUSED']);
    expect([missing, refused].some(isTransient)).toBe(false);
    expect(inspect(refused)).not.toContain('hunter2');
  });

  test('a pool must have a connection left beside its sessions', async () => {
    const pool = new pg.Pool({ connectionString: databaseUrl, max: 2 });
    cleanUps.push(() => pool.end());
    const session = await open(pool).connect();
    await expect(open(pool).connect()).rejects.toThrow('set max to 3 or more');
    await session.close();
    expect(pool.totalCount).toBe(0);
    await open(pool).connect();
  });

  test('a session overrides unsafe defaults', async () => {
    const options = '-c synchronous_commit=off -c default_transaction_isolation=serializable';
    const session = await open(
      urlWith({ search: `?options=${encodeURIComponent(options)}` }),
    ).connect();
    const text = `select current_setting('synchronous_commit') a, current_setting('transaction_isolation') b`;
    expect(await session.query({ text })).toEqual([{ a: 'on', b: 'read committed' }]);
  });

  test('killed connections, idle or busy, are survived', async () => {
    const database = open(databaseUrl);
    const [{ pid }] = await database.query({ text: 'select pg_backend_pid() as pid' });
    await sql('select pg_terminate_backend($1)', [pid]);
    await until(async () => Array.isArray(await failureOf(database)));
    const error = await failureOf(database, 'select pg_terminate_backend(pg_backend_pid())');
    expect(error).toMatchObject({ code: 'DATABASE_CONNECTION_LOST', outcome: 'unknown' });
  });

  test('a query that times out ends its connection', async () => {
    const session = await until(() =>
      open(databaseUrl, 300)
        .connect()
        .catch(() => false),
    );
    expect(isTransient(await failureOf(session, 'select pg_sleep(3)'))).toBe(true);
    await session.ended;
  });
});

describeWhere(databaseUrl && pgbouncer, 'Postgres and PgBouncer')('behind PgBouncer', () => {
  async function startPooler(settings) {
    const pooler = await startPgBouncer(settings);
    cleanUps.push(() => pooler.stop());
    return pooler.url;
  }

  test.each([0, 1])('transaction mode is refused (round robin: %d)', async (roundRobin) => {
    const url = await startPooler(`pool_mode = transaction\nserver_round_robin = ${roundRobin}`);
    await Promise.all([1, 2, 3].map(() => sqlAt(url, 'select pg_sleep(0.02)')));
    const database = open(url);
    await expect(database.connect()).rejects.toMatchObject({
      code: 'DATABASE_POOLER_UNSUPPORTED',
      message: expect.stringContaining('pool_mode = session'),
    });
  });

  test('session mode works, and a wrong password is explained', async () => {
    const url = await startPooler('pool_mode = session');
    const [first, second] = [await open(url).connect(), await open(url).connect()];
    await first.seizeLock(2 ** 51 + 7);
    expect(await second.freeLocks([2 ** 51 + 7])).toEqual([]);
    const refused = await failureOf(open(url.replace('right', 'hunter2')));
    expect(refused.code).toBe('DATABASE_LOGIN_REFUSED');
    expect(inspect(refused)).not.toContain('hunter2');
  });
});
