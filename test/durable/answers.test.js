import { assign, setup } from 'xstate';
import { durable, sendToActor } from 'xstate-serverconn';
import { createTestWorld } from 'xstate-serverconn/testing';
import { describeOnPostgres, freshStorage, sql } from '../support/database.js';
import { nextNotice, startRuntime, stopAfterTest } from '../support/runtimes.js';

const order = setup({}).createMachine({
  initial: 'new',
  on: { bug: { actions: assign(() => JSON.parse('{')) } },
  states: { new: { on: { go: 'unpaid' } }, unpaid: { on: { paid: 'done' } }, done: {} },
});

test('apply rejects the id of an event that was ignored, which history can send again', async () => {
  const storage = { ...freshStorage(), actors: { order } };
  await startRuntime(storage);
  const handle = (await startRuntime({ ...storage, host: false })).actors.order.get('a');
  const paid = { type: 'paid', cents: 5n };
  const notAccepted = { name: 'EventNotAcceptedError' };
  const sent = handle.send(paid, { id: 'hook' });
  await expect(handle.apply(paid, { id: 'hook' })).rejects.toMatchObject(notAccepted);
  await Promise.all([sent, handle.apply({ type: 'go' })]);
  await expect(handle.apply(paid, { id: 'hook' })).rejects.toMatchObject(notAccepted);

  const [{ event }] = await handle.history();
  expect([event, (await handle.apply(event)).value]).toEqual([paid, 'done']);
});

test('apply rejects the id of an event that was dropped when its actor was deleted', async () => {
  const handle = (await startRuntime({ actors: { order } })).actors.order.get('a');
  await handle.pause();
  await handle.send({ type: 'go' }, { id: 'go' });
  await handle.delete();
  await handle.create({});
  await expect(handle.apply({ type: 'go' }, { id: 'go' })).rejects.toMatchObject({
    name: 'EventNotAcceptedError',
  });
});

test('a pause outlives the tombstone of a deleted actor', async () => {
  const world = stopAfterTest(createTestWorld());
  const { actors } = await world.start({ actors: { order }, receiptWindowMs: 1000 });
  const handle = actors.order.get('a');
  await handle.create({});
  await handle.delete();
  await world.settle();
  await handle.pause();
  await world.advance(3_600_000);
  await handle.send({ type: 'go' });
  expect([await handle.getSnapshot(), (await actors.order.list()).items]).toMatchObject([
    undefined,
    [{ status: 'paused' }],
  ]);
});

describeOnPostgres('delete', () => {
  test('leaves what the actor was sent in no table, even with no host to tidy up', async () => {
    const storage = freshStorage();
    const relay = setup({}).createMachine({
      entry: sendToActor('order', 'a', { type: 'go' }, { input: { card: 'SECRET' } }),
    });
    const actors = { relay, order: durable(order, { retry: { attempts: 1 } }) };
    const host = await startRuntime({ ...storage, actors });
    const handle = (await startRuntime({ ...storage, actors, host: false })).actors.order.get('a');
    await handle.send({ type: 'paid', card: 'SECRET' });
    await Promise.all([
      nextNotice(host, 'suspended'),
      handle.send({ type: 'bug', card: 'SECRET' }),
    ]);
    await handle.resume({ skip: true });
    await handle.pause();
    await host.actors.relay.get('a').create({});
    await handle.send({ type: 'go', card: 'SECRET' }, { delayMs: 1e6 });
    await host.stop();

    async function tablesWithSecret() {
      const tables = await sql('select tablename from pg_tables where schemaname = $1 order by 1', [
        storage.schema,
      ]);
      const searches = tables.map(
        ({ tablename }) =>
          `select '${tablename}' as name from ${storage.schema}.${tablename} t where t::text like '%SECRET%'`,
      );
      return (await sql(`${searches.join(' union ')} order by 1`)).map(({ name }) => name);
    }
    expect(await tablesWithSecret()).toEqual(['dead_letters', 'delayed', 'history', 'inbox']);
    await handle.delete();
    expect(await tablesWithSecret()).toEqual([]);
  });
});
