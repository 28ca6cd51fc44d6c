import { event, pollClient, startEdge } from '../edge/harness.js';
import { CounterService } from '../gen/counter/v1/counter_pb.js';
import { counted, counter } from '../support/counter.js';
import { databaseUrl, describeOnPostgres, freshStorage, sql } from '../support/database.js';
import { freePort } from '../support/free-port.js';
import { addRoute } from '../support/network.js';
import { startRuntime } from '../support/runtimes.js';
import { skippingClock } from '../support/skipping-clock.js';
import { until } from '../support/until.js';

const { add } = CounterService.method;
const tables = ['mail', 'mailboxes', 'backlogs', 'pollers', 'edges', 'links'];
const hourMs = 3_600_000;
const deadlock = '40P01';

/** Edges on one schema, which can be backed up and restored. */
async function startEdges({ count = 1, limits } = {}) {
  let { schema } = freshStorage();
  const url = new URL(databaseUrl);
  const name = schema;
  url.searchParams.set('application_name', name);
  const clock = skippingClock();
  const addresses = [];
  while (addresses.length < count) addresses.push(`127.0.0.1:${await freePort()}`);
  let edges = [];
  const start = async () => {
    const options = { database: url.href, schema, clock, limits };
    edges = await Promise.all(addresses.map((listen) => startEdge({ ...options, listen })));
  };
  const stop = () => Promise.all(edges.map((edge) => edge.stop()));
  const each = (statement) => tables.map((table) => statement(`${schema}.${table}`)).join(';');
  const copyBack = () =>
    each((table) => `truncate ${table}; insert into ${table} table ${table}_backup`);
  const restores = {
    async restarted() {
      await stop();
      await sql(copyBack());
      await start();
    },
    'cut off': () =>
      until(() =>
        sql(`${copyBack()};
          select pg_terminate_backend(pid) from pg_stat_activity where application_name = '${name}'`).then(
          () => true,
          (error) => (error.code === deadlock ? false : Promise.reject(error)),
        ),
      ),
    /** The edge keeps its connection. It has beaten since the backup, and finds out at its next beat. */
    async 'left running'() {
      const seen = async () => JSON.stringify(await sql(`table ${schema}.edges`));
      const changes = async (before) =>
        until(async () => (clock.skip(1000), (await seen()) !== before));
      await changes(await seen());
      await until(() =>
        sql(copyBack()).then(
          () => true,
          (error) => error.code !== deadlock && Promise.reject(error),
        ),
      );
      await changes(await seen());
    },
    async 'given an empty database'() {
      await stop();
      ({ schema } = freshStorage());
      await start();
    },
  };
  await start();
  return {
    addresses,
    clock,
    backUp: () => sql(each((table) => `create table ${table}_backup as table ${table}`)),
    restore: (how) => restores[how](),
    sequences: async () =>
      (await sql(`select seq from ${schema}.mail order by seq`)).map(({ seq }) => Number(seq)),
  };
}

