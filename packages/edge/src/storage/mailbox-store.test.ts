import { deferred } from '#base';
import { migrate, openDatabase, Sql } from '#store';
import { decodeEnvelope, encodeEnvelope } from '#wire';
import pg from 'pg';
import {
  databaseUrl,
  describeOnPostgres,
  freshStorage,
} from '../../../../test/support/database.js';
import { until } from '../../../../test/support/until.js';
import { MailboxStore } from './mailbox-store.js';

const failures = [];
const fail = (fields) => failures.push(fields);
const logger = { debug: fail, info: fail, warn: fail, error: fail };
const database = openDatabase(freshStorage().database, { logger });
const stores = [];
afterEach(async () => {
  await Promise.all(stores.splice(0).map((store) => store.stop()));
  expect(failures.splice(0)).toEqual([]);
});
afterAll(() => database.close());

/** Two edges' stores on one schema, whose only timers are their sweeps. */
async function setUp() {
  const sql = new Sql(database, freshStorage().schema);
  await migrate(sql);
  const sweeps = new Set<() => void>();
  let now = Date.now();
  const clock = {
    now: () => now,
    setTimeout: (sweep) => (sweeps.add(sweep), sweep),
    clearTimeout: (sweep) => sweeps.delete(sweep),
  };
  async function advance(ms) {
    now += ms;
    for (const sweep of Array.from(sweeps)) sweep();
    await until(() => sweeps.size === 2);
  }
  const limits = {
    maxBacklogEnvelopes: 1e6,
    maxBacklogBytes: 1e9,
    maxSenderEnvelopes: 1e7,
    maxSenderBytes: 1e10,
    replyTtlMs: 1000,
  };
  const options = { clock, logger, limits, onMoved() {}, onAvailable() {} };
  stores.push(new MailboxStore(sql, options), new MailboxStore(sql, options));
  await Promise.all(stores.map((store) => store.start()));
  const rows = (table) => sql.db.selectFrom(table).selectAll().execute();
  return { sql, one: stores[0], two: stores[1], advance, rows, now };
}

const mail = (recipient, msgId, expiresAtMs = 0) => ({
  sender: 's',
  recipient,
  expiresAtMs,
  bytes: encodeEnvelope({ msgId }),
});

async function read(store, address, cursor = 0) {
  const page = await store.read(address, cursor, { maxEnvelopes: 1000, maxBytes: 1e6 });
  return { ids: page.envelopes.map((bytes) => decodeEnvelope(bytes).msgId), next: page.nextCursor };
}

test('a database restored from a backup reuses no sequence', async () => {
  const { sql, one, advance, rows } = await setUp();
  await one.append([mail('a', 'backed up')]);
  await read(one, 'a');
  const [backup] = await rows('mailboxes');
  await one.append([mail('a', 'lost'), mail('a', 'lost too')]);
  const { next } = await read(one, 'a');

  await sql.db.deleteFrom('mail').where('seq', '>', backup.last_seq).execute();
  await sql.db.updateTable('mailboxes').set(backup).execute();
  await advance(1);
  await one.append([mail('a', 'new')]);
  expect((await read(one, 'a', next)).ids).toEqual(['new']);
});

test('edges that append and ack the same mailboxes lose nothing and never deadlock', async () => {
  const { one, two, rows } = await setUp();
  const names = ['a', 'b', 'c', 'a#1', 'a#2'];
  const rounds = Array.from({ length: 40 }, (_, round) => String(round));
  const write = async (store, tag, order) => {
    for (const round of rounds) await store.append(order.map((name) => mail(name, tag + round)));
  };
  const consume = async (name) => {
    const seen = [];
    for (let cursor = 0; seen.length < 2 * rounds.length;) {
      const { arrived, cancel } = one.wait(name, cursor);
      const { ids, next } = await read(one, name, cursor);
      if (ids.length === 0) await arrived;
      cancel();
      seen.push(...ids);
      await Promise.all([one.ack(name, (cursor = next)), two.ack(name, next)]);
    }
    return ['x', 'y'].map((tag) => seen.filter((id) => id[0] === tag).map((id) => id.slice(1)));
  };
  const writers = [write(one, 'x', names), write(two, 'y', names.toReversed())];
  expect(await Promise.all(names.map(consume))).toEqual(names.map(() => [rounds, rounds]));
  await Promise.all(writers);
  expect(await rows('mail')).toEqual([]);
  for (const row of await rows('backlogs')) expect(row).toMatchObject({ envelopes: 0, bytes: 0 });
});

test('expired mail is hidden, then freed with the counter of its reply address', async () => {
  const { one, advance, rows, now } = await setUp();
  await one.append([mail('a', 'old', now), mail('a', 'kept'), mail('a#1', 'reply', now + 1000)]);
  expect((await read(one, 'a')).ids).toEqual(['kept']);
  await advance(2000);
  await advance(0);
  expect(await rows('mail')).toMatchObject([{ address: 'a', expires_at: null }]);
  expect(await rows('mailboxes')).toMatchObject([{ address: 'a' }]);
  expect((await rows('backlogs')).reduce((sum, row) => sum + row.envelopes, 0)).toBe(1);
});

