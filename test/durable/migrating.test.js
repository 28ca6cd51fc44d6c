import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { assign, createMachine, fromPromise, raise } from 'xstate';
import { deliveryOf, durable } from 'xstate-serverconn';
import { upTo } from '../support/counter.js';
import { describeOnPostgres, freshStorage, sql } from '../support/database.js';
import { Money, moneyCodecs as codecs } from '../support/money.js';
import { contextOf, newRuntime, startRuntime } from '../support/runtimes.js';
import { until } from '../support/until.js';

const account = (name, state = {}) =>
  createMachine({
    context: ({ input }) => ({ ...input, steps: 0 }),
    on: {
      step: { actions: assign({ steps: ({ context }) => context.steps + 1 }) },
      close: '.closed',
    },
    initial: name,
    states: { [name]: state, closed: { type: 'final' } },
  });
const renaming = (name, state, options) =>
  durable(account(name, state), {
    version: 2,
    migrate: ({ context }) => ({ value: name, context }),
    ...options,
  });

/** Runs `work` on the actors in a process of their own, which then stops. */
async function during(storage, machine, work, options) {
  const runtime = await startRuntime({ ...storage, actors: { account: machine }, ...options });
  try {
    return await work(runtime.actors.account.get('a'), runtime.actors.account);
  } finally {
    await runtime.stop({ timeoutMs: 200 });
  }
}

describeOnPostgres('a migration', () => {
  test('keeps a charge’s key and a timer’s due time through a roll-out to two replicas', async () => {
    const storage = freshStorage();
    const seen = [];
    const charge = fromPromise(({ self }) => new Promise(() => seen.push(deliveryOf(self))));
    const state = { invoke: { src: charge }, after: { 3_600_000: 'closed' } };
    const due = () => sql(`select wake_at from ${storage.schema}.actors`);
    await during(storage, account('trying', state), (a) =>
      a.create({}).then(() => until(() => seen.length === 1)),
    );
    const before = await due();

    const options = { ...storage, actors: { account: renaming('trialing', state) } };
    const [web] = await Promise.all(
      [false, true, true].map((host) => startRuntime({ ...options, host })),
    );
    expect((await web.actors.account.get('a').apply({ type: 'step' })).value).toBe('trialing');
    await until(() => seen.length > 1);
    expect(new Set(seen.map((it) => it.idempotencyKey)).size).toBe(1);
    expect(await due()).toEqual(before);
  });

  test('is mended from `previous`, after later steps and a restart', async () => {
    const storage = freshStorage();
    const step = (a) => a.apply({ type: 'step' });
    const bad = renaming('new', {}, { migrate: () => ({ value: 'new', context: { steps: 0 } }) });
    const given = [];
    const migrate = ({ value, context, previous }) => {
      given.push(previous);
      return { value, context: { ...context, cents: previous.context.cents } };
    };
    const mended = renaming('new', {}, { version: 3, migrate });
    await during(storage, account('old'), (a) => a.create({ cents: 5n }));
    await during(storage, bad, step);
    await during(storage, bad, (a) =>
      a
        .pause()
        .then(() => a.resume())
        .then(() => step(a)),
    );

    const check = await newRuntime({ ...storage, actors: { account: mended } }).checkDeploy();
    expect(check).toEqual({ checked: 1, problems: [] });
    expect(await during(storage, mended, contextOf, { host: false })).toEqual({
      cents: 5n,
      steps: 2,
    });
    expect((await during(storage, mended, step)).context).toEqual({ cents: 5n, steps: 3 });
    expect(given.at(-1)).toEqual({
      version: 1,
      value: 'old',
      context: { key: 'a', cents: 5n, steps: 0 },
    });
  });

  test('stores `previous` once, needs its codec only to read it, and drops it with the actor', async () => {
    const storage = freshStorage();
    const { schema } = storage;
    const input = { price: new Money(5), notes: randomBytes(20_000).toString('hex') };
    const create = (_, all) => Promise.all(['a', 'b'].map((key) => all.get(key).create(input)));
    const step = (_, all) =>
      Promise.all(['a', 'b'].map((key) => all.get(key).apply({ type: 'step' })));
    const [{ toast }] = await during(storage, account('old'), create, { codecs }).then(() =>
      sql(
        `select reltoastrelid::regclass as toast from pg_class where oid = '${schema}.actors'::regclass`,
      ),
    );
    const chunks = () => sql(`select distinct chunk_id from ${toast} order by 1`);
    const migrate = () => ({ value: 'new', context: { steps: 0 } });
    // Each step moves the timer, so that it writes the whole row.
    const moving = {
      on: { step: { target: 'new', reenter: true } },
      after: { 3_600_000: 'closed' },
    };
    await during(
      storage,
      renaming('new', moving, { migrate }),
      async (a, all) => {
        await step(a, all);
        const before = await chunks();
        await step(a, all);
        expect([before.length, await chunks()]).toEqual([2, before]);
      },
      { codecs },
    );

    const third = (migrate) => renaming('new', {}, { version: 3, migrate, retainDoneMs: 0 });
    const reading = newRuntime({ ...storage, actors: { account: third((it) => it.previous) } });
    expect((await reading.checkDeploy()).problems[0].error.cause.code).toBe('UNKNOWN_CODEC');
    const kept = () => sql(`select key from ${schema}.actors where previous_snapshot is not null`);
    await during(
      storage,
      third((stored) => ({ ...stored })),
      async (a, all) => {
        await step(a, all);
        expect(await kept()).toHaveLength(2);
        await a.delete();
        expect(await kept()).toEqual([{ key: 'b' }]);
        await all.get('b').apply({ type: 'close' });
        await until(async () => (await kept()).length === 0);
      },
    );
  });
});

