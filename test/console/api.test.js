import { createConsole } from 'xstate-serverconn/console';
import { applicationChecks } from '../../packages/console/src/operations/doctor/application-checks.js';
import { commandOn } from '../cli/command.js';
import { newShop } from '../cli/shop.js';
import { upTo } from '../support/counter.js';
import { describeOnPostgres, freshDirectory, freshStorage, sql } from '../support/database.js';
import { addRoute, startNetwork } from '../support/network.js';
import { startRuntime } from '../support/runtimes.js';
import { until } from '../support/until.js';
import { serve } from './serve.js';

test('reports carry the connection’s state and fresh totals, and the graph needs no source', async () => {
  const { edge, join } = await startNetwork('link');
  const runtime = await join('server', { actors: newShop().actors, routes: [addRoute] });
  const { read } = await serve(createConsole({ runtime }));
  const report = async () => (await read('overview')).processes[0];

  await runtime.actors.order.get('a').apply({ type: 'greet' });
  await until(async () => (await report()).totals.sent === 1);
  expect(await report()).toMatchObject({
    pid: process.pid,
    connection: { mailbox: 'server', state: 'ready' },
    totals: { events: 1 },
  });
  const { diagnosis } = await read('actor', { type: 'order', key: 'a' });
  expect(diagnosis.details[0]).toMatch(/^An answer to the call greet from nobody/);

  const { edges } = await read('graph');
  expect(edges.map(({ from, kind, to }) => `${from} ${kind} ${to}`).sort()).toEqual([
    'machine:order calls method:hellotest.v1.HelloService/SayHello',
    'machine:order sendToActor machine:counter',
    'machine:order sends method:counter.v1.CounterService/Add',
    'method:counter.v1.CounterService/Add receives machine:counter',
  ]);

  await edge.stop();
  await until(async () => (await report()).connection.state !== 'ready');
});

describeOnPostgres('the console, on a server', () => {
  test('finds the work that no live process serves', async () => {
    const [storage, { actors }] = [freshStorage(), newShop()];
    const host = await startRuntime({ ...storage, actors });
    const sender = await startRuntime({ ...storage, actors, host: false });
    const { read } = await serve(createConsole(storage));
    await host.actors.order.get('a').apply({ type: 'note', text: '' });
    await host.stop();
    await sender.actors.order.get('a').send({ type: 'place' });
    // What a killed process leaves: its row, and no lock.
    await sql(
      `insert into ${storage.schema}.members values ('dead', 1, 1, 1, 0, true, '{"order":{}}', 0)`,
    );

    const faults = applicationChecks(await read('overview')).filter(
      ({ result }) => result !== 'ok',
    );
    expect(faults.map(({ finding }) => finding)).toEqual([
      'No live process hosts order, which has 1 active actor.',
      'The inbox of order holds 1 message, and no live process serves it.',
    ]);
    const { diagnosis } = await read('actor', { type: 'order', key: 'a' });
    expect(diagnosis.headline).toBe('No live process hosts order.');
  });

  test('the index on states costs a step that stays in its state nothing', async () => {
    const storage = freshStorage();
    const runtime = await startRuntime({ ...storage, actors: newShop().actors });
    await runtime.actors.order.get('a').apply({ type: 'note', text: '' });
    const table = `${storage.schema}.actors`;
    const results = await sql(`with written as (
        update ${table} set version = version + 1, status = status, paths = paths::text::jsonb, tags = tags returning 1
      ) select pg_stat_get_xact_tuples_hot_updated('${table}'::regclass)::int as hot from written`);
    expect(results).toEqual([{ hot: 1 }]);
  });
});

test('every filter pages through exactly its actors, however rare', async () => {
  const runtime = await startRuntime({ actors: newShop().actors });
  const orders = runtime.actors.order;
  const eventsOf = (n) =>
    ({ 7: ['place'], 8: ['place', 'pay'], 9: ['place', 'ship'] })[n % 40] ?? ['note'];
  const keyOf = (n) => `k${String(n).padStart(3, '0')}`;
  await Promise.all(
    upTo(120).flatMap((n) => eventsOf(n).map((type) => orders.get(keyOf(n)).apply({ type }))),
  );
  await Promise.all(upTo(40).map((n) => orders.get(`j${n}`).delete()));
  await Promise.all(['k047', 'j5'].map((key) => orders.get(key).pause()));
  const keys = async (filter, after) => {
    const { items, next } = await orders.list({ ...filter, after, limit: 2 });
    return [...items.map(({ key }) => key), ...(next ? await keys(filter, next) : [])];
  };
  const where = (test) => upTo(120).filter(test).map(keyOf);
  expect(await keys({})).toEqual(['j5', ...where(() => true)]);
  expect(await keys({ state: 'open.payment.due' })).toEqual(where((n) => [7, 9].includes(n % 40)));
  expect(await keys({ state: 'open', status: 'active' })).toEqual(
    where((n) => n !== 47 && eventsOf(n)[0] === 'place'),
  );
  expect(await keys({ status: 'paused' })).toEqual(['j5', 'k047']);
  expect(await keys({ status: 'done' })).toEqual([]);

  const { read } = await serve(createConsole({ runtime }));
  expect((await read('states', { type: 'order' })).states).toContainEqual({
    path: 'open',
    count: 9,
    more: false,
  });
});

test('on the embedded database, the mounted console works where the command is locked out', async () => {
  const storage = { database: { directory: freshDirectory() }, schema: 'app' };
  const runtime = await startRuntime({ ...storage, actors: newShop().actors });
  const locked = commandOn(storage)(['status']);
  const ask = await serve(createConsole({ runtime }));
  const order = runtime.actors.order.get('a');
  await order.apply({ type: 'place' });
  await ask('/api/send', { body: { type: 'order', key: 'a', event: { type: 'pay' } } });
  await order.waitFor((snapshot) => snapshot.matches({ open: { payment: 'paid' } }), {
    timeoutMs: 20_000,
  });
  expect((await ask.read('overview')).actors).toContainEqual(
    expect.objectContaining({ type: 'order', hosts: 1, active: 1 }),
  );
  expect((await locked).err).toContain('mount createConsole({ runtime })');
});
