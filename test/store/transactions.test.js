import { Kysely, PostgresDialect } from 'kysely';
import pg from 'pg';
import { durable } from 'xstate-serverconn';
import { counted, counter, upTo } from '../support/counter.js';
import { databaseUrl, describeOnPostgres, freshStorage } from '../support/database.js';
import { contextOf, startRuntime, stopAfterTest } from '../support/runtimes.js';

const kyselyOn = (pool) => new Kysely({ dialect: new PostgresDialect({ pool }) });

describeOnPostgres("in the caller's transaction", () => {
  async function setUp(actors = { counter }) {
    const pool = new pg.Pool({ connectionString: databaseUrl });
    stopAfterTest({ stop: () => pool.end() });
    const runtime = await startRuntime({ ...freshStorage(), database: pool, actors });
    const begin = async () => {
      const client = await pool.connect();
      stopAfterTest({ stop: () => client.release(true) });
      await client.query('begin');
      return client;
    };
    return { pool, begin, runtime, handle: runtime.actors.counter.get('a') };
  }

  test('an event commits or rolls back with a Kysely transaction', async () => {
    const { pool, handle } = await setUp();
    const db = kyselyOn(pool);
    const rolledBack = db.transaction().execute(async (transaction) => {
      await handle.send({ type: 'add', n: 9 }, { transaction });
      await handle.send({ type: 'add', n: 9 }, { transaction, delayMs: 0 });
      throw new Error('no');
    });
    await expect(rolledBack).rejects.toThrow('no');
    await db.transaction().execute(async (transaction) => {
      await handle.send({ type: 'add', n: 0 }, { transaction });
      await handle.send({ type: 'add', n: 1 }, { transaction, delayMs: 1 });
    });
    expect((await handle.waitFor(({ context }) => context.count >= 2)).context).toEqual(counted(2));
  });

  test('an open one blocks nothing, even with the same id, and counts from its commit', async () => {
    const { begin, handle } = await setUp();
    const transaction = await begin();
    await handle.send({ type: 'add', n: 0 }, { transaction, id: 'twice' });
    await handle.send({ type: 'add', n: 2 }, { transaction });
    await handle.send({ type: 'add', n: 0 }, { id: 'twice' });
    await handle.pause();
    await handle.send({ type: 'add', n: 1 });
    await transaction.query('commit');
    await handle.resume();
    expect((await handle.apply({ type: 'add', n: 3 })).context).toEqual(counted(4));
  });

  test('of two that create one actor, one is told so', async () => {
    const { begin, handle } = await setUp({ counter: durable(counter, { autoCreate: false }) });
    const results = await Promise.all(
      [await begin(), await begin()].map(async (transaction) => {
        const { created } = await handle.create({}, { transaction });
        if (created) await handle.send({ type: 'add', n: 0 }, { transaction });
        await transaction.query('commit');
        return created;
      }),
    );
    expect(results.filter(Boolean)).toHaveLength(1);
    expect((await handle.apply({ type: 'add', n: 1 })).context).toEqual(counted(2));
  });

  test('sends that are made at once keep their order', async () => {
    const { pool, begin, handle } = await setUp();
    const sendAll = (from, transaction) =>
      Promise.all(upTo(5).map((n) => handle.send({ type: 'add', n: from + n }, { transaction })));
    const client = await begin();
    await sendAll(0, client);
    await client.query('commit');
    await kyselyOn(pool)
      .transaction()
      .execute((transaction) => sendAll(5, transaction));
    expect((await handle.apply({ type: 'add', n: 10 })).context).toEqual(counted(11));
  });

  test('whatever is not an open transaction is refused, and nothing is written', async () => {
    const { pool, begin, handle, runtime } = await setUp();
    const db = kyselyOn(pool);
    const after = async (statement) => {
      const client = await begin();
      await client.query(statement).catch(() => {});
      return client;
    };
    const existing = runtime.actors.counter.get('existing');
    await existing.create();
    const idle = await after('commit');
    const candidates = {
      pool,
      db,
      idle,
      failed: await after('select 1 / 0'),
      finished: await db.transaction().execute(async (transaction) => transaction),
      wrapped: { query: (text, values) => pool.query(text, values) },
      null: null,
      false: false,
      empty: {},
    };
    for (const [name, transaction] of Object.entries(candidates)) {
      for (const call of [
        () => handle.send({ type: 'add', n: 9 }, { transaction }),
        () => handle.send({ type: 'add', n: 9 }, { transaction, delayMs: 0 }),
        () => handle.create({}, { transaction }),
        () => existing.create({}, { transaction }),
      ]) {
        expect([name, await call().catch((error) => error)]).toMatchObject([
          name,
          { code: 'INVALID_ARGUMENT', message: expect.stringContaining('not the pool') },
        ]);
      }
    }
    expect(await contextOf(handle)).toBeUndefined();
    expect((await handle.apply({ type: 'add', n: 0 })).context).toEqual(counted(1));
  });

  test('a send does not outlive a rollback that overtakes it', async () => {
    const { begin, handle } = await setUp();
    const client = await begin();
    const query = (text, values) =>
      client.query(text, values).finally(() => client.query('rollback'));
    await expect(handle.send({ type: 'add', n: 9 }, { transaction: { query } })).rejects.toThrow(
      'no transaction is open',
    );
    expect((await handle.apply({ type: 'add', n: 0 })).context).toEqual(counted(1));
  });
});
