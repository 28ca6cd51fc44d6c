import { once } from 'node:events';
import { createServer } from 'node:net';
import { assign, fromCallback, setup } from 'xstate';
import { createRuntime, sendToActor } from 'xstate-serverconn';
import { postgresBin, startCluster } from '../support/cluster.js';
import { counted, counter, upTo } from '../support/counter.js';
import {
  databaseUrl,
  describeOnPostgres,
  describeWhere,
  freshDirectory,
  freshStorage,
  sql,
} from '../support/database.js';
import { freePort } from '../support/free-port.js';
import { startPostgresProxy } from '../support/postgres-proxy.js';
import { contextOf, newRuntime, startRuntime, stopAfterTest } from '../support/runtimes.js';
import { until } from '../support/until.js';

/** Sends without ids, so that only the writer stands between a retry and a double. */
const add = (handle, n, mark) => handle.send({ type: 'add', n, mark });

/** Runs `body` in the database before each write to the actors of this schema. */
const beforeActorWrites = (schema, body) =>
  sql(`create sequence ${schema}.attempts;
    create function ${schema}.interfere() returns trigger language plpgsql as $$ begin ${body} return new; end $$;
    create trigger interfere before insert or update on ${schema}.actors for each row execute function ${schema}.interfere()`);

describeOnPostgres('a commit', () => {
  async function behindProxy() {
    const proxy = stopAfterTest(await startPostgresProxy(databaseUrl));
    const runtime = await startRuntime({
      ...freshStorage(),
      database: proxy.url,
      actors: { counter },
    });
    const handle = runtime.actors.counter.get('a');
    // While it is paused its events go to the inbox, where no version check would catch a double.
    await handle.pause();
    await add(handle, 0);
    return { proxy, handle };
  }

  test('whose answer is lost is applied once', async () => {
    const { proxy, handle } = await behindProxy();
    await Promise.all([proxy.loseAnswer('the mark'), add(handle, 1, 'the mark')]);
    await handle.resume();
    expect((await handle.apply({ type: 'add', n: 2 })).context).toEqual(counted(3));
  });

  test('that arrives after its socket has died is applied once', async () => {
    const { proxy, handle } = await behindProxy();
    const [arrive] = await Promise.all([proxy.holdBack('the mark'), add(handle, 1, 'the mark')]);
    await arrive();
    await handle.resume();
    expect((await handle.apply({ type: 'add', n: 2 })).context).toEqual(counted(3));
  });

  test.each(['deadlock_detected', 'serialization_failure'])(
    'that is retried after %s repeats no effect',
    async (condition) => {
      const storage = freshStorage();
      const notes = [];
      const relay = setup({ actions: { note: ({ event }) => notes.push(event.n) } }).createMachine({
        on: { add: { actions: ['note', sendToActor('counter', 'a', ({ event }) => event)] } },
      });
      const { actors } = await startRuntime({ ...storage, actors: { counter, relay } });
      await beforeActorWrites(
        storage.schema,
        `if nextval('${storage.schema}.attempts') % 3 = 1 then raise ${condition}; end if;`,
      );
      for (const n of upTo(5)) await add(actors.relay.get('a'), n);
      expect(
        (await actors.counter.get('a').waitFor(({ context }) => context.count >= 5)).context,
      ).toEqual(counted(5));
      expect(notes).toEqual(upTo(5));
      expect(
        Number((await sql(`select last_value from ${storage.schema}.attempts`))[0].last_value),
      ).toBeGreaterThan(7);
    },
  );

  test('with one bad item does not fail its neighbours', async () => {
    const storage = freshStorage();
    const runtime = await startRuntime({ ...storage, actors: { counter } });
    await beforeActorWrites(storage.schema, `if new.key = '7' then raise 'not this one'; end if;`);
    const handles = upTo(20).map((key) => runtime.actors.counter.get(String(key)));
    const results = await Promise.allSettled(handles.map((handle) => add(handle, 0)));
    expect(results.map(({ reason }) => reason?.code)).toEqual(
      upTo(20).map((key) => (key === 7 ? 'COMMIT_FAILED' : undefined)),
    );
    expect(await Promise.all(handles.map(contextOf))).toEqual(
      upTo(20).map((key) => (key === 7 ? undefined : counted(1))),
    );
  });

  test('from a tree that was deleted and made again elsewhere writes nothing', async () => {
    const storage = freshStorage();
    const handle = (await startRuntime({ ...storage, actors: { counter } })).actors.counter.get(
      'a',
    );
    await handle.apply({ type: 'add', n: 5 });
    // As cleanup and another host would leave it, and with no hint to say so.
    const twin = freshStorage();
    await (
      await startRuntime({ ...twin, actors: { counter } })
    ).actors.counter
      .get('a')
      .apply({ type: 'add', n: 0 });
    await sql(
      `delete from ${storage.schema}.actors; insert into ${storage.schema}.actors select * from ${twin.schema}.actors`,
    );
    expect((await handle.apply({ type: 'add', n: 1 })).context).toEqual(counted(2));
  });

  test('never skips an inbox row that it has not heard of, whatever its number', async () => {
    const storage = freshStorage();
    const runtime = await startRuntime({ ...storage, actors: { counter } });
    const handle = runtime.actors.counter.get('a');
    await handle.pause();
    await add(handle, 1);
    const [{ body }] = await sql(`delete from ${storage.schema}.inbox returning body`);
    await handle.resume();
    await add(handle, 0);
    await sql(
      `insert into ${storage.schema}.inbox (queue, key, seq, kind, sender, body) overriding system value values ('counter', 'a', 1, 'event', '', $1)`,
      [body],
    );
    expect((await handle.apply({ type: 'add', n: 2 })).context).toEqual(counted(3));
  });
});