describeOnPostgres('after a restore of the edge', () => {
  describe.each(['link', 'poll'])('over %s', (transport) => {
    /** A sender of numbered events and their reader, on different edges if there are two. */
    async function setUp(options) {
      const edges = await startEdges(options);
      const common = { transport, heartbeatIntervalMs: 0, retryBaseMs: 10, retryMaxMs: 100 };
      const sender = await startRuntime({
        connection: { ...common, edge: edges.addresses[0], mailbox: 'client', remote: 'server' },
      });
      const storage = freshStorage();
      let [sent, reader] = [0];
      const post = async (count) => {
        for (const end = sent + count; sent < end;) await sender.send(add, { key: 'a', n: sent++ });
      };
      return {
        ...edges,
        post,
        /** Resolves once the edge has accepted them. */
        async send(count) {
          await post(count);
          await until(async () => (await sender.health()).backlog.outbox.count === 0);
        },
        async startReader() {
          reader = await startRuntime({
            ...storage,
            actors: { counter },
            routes: [addRoute],
            connection: { ...common, edge: edges.addresses.at(-1), mailbox: 'server' },
          });
        },
        stopReader: () => reader.stop(),
        /** What the reader has applied, once it has caught up and has told the edge. */
        async caughtUp() {
          const actor = reader.actors.counter.get('a');
          await actor.waitFor((it) => it.context.count >= sent);
          await until(async () => (await edges.sequences()).length === 0);
          expect([...reader.notices, ...sender.notices]).toEqual([]);
          return (await actor.getSnapshot()).context;
        },
      };
    }

    /** The backup has three events. The reader has read those and four more, and is away. */
    async function readPastBackup(scene, afterFirst = () => {}) {
      await scene.send(1);
      afterFirst();
      await scene.send(2);
      await scene.backUp();
      await scene.send(4);
      const cursor = (await scene.sequences()).at(-1) + 1;
      await scene.startReader();
      expect(await scene.caughtUp()).toEqual(counted(7));
      await scene.stopReader();
      return cursor;
    }

    test.each(['restarted', 'cut off', ...(transport === 'link' ? ['left running'] : [])])(
      'an edge that is %s does not block a sender on mail that was acked',
      async (how) => {
        const scene = await setUp({ limits: { maxBacklogEnvelopes: 5 } });
        await scene.send(5);
        await scene.backUp();
        await scene.startReader();
        expect(await scene.caughtUp()).toEqual(counted(5));
        await scene.restore(how);
        await scene.post(7);
        expect(await scene.caughtUp()).toEqual(counted(12));
      },
    );

    test.each([
      ['restarted', 1],
      ['cut off', 2],
    ])('numbers that repeat across the cursor lose nothing (%s, edges: %d)', async (how, count) => {
      const scene = await setUp({ count });
      // A counter that a fast clock has pushed ahead goes on in steps of one.
      scene.clock.skip(hourMs);
      const cursor = await readPastBackup(scene, () => scene.clock.skip(-hourMs));
      await scene.restore(how);
      await scene.send(8);
      const sequences = await scene.sequences();
      expect(sequences.slice(3)).toEqual([-4, -3, -2, -1, 0, 1, 2, 3].map((n) => cursor + n));
      await scene.startReader();
      await scene.post(2);
      expect(await scene.caughtUp()).toEqual(counted(17));
    });

    test.each(['restarted', 'given an empty database'])(
      'an edge that is %s, with its clock set back, loses nothing that came before the reader',
      async (how) => {
        const scene = await setUp();
        const cursor = await readPastBackup(scene);
        scene.clock.skip(-hourMs);
        await scene.restore(how);
        await scene.send(3);
        expect((await scene.sequences()).at(-1)).toBeLessThan(cursor);
        await scene.startReader();
        await scene.post(2);
        expect(await scene.caughtUp()).toEqual(counted(12));
      },
    );

    test('a reader that stays connected gets what is numbered below its cursor', async () => {
      const scene = await setUp({ count: 2 });
      await scene.send(3);
      await scene.backUp();
      await scene.startReader();
      await scene.send(4);
      expect(await scene.caughtUp()).toEqual(counted(7));
      scene.clock.skip(-hourMs);
      await scene.restore('cut off');
      await scene.post(8);
      expect(await scene.caughtUp()).toEqual(counted(15));
    });
  });

  test.each(['restarted', 'cut off'])(
    'a plain client that acks before it pulls loses nothing (%s)',
    async (how) => {
      const { addresses, clock, backUp, restore } = await startEdges();
      const connect = () => pollClient({ address: addresses[0] });
      let client = connect();
      const send = (id) => until(async () => (await client.send(event('a', 'b', id))).ok);
      await send('backed up');
      // Mail that a backup shows as never offered to any reader would be delivered again.
      await client.pull('b');
      await backUp();
      clock.skip(1000);
      await send('read');
      const { nextCursor: cursor } = await client.pull('b');
      await client.ack('b', cursor);
      clock.skip(-hourMs);
      await restore(how);

      client = connect();
      for (const id of ['new 1', 'new 2']) await send(id);
      expect((await client.ack('b', cursor)).ok).toBe(true);
      expect(await client.ids('b', { cursor })).toEqual(['new 1', 'new 2']);
      expect(await client.ids('b')).toEqual(['new 1', 'new 2']);
    },
  );
});
