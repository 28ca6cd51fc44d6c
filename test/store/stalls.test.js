import pg from 'pg';
import { migrate, openDatabase, Sql, Store } from '#store';
import { MailboxStore } from '../../packages/edge/src/storage/mailbox-store.js';
import { upTo } from '../support/counter.js';
import { databaseUrl, describeOnPostgres, freshStorage, sql } from '../support/database.js';
import { silent, stopAfterTest } from '../support/runtimes.js';
import { skippingClock } from '../support/skipping-clock.js';
import { until } from '../support/until.js';

const withSetting = (setting) =>
  Object.assign(new URL(databaseUrl), { search: `?options=${encodeURIComponent(`-c ${setting}`)}` })
    .href;

/** A database on a clock that a test can move, with the reasons that were logged as warnings. */
async function setUp({ url = databaseUrl, timeoutMs } = {}) {
  const { schema } = freshStorage();
  const warnings = [];
  const logger = { ...silent, warn: ({ error }) => warnings.push(error) };
  const clock = skippingClock();
  const [migrator, database] = [
    openDatabase(databaseUrl, { logger }),
    openDatabase(url, { logger, timeoutMs }),
  ];
  stopAfterTest({ stop: () => database.close() });
  await migrate(new Sql(migrator, schema)).finally(() => migrator.close());
  await sql(`create sequence ${schema}.tries`);
  const attempt = `nextval('${schema}.tries')`;
  return {
    schema,
    warnings,
    logger,
    clock,
    database,
    /** SQL that counts an attempt, and yields its number. */
    attempt,
    attempts: async () =>
      Number((await sql(`select last_value from ${schema}.tries`))[0].last_value),
    /** Runs `body` before each write to a table. Resolves with the function that ends that. */
    interfere: async (table, body, each = 'row') => {
      const define = (code) =>
        sql(`create or replace function ${schema}.interfere() returns trigger language plpgsql
          as $$ begin ${code} return new; end $$`);
      await define(body);
      await sql(`create trigger interfere before insert or update on ${schema}.${table}
        for each ${each} execute function ${schema}.interfere()`);
      return () => define('');
    },
    /** Lets time pass until the check holds. */
    eventually: (check) =>
      until(() => {
        clock.skip(500);
        return check();
      }),
  };
}

async function openStore(options) {
  const rig = await setUp(options);
  const { database, schema, clock, logger } = rig;
  const store = new Store(database, schema, clock, logger);
  stopAfterTest({ stop: () => store.close() });
  await store.open(async () => {});
  const entry = { queue: 'q', key: 'k', kind: 'event', sender: '', id: null, ticket: null };
  const outcomeOf = (changes) =>
    store.writer.commit(changes).then(
      () => 'landed',
      (error) => error,
    );
  return {
    ...rig,
    store,
    outcomeOf,
    append: (body) => outcomeOf({ appended: [{ ...entry, body: String(body), meta: null }] }),
    stored: async () =>
      (await sql(`select body from ${schema}.inbox order by seq`)).map(({ body }) => Number(body)),
  };
}

/** Runs a statement in a transaction that stays open. Resolves with the function that ends it. */
async function holding(statement) {
  const client = new pg.Client(databaseUrl);
  await client.connect();
  stopAfterTest({ stop: () => client.end() });
  await client.query(`begin; ${statement}`);
  return () => client.query('rollback');
}

const allLanded = (count) => upTo(count).map(() => 'landed');

describeOnPostgres('a change that can never land', () => {
  test.each([
    ['statement_timeout', { url: withSetting('statement_timeout=250') }, { code: '57014' }],
    ['our own timeout', { timeoutMs: 500 }, { message: expect.stringContaining('no answer') }],
  ])('within %s is rejected alone, and the rest land in order', async (_, options, cause) => {
    const { store, append, stored, interfere } = await openStore(options);
    await interfere('inbox', `if new.body = '7' then perform pg_sleep(60); end if;`);
    const outcomes = await Promise.all(upTo(12).map(append));
    expect(outcomes.splice(7, 1)).toMatchObject([
      { code: 'COMMIT_FAILED', outcome: 'not-applied', cause },
    ]);
    expect(outcomes).toEqual(allLanded(11));
    expect(await stored()).toEqual(upTo(12).filter((n) => n !== 7));
    expect([store.writer.stall, store.jobs.failing.size]).toEqual([undefined, 0]);
  });

  test('because its row is locked is rejected, while heartbeats go on and the connection stays', async () => {
    const { store, schema, append, outcomeOf, warnings } = await openStore({
      url: withSetting('lock_timeout=20'),
    });
    const row = { mailbox: 'm', pull: '1', committed: '1', ackTarget: '1', confirmed: '1' };
    await store.writer.commit({ checkpoints: [row] });
    await holding(`select from ${schema}.checkpoints for update`);
    const blocked = outcomeOf({ checkpoints: [row] });
    await store.membership.session();
    await new Promise(setImmediate);
    const heartbeat = store.writer.borrow(async () => 'heartbeat');
    expect(await Promise.race([blocked, heartbeat])).toBe('heartbeat');
    expect(await Promise.all([blocked, append(0)])).toMatchObject([
      { code: 'COMMIT_FAILED', cause: { code: '55P03' } },
      'landed',
    ]);
    expect(store.membership.fence).toBe(1);
    expect(warnings).toEqual([expect.stringContaining('lock timeout')]);
  });

  test('does not wait for a lock for ever where Postgres sets no limit', async () => {
    const { store } = await openStore();
    const limit = store.writer.borrow((session) => session.query({ text: 'show lock_timeout' }));
    expect(await limit).toEqual([{ lock_timeout: '1s' }]);
  });
});