describeOnPostgres('health', () => {
  test('says so when background work keeps failing, and when it has recovered', async () => {
    const storage = freshStorage();
    const runtime = newRuntime({ ...storage, actors: { counter } });
    expect(await runtime.health()).toMatchObject({ live: true, ready: false });
    await runtime.start();
    await runtime.actors.counter.get('a').pause();
    await add(runtime.actors.counter.get('a'), 0);
    expect(await runtime.health()).toMatchObject({
      live: true,
      ready: true,
      problems: [],
      backlog: { inbox: { count: 1 } },
    });

    await sql(`alter table ${storage.schema}.delayed rename to elsewhere`);
    await sql(
      `select pg_terminate_backend(pid) from pg_locks, ${storage.schema}.members where locktype = 'advisory' and (classid::bigint << 32 | objid::bigint) = lock_key`,
    );
    await until(async () => !(await runtime.health()).live);
    expect((await runtime.health()).problems[0]).toMatch(
      /delayed sends of counter.*does not exist/,
    );
    await sql(`alter table ${storage.schema}.elsewhere rename to delayed`);
    await until(async () => (await runtime.health()).ready);
    await runtime.stop();
    expect(await runtime.health()).toMatchObject({ live: false, ready: false });
  });
});

describeWhere(postgresBin, "Postgres's server programs")('a server of its own', () => {
  const stamped = setup({}).createMachine({
    context: { seen: [] },
    on: { add: { actions: assign({ seen: ({ context, event }) => [...context.seen, event.n] }) } },
  });

  /** Sends to five keys without pause while `disrupt` runs, and checks that each event applied once. */
  async function expectNothingLostThrough(runtime, disrupt) {
    let going = true;
    const counts = upTo(5).map(() => 0);
    const producers = upTo(5).map(async (key) => {
      while (going)
        await add(runtime.actors.stamped.get(String(key)), counts[key]).then(() => counts[key]++);
    });
    const progress = async () => {
      const before = Math.min(...counts);
      await until(() => Math.min(...counts) > before + 10);
    };
    await progress();
    await disrupt();
    await progress();
    going = false;
    await Promise.all(producers);
    for (const key of upTo(5)) {
      const { context } = await runtime.actors.stamped
        .get(String(key))
        .apply({ type: 'add', n: counts[key] });
      expect(context.seen).toEqual(upTo(counts[key] + 1));
    }
  }

  test('that crashes and restarts is ridden out, and shows as not ready but live', async () => {
    const cluster = await startCluster();
    stopAfterTest({ stop: () => cluster.destroy() });
    const runtime = await startRuntime({ database: cluster.url, actors: { stamped } });
    await expectNothingLostThrough(runtime, async () => {
      await cluster.crash();
      expect(await runtime.health()).toMatchObject({ live: true, ready: false });
      await cluster.start();
    });
  });

  test('that fails over to a synchronous standby is ridden out', async () => {
    const cluster = await startCluster();
    stopAfterTest({ stop: () => cluster.destroy() });
    const standby = await cluster.addSynchronousStandby();
    const runtime = await startRuntime({ database: cluster.url, actors: { stamped } });
    await expectNothingLostThrough(runtime, () => standby.takeOver());
  });
});