test('a reader that a commit wakes gets the same pages as the table gives', async () => {
  const { one, two, now } = await setUp();
  await one.append([mail('a', 'read')]);
  const { next } = await read(one, 'a');
  const pages = (store, cursor) =>
    Promise.all([
      store.read('a', cursor, { maxEnvelopes: 1000, maxBytes: 1e6 }),
      store.read('a', cursor, { maxEnvelopes: 2, maxBytes: 1e6 }),
      store.read('a', cursor, { maxEnvelopes: 1000, maxBytes: 7 }),
      store.read('a', cursor, { maxEnvelopes: 1000, maxBytes: 1 }),
    ]);
  const burst = [
    mail('a', '1'),
    mail('b', 'x'),
    mail('a', 'old', now),
    mail('a', '2'),
    mail('a', '3'),
  ];
  await one.append(burst);
  const fresh = await pages(one, next);
  expect(fresh.map(({ envelopes }) => envelopes.length)).toEqual([3, 2, 2, 1]);
  expect(fresh).toEqual(await pages(two, next));

  await two.append([mail('a', 'by another edge')]);
  await one.append([mail('a', 'last')]);
  expect((await read(one, 'a', fresh[0].nextCursor)).ids).toEqual(['by another edge', 'last']);
});

test('readers miss nothing while two edges append and ack at once', async () => {
  const { one, two } = await setUp();
  const idsOf = (edge) => Array.from({ length: 60 }, (_, n) => `${edge} ${n}`);
  const write = async (store, edge) => {
    for (const id of idsOf(edge)) await store.append([mail('a', id), mail('b', id)]);
  };
  const follow = async (store, address) => {
    const seen: string[] = [];
    for (let cursor = 0; seen.length < 120;) {
      const { arrived, cancel } = store.wait(address, cursor);
      const { ids, next } = await read(store, address, cursor);
      seen.push(...ids);
      cursor = next;
      if (ids.length === 0) await arrived;
      else if (seen.length % 5 === 0) await store.ack(address, cursor);
      cancel();
    }
    return ['one', 'two'].map((edge) => seen.filter((id) => id.startsWith(edge)));
  };
  const followed = Promise.all([follow(one, 'a'), follow(two, 'b')]);
  await Promise.all([write(one, 'one'), write(two, 'two')]);
  for (const seen of await followed) expect(seen).toEqual([idsOf('one'), idsOf('two')]);
});

test('the sweep finds mail whose hint was lost', async () => {
  const { sql, one, advance } = await setUp();
  const { arrived } = one.wait('a', 0);
  const row = { address: 'a', seq: 1, sender: 's', bytes: mail('a', 'quiet').bytes };
  await sql.db.insertInto('mail').values(row).execute();
  await advance(0);
  await arrived;
  expect((await read(one, 'a')).ids).toEqual(['quiet']);
});

test('a frozen edge loses its presence, and has it again when it wakes', async () => {
  const { sql, one, two, advance } = await setUp();
  await one.presence.set('a#1', true);
  const { edge } = await sql.db.selectFrom('links').selectAll().executeTakeFirstOrThrow();
  await sql.db.updateTable('edges').set({ seen_at: 0 }).where('id', '=', edge).execute();
  expect(await two.presence.list()).toEqual([]);
  await sql.db.deleteFrom('edges').where('id', '=', edge).execute();
  await advance(0);
  await until(async () => (await two.presence.list()).length === 1);
  failures.length = 0;
});

describeOnPostgres('a commit that is held up', () => {
  test('is not overtaken by a later sequence', async () => {
    const { sql, one, two } = await setUp();
    await one.append([mail('a', 'first')]);
    const blocker = new pg.Client(databaseUrl);
    await blocker.connect();
    const waiting = async (count) => {
      const text = `select from pg_stat_activity where wait_event_type = 'Lock' and query like $1`;
      return (await database.query({ text, values: [`%${sql.schema}%`] })).length === count;
    };
    // The backlog is locked after the sequence has been taken.
    await blocker.query(`begin; select from ${sql.schema}.backlogs for update`);
    const slow = one.append([mail('a', 'slow')]);
    await until(() => waiting(1));
    const overtook = deferred();
    const fast = two.append([{ ...mail('a', 'fast'), sender: 'other' }]).then(overtook.resolve);
    expect(await Promise.race([overtook.promise, until(() => waiting(2))])).toBe(true);
    await blocker.end();
    await Promise.all([slow, fast]);
    expect((await read(two, 'a')).ids).toEqual(['first', 'slow', 'fast']);
  });
});