describeOnPostgres('nobody is rejected', () => {
  test('from a batch that is too large only as a whole', async () => {
    const { schema, append, stored, interfere } = await openStore();
    await interfere(
      'inbox',
      `if (select count(*) from ${schema}.inbox where xmin = pg_current_xact_id()::xid) = 2
        then raise query_canceled; end if;`,
    );
    expect(await Promise.all(upTo(100).map(append))).toEqual(allLanded(100));
    expect(await stored()).toEqual(upTo(100));
  });

  test.each(['query_canceled', 'deadlock_detected'])('for one %s, however slow', async (state) => {
    const { append, stored, interfere, attempt, clock } = await openStore();
    await interfere('inbox', `if ${attempt} = 1 then raise ${state}; end if;`);
    const outcome = append(0);
    await new Promise(setImmediate);
    clock.skip(5000);
    expect([await outcome, await stored()]).toEqual(['landed', [0]]);
  });

  test('or applied twice, if a cancel is reported after the commit', async () => {
    const { store, append, stored } = await openStore();
    const session = await store.membership.session();
    const query = session.query.bind(session);
    session.query = async (statement) => {
      const rows = await query(statement);
      if (!statement.text.includes('with writer as')) return rows;
      session.query = query;
      throw Object.assign(new Error('canceled'), { code: '57014' });
    };
    expect(await Promise.all(upTo(4).map(append))).toEqual(allLanded(4));
    expect(await stored()).toEqual(upTo(4));
  });

  test.each([
    ['a full disk', 'inbox', 'row', 'disk_full'],
    ['a table on which every statement times out', 'inbox', 'statement', 'query_canceled'],
    ['a table that may not be written', 'inbox', 'statement', 'insufficient_privilege'],
    ['a read-only database', 'members', 'row', 'read_only_sql_transaction'],
  ])('for %s, which shows as a stall, is logged once, and heals', async (_, table, each, state) => {
    const { store, append, stored, interfere, attempt, attempts, eventually, warnings } =
      await openStore();
    const heal = await interfere(
      table,
      `perform ${attempt}; raise ${state} using message = 'the reason';`,
      each,
    );
    const outcomes = Promise.all(upTo(3).map(append));
    // Well past the number of tries after which a change that is at fault is rejected.
    await eventually(async () => (await attempts()) > 12 && store.writer.stall);
    expect(store.writer.stall).toContain('the reason');
    expect(store.jobs.failing.size).toBe(0);
    await heal();
    await eventually(() => store.writer.stall === undefined);
    expect([await outcomes, await stored()]).toEqual([allLanded(3), upTo(3)]);
    expect(warnings).toEqual([expect.stringContaining('the reason')]);
  });
});

describeOnPostgres('a stall shows too', () => {
  test('for a read and a background job that keep timing out', async () => {
    const { store, schema, eventually } = await openStore({ url: withSetting('lock_timeout=5') });
    const read = () => store.sql.database.query({ text: `select from ${schema}.secrets` });
    const job = store.jobs.create('tidying', read);
    for (const [begin, cause] of [
      [() => store.jobs.throughOutages(read), /cannot be read.*lock timeout/],
      [() => job.trigger(), /tidying.*lock timeout/],
    ]) {
      const release = await holding(`lock table ${schema}.secrets`);
      begin();
      expect(await eventually(() => store.writer.stall)).toMatch(cause);
      await release();
      await eventually(() => store.writer.stall === undefined);
    }
  });

  test('for an edge that cannot store mail, until it can or nobody asks', async () => {
    const { database, schema, clock, logger, interfere, eventually, warnings } = await setUp();
    let available;
    const mailboxes = new MailboxStore(new Sql(database, schema), {
      clock,
      logger,
      limits: { maxBacklogEnvelopes: 10, maxBacklogBytes: 1000, replyTtlMs: 1000 },
      onMoved() {},
      onAvailable: (value) => (available = value),
    });
    await stopAfterTest(mailboxes).start();
    const envelope = { recipient: 'b', sender: 'a', expiresAtMs: 0, bytes: new Uint8Array(1) };
    const send = () => mailboxes.append([envelope]).catch(() => {});
    const heal = await interfere('mail', `raise disk_full using message = 'no space';`);
    const fillUp = () => eventually(() => send().then(() => available === false));

    await fillUp();
    await eventually(() => available);
    await fillUp();
    await heal();
    await send();
    expect([available, warnings]).toEqual([true, ['no space']]);
  });
});