describe('start', () => {
  test('names an unreachable database and the cure, but not the password', async () => {
    const runtime = newRuntime({
      database: `postgres://app:hunter2@127.0.0.1:${await freePort()}/app`,
      actors: { counter },
    });
    const [started, sent] = await Promise.allSettled([
      runtime.start(),
      add(runtime.actors.counter.get('a'), 0),
    ]);
    expect(started.reason.code).toBe('DATABASE_UNREACHABLE');
    expect(started.reason.message).toMatch(/127\.0\.0\.1.*Check that it is running/);
    expect(started.reason.message).not.toContain('hunter2');
    expect(sent.reason).toBe(started.reason);
  });

  test('survives a backend that is ended in the same packet as its login', async () => {
    const packet = (type, body) => `${type}\0\0\0${String.fromCharCode(body.length + 4)}${body}`;
    const reply =
      packet('R', '\0\0\0\0') + packet('Z', 'I') + packet('E', 'SFATAL\0C57P01\0Mended\0\0');
    const server = createServer((socket) => socket.once('data', () => socket.end(reply)).resume());
    await once(server.listen(0, '127.0.0.1'), 'listening');
    stopAfterTest({ stop: () => server.close() });
    const runtime = newRuntime({ database: `postgres://me@127.0.0.1:${server.address().port}/db` });
    await expect(runtime.start()).rejects.toMatchObject({
      code: expect.stringMatching(/^DATABASE_/),
    });
  });

  test('names a locked directory, and works on it once it is free', async () => {
    const options = { database: { directory: freshDirectory() }, actors: { counter } };
    const first = await startRuntime(options);
    await add(first.actors.counter.get('a'), 0);
    await expect(startRuntime(options)).rejects.toThrow(options.database.directory);
    await first.stop();
    expect(await contextOf((await startRuntime(options)).actors.counter.get('a'))).toEqual(
      counted(1),
    );
  });

  test.each([
    [{}, '"database" is required'],
    [{ database: './data' }, '{ directory }'],
    [{ database: 'postgres://x', actor: {} }, '"actor" is not an option'],
    [{ database: 'postgres://x', actors: { a: {} } }, '"actors.a" must be a machine'],
    [{ database: 'postgres://x', routes: [{}] }, 'route() or handle()'],
    [
      { database: 'postgres://x', connection: { edge: 'localhost:1' } },
      '"connection.mailbox" is required',
    ],
    [
      {
        database: 'postgres://x',
        connection: { edge: 'localhost:1', mailbox: 'a', appVersion: 0 },
      },
      'must be at least 1',
    ],
  ])('is never reached with the options %j', (options, reason) => {
    expect(() => createRuntime(options)).toThrow(reason);
  });
});

describeOnPostgres('a callback that keeps sending', () => {
  test('is stopped at its limit in an outage, and loses nothing up to there', async () => {
    const storage = freshStorage();
    let send;
    const feed = fromCallback(({ sendBack }) => {
      send = (n) => sendBack({ type: 'add', n });
      return () => (send = undefined);
    });
    const reader = setup({ actors: { feed } }).createMachine({
      ...counter.config,
      invoke: {
        src: 'feed',
        onError: { actions: assign({ code: ({ event }) => event.error.code }) },
      },
    });
    const limits = { maxUnstoredBytes: 5000 };
    const handle = (
      await startRuntime({ ...storage, actors: { reader }, limits })
    ).actors.reader.get('a');
    await handle.create();
    await until(() => send);
    let sent = 0;
    // What has been stored no longer counts.
    while (sent < 30) {
      send(sent++);
      await handle.waitFor(({ context }) => context.count === sent);
    }

    await beforeActorWrites(storage.schema, 'raise cannot_connect_now;');
    await until(() => {
      send?.(sent++);
      return !send;
    });
    await sql(`drop trigger interfere on ${storage.schema}.actors`);
    const { context } = await handle.waitFor((snapshot) => 'code' in snapshot.context);
    expect(sent).toBeGreaterThan(35);
    expect(context).toEqual({ ...counted(sent - 1), code: 'TOO_MANY_UNSTORED_SENDS' });
  });
});