describeOnPostgres('checkDeploy', () => {
  const check = (storage, machine, options) =>
    newRuntime({ ...storage, actors: { account: machine }, ...options }).checkDeploy();

  async function everything({ schema }) {
    const tables = await sql('select tablename from pg_tables where schemaname = $1', [schema]);
    const rows = tables.map(({ tablename }) => `select t::text from ${schema}.${tablename} t`);
    return sql(`${rows.join(' union all ')} order by 1`);
  }

  test('names what a deploy would hold, and changes and runs nothing', async () => {
    const storage = freshStorage();
    const later = raise({ type: 'pay', price: new Money(1) }, { delay: 3_600_000 });
    const old = { on: { later: { actions: later } }, after: { 3_600_000: 'closed' } };
    const keys = ['ambiguous', 'codec', 'delayed', 'fine', 'gone', 'input', 'throws'];
    const create = async (_, all) => {
      for (const key of keys) await all.get(key).create(key === 'codec' ? { a: new Money(1) } : {});
      await all.get('delayed').apply({ type: 'later' });
    };
    await during(storage, account('old', old), create, { codecs });
    await during(storage, durable(account('old'), { version: 9 }), (_, all) =>
      all.get('new').create({}),
    );
    await sql(`update ${storage.schema}.actors set machine_version = 1 where key <> 'new'`);
    const before = await everything(storage);

    const ran = [];
    const input = ({ context }) => context.key === 'input' && context.missing.field;
    const timer = { after: { 3_600_000: {} } };
    const state = {
      initial: 'one',
      states: {
        one: { invoke: { src: fromPromise(async () => ran.push('invoke')), input } },
        two: { type: 'parallel', states: { left: timer, right: timer } },
      },
    };
    const migrate = ({ context }) => {
      if (context.key === 'throws') throw new Error('Oops');
      return { value: { gone: 'old', ambiguous: { new: 'two' } }[context.key] ?? 'new', context };
    };
    const { checked, problems } = await check(storage, renaming('new', state, { migrate }));
    expect(problems.map(({ actor, key, error }) => `${actor} ${key}: ${error.message}`)).toEqual(
      [
        /^account ambiguous: .*unclear which/,
        /^account codec: .*"money"/,
        /^account delayed: .*"money"/,
        /^account gone: .*state "old"/,
        /^account input: .*'field'/,
        /^account new: .*version 9/,
        /^account throws: .*Oops/,
      ].map((pattern) => expect.stringMatching(pattern)),
    );
    expect([checked, ran, await everything(storage)]).toEqual([8, [], before]);
  });

  test('reads every actor, in pages that are limited by count and by size', async () => {
    const storage = freshStorage();
    await during(storage, account('old'), async (a, all) => {
      await a.create({});
      await all.get('b').create({ notes: 'x'.repeat(900_000) });
    });
    const copy = (key, count) =>
      sql(`
      insert into ${storage.schema}.actors (actor, key, shard, version, status, machine_version, snapshot)
      select actor, key || n, shard, version, status, machine_version, snapshot
      from ${storage.schema}.actors, generate_series(1, ${count}) n where key = '${key}'`);
    await Promise.all([copy('a', 450), copy('b', 11)]);

    const pages = [];
    const query = async ({ text, values }) => {
      const rows = await sql(text, values);
      pages.push({ rows: rows.length, chars: JSON.stringify(rows).length });
      return rows;
    };
    const database = { query, script() {}, connect() {} };
    const { checked, problems } = await check({ ...storage, database }, account('new'));
    expect([checked, new Set(problems.map(({ key }) => key)).size]).toEqual([463, 463]);
    expect(pages.filter(({ rows, chars }) => rows > 200 || chars > 5_500_000)).toEqual([]);
  });

  test.each([
    ['a forwarding `always`', () => ({ always: 'charging' })],
    [
      'a guarded `always`',
      (invoke) => ({ invoke, always: { guard: () => true, target: 'charging' } }),
    ],
  ])('names an invoke that %s would start again, which a host then holds', async (_, paying) => {
    const storage = freshStorage();
    const keys = new Set();
    const invoke = {
      src: fromPromise(({ self }) => new Promise(() => keys.add(deliveryOf(self).idempotencyKey))),
    };
    const version = (states) => createMachine({ initial: 'paying', states });
    const host = async (machine, work) => {
      const runtime = newRuntime({ ...storage, actors: { account: machine } });
      await runtime.start();
      await work(runtime.actors.account.get('a'));
      await runtime.stop({ timeoutMs: 50 });
    };
    await host(version({ paying: { invoke } }), async (a) => {
      await a.create({});
      await until(() => keys.size === 1);
    });

    const after = version({ paying: paying(invoke), charging: { invoke } });
    const { problems } = await check(storage, after);
    expect(problems).toMatchObject([{ key: 'a', error: { code: 'SNAPSHOT_MISFIT' } }]);
    const row = async () => (await sql(`select hold, state from ${storage.schema}.actors`))[0];
    await host(after, () => until(async () => (await row()).hold === 'suspended'));
    expect(keys.size).toBe(1);

    const migrate = ({ context }) => ({ value: 'charging', context });
    await host(durable(after, { version: 2, migrate }), () =>
      until(async () => (await row()).state === '"charging"'),
    );
    expect([await row(), keys.size]).toEqual([{ hold: null, state: '"charging"' }, 1]);
  });

  test('leaves an empty database empty, and the runtime able to start', async () => {
    const storage = freshStorage();
    const runtime = newRuntime({ ...storage, actors: { account: account('old') } });
    expect(await runtime.checkDeploy()).toEqual({ checked: 0, problems: [] });
    expect(await sql('select from pg_namespace where nspname = $1', [storage.schema])).toEqual([]);
    await runtime.start();
    await Promise.all(upTo(2).map((n) => runtime.actors.account.get(`k${n}`).create({})));
    expect(await runtime.checkDeploy()).toEqual({ checked: 2, problems: [] });
    await runtime.stop();
    await expect(runtime.checkDeploy()).rejects.toMatchObject({ code: 'STOPPED' });
  });

  test('reads a schema of the first release from a script, which then exits by itself', async () => {
    const storage = freshStorage();
    const dump = readFileSync(new URL('../upgrade/golden/0.1.0.sql', import.meta.url), 'utf8');
    await sql(
      dump
        .replaceAll('dumped_server', storage.schema)
        .replaceAll('dumped_client', freshStorage().schema),
    );
    const before = await everything(storage);
    const script = `
      import { createRuntime } from 'xstate-serverconn';
      import { application } from './test/upgrade/stored/application.js';
      const { actors, codecs } = application({}).server;
      const runtime = createRuntime({ ...${JSON.stringify(storage)}, actors, codecs });
      console.log(JSON.stringify(await runtime.checkDeploy()));`;
    const { stdout } = await promisify(execFile)(process.execPath, [
      '--input-type=module',
      '-e',
      script,
    ]);
    const stored = await sql(`select from ${storage.schema}.actors where snapshot is not null`);
    expect(JSON.parse(stdout)).toEqual({ checked: stored.length, problems: [] });
    expect(await everything(storage)).toEqual(before);
  });
});
