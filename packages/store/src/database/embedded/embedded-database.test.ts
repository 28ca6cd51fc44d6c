import fs from 'node:fs';
import { join } from 'node:path';
import { defaultLogger as logger } from '#base';
import { jest } from '@jest/globals';
import { freshDirectory } from '../../../../../test/support/database.js';
import { isTransient } from '../errors.js';
import { openDatabase } from '../open-database.js';

const directory = join(freshDirectory(), 'not', 'yet', 'there');
const database = openDatabase({ directory }, { logger });
const insert = { text: 'insert into t values (1)' };

beforeAll(() => {
  // What a first start leaves when it is killed.
  fs.mkdirSync(join(directory, 'pgdata'), { recursive: true });
  for (const name of ['unfinished', 'pgdata/PG_VERSION'])
    fs.writeFileSync(join(directory, name), '');
  return database.script('create table t (n int)');
});
afterEach(() => jest.restoreAllMocks());
afterAll(() => database.close());

test('a commit is synced to disk', async () => {
  const fsync = jest.spyOn(fs, 'fsyncSync');
  await database.query(insert);
  expect(fsync).toHaveBeenCalled();
});

test('a directory in use is refused, and so is one that cannot be made', async () => {
  await expect(openDatabase({ directory }, { logger }).connect()).rejects.toMatchObject({
    code: 'DATABASE_LOCKED',
    message: expect.stringContaining('its own directory'),
  });
  const underFile = openDatabase({ directory: join(directory, 'lock', 'x') }, { logger });
  await expect(underFile.connect()).rejects.toMatchObject({ code: 'DATABASE_DIRECTORY_UNUSABLE' });
});

test('it vacuums and checkpoints as work goes by', async () => {
  await database.script('create table junk as select generate_series(1, 9999); delete from junk');
  const text = `select pg_relation_size('junk') as size, checkpoint_lsn from pg_control_checkpoint()`;
  const [before] = await database.query({ text });
  const megabytes = { text: 'select length($1::bytea)', values: [Buffer.alloc(9_000_000)] };
  for (let count = 0; count < 4; count++) await database.query(megabytes);
  const [after] = await database.query({ text });
  expect(after.size).toBeLessThan(before.size);
  expect(after.checkpoint_lsn).not.toBe(before.checkpoint_lsn);
});

test('after a PANIC it refuses every query, and the next start recovers', async () => {
  const session = await database.connect();
  jest.spyOn(fs, 'fsyncSync').mockImplementation(() => {
    throw new Error('EIO');
  });
  for (let count = 0; count < 2; count++) {
    const error = await database.query(insert).catch((error) => error);
    expect([error.code, isTransient(error)]).toEqual(['DATABASE_CRASHED', false]);
  }
  await session.ended;
  jest.restoreAllMocks();
  await database.close();

  const next = openDatabase({ directory }, { logger });
  expect(await next.query({ text: 'select distinct n from t' })).toEqual([{ n: 1 }]);
  await next.close();
});
