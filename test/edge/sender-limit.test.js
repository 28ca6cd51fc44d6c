import { handle } from 'xstate-serverconn';
import { CounterService } from '../gen/counter/v1/counter_pb.js';
import { upTo } from '../support/counter.js';
import { describeOnPostgres, freshStorage, sql } from '../support/database.js';
import { startNetwork } from '../support/network.js';
import { skippingClock } from '../support/skipping-clock.js';
import { until } from '../support/until.js';
import { bodyOf, event, linkAs, pollClient, startEdge } from './harness.js';

const limits = { maxSenderEnvelopes: 16 };
const invented = (count, from = 0) => upTo(count).map((n) => `invented-${from + n}`);
const times = (count, value) => upTo(count).map(() => value);

describe.each(['link', 'poll'])('over %s', (transport) => {
  /** Gives a function that sends one envelope to each recipient in turn, and gives the outcomes. */
  async function senderOn(edge, sender = 'a') {
    const [stream, client] =
      transport === 'link' ? [await linkAs(edge, sender)] : [undefined, pollClient(edge)];
    return async (recipients, more) => {
      const outcomes = [];
      for (const recipient of recipients) {
        const envelope = event(sender, recipient, 'm', more);
        const code = stream
          ? (await stream.send([envelope], [recipient]))[0]
          : (await client.send(envelope)).code;
        outcomes.push(code || 'stored');
      }
      return outcomes;
    };
  }

  test('maxSenderBytes bounds a sender over all names', async () => {
    const send = await senderOn(await startEdge({ limits: { maxSenderBytes: 50_000 } }));
    expect(await send(invented(8), bodyOf(10_000))).toEqual([
      ...times(5, 'stored'),
      ...times(3, 'SENDER_FULL'),
    ]);
  });

  test('maxSenderEnvelopes bounds one sender, through a restart, until its mail is acked', async () => {
    const options = { ...freshStorage(), limits, clock: skippingClock() };
    const first = await startEdge(options);
    expect(await (await senderOn(first))(invented(20))).toEqual([
      ...times(16, 'stored'),
      ...times(4, 'SENDER_FULL'),
    ]);
    await first.stop();

    const edge = await startEdge(options);
    const send = await senderOn(edge);
    expect(await send(['new', 'new#1', 'invented-0'])).toEqual(times(3, 'SENDER_FULL'));
    expect(await (await senderOn(edge, 'other'))(['new', 'invented-0'])).toEqual(
      times(2, 'stored'),
    );

    const reader = pollClient(edge);
    for (const name of invented(2, 1)) await reader.ack(name, (await reader.pull(name)).nextCursor);
    await until(async () => (options.clock.skip(100), (await send(['room']))[0] === 'stored'));
    expect(await send(invented(2, 100))).toEqual(['stored', 'SENDER_FULL']);
  });

  test('a full sender is named by health(), and its clients that read still get mail', async () => {
    const { add } = CounterService.method;
    const { edge, join } = await startNetwork(transport, { limits });
    const server = await join('server');
    const got = [];
    await join('client', {
      routes: [handle(add, ({ n }) => void got.push(n))],
      connection: { heartbeatIntervalMs: 0 },
    });
    await server.send(add, { n: 0 }, { to: 'client' });
    await until(() => got.length === 1);
    const health = () => server.health();
    await server.send(add, {}, { to: invented(17) });
    await until(async () => (await health()).backlog.outbox.count <= 1);
    await server.send(add, {}, { to: 'one more' });
    await until(async () =>
      /"one more" waits.*maxSenderEnvelopes/.test((await health()).problems.join()),
    );
    expect(await health()).toMatchObject({ live: true, ready: true });

    for (const n of [1, 2, 3]) await server.send(add, { n }, { to: 'client' });
    await until(() => got.length === 4);
    expect(got).toEqual([0, 1, 2, 3]);

    const reader = pollClient(edge);
    for (const name of invented(17)) await reader.ack(name, (await reader.pull(name)).nextCursor);
    await until(async () => (await reader.ids('one more')).length === 1);
    await until(async () => (await health()).problems.length === 0);
    expect(server.notices).toEqual([]);
  });

  test('a full sender answers a client that it has never written to', async () => {
    const { echo } = CounterService.method;
    const { edge, join } = await startNetwork(transport, { limits });
    const fill = await senderOn(edge, 'server');
    expect((await fill(invented(17))).at(-1)).toBe('SENDER_FULL');
    await join('server', { routes: [handle(echo, (message) => message)] });
    const blob = { data: Uint8Array.of(1) };
    expect(await (await join('client')).request(echo, blob)).toMatchObject(blob);
  });

  describeOnPostgres('an invented name', () => {
    async function tablesWithInvented(schema) {
      const tables = await sql('select tablename from pg_tables where schemaname = $1', [schema]);
      const rows = await sql(
        tables
          .map(
            ({ tablename }) =>
              `select '${tablename}' as name from ${schema}.${tablename} t where t::text like '%invented%'`,
          )
          .join(' union '),
      );
      return rows.map(({ name }) => name).sort((a, b) => a.localeCompare(b));
    }

    test('leaves no row when its mail is refused', async () => {
      const storage = freshStorage();
      const send = await senderOn(await startEdge({ ...storage, limits }));
      await send(times(16, 'b'));
      expect(await send([...invented(3), 'invented#1', 'b#invented'])).toEqual(
        times(5, 'SENDER_FULL'),
      );
      expect(await tablesWithInvented(storage.schema)).toEqual([]);
    });

    test('leaves no row when its mail has expired, which gives room again', async () => {
      const [storage, clock] = [freshStorage(), skippingClock()];
      const send = await senderOn(await startEdge({ ...storage, limits, clock }));
      const names = [...invented(14), 'invented#1', 'invented#2', 'refused'];
      const outcomes = await send(names, {
        expiresAtUnixMs: (transport === 'link' ? BigInt : Number)(clock.now() + 9000),
      });
      expect(outcomes).toEqual([...times(16, 'stored'), 'SENDER_FULL']);
      expect(await tablesWithInvented(storage.schema)).toEqual(['backlogs', 'mail', 'mailboxes']);
      clock.skip(11_000);
      await until(async () => (await tablesWithInvented(storage.schema)).length === 0);
      expect(await send(['refused'])).toEqual(['stored']);
    });
  });
});

test('one batch overshoots the limit by no more than itself', async () => {
  const stream = await linkAs(await startEdge({ limits }), 'a');
  const batch = (from) => stream.send(invented(20, from).map((name) => event('a', name)));
  await batch(0);
  expect(Object.values(await batch(20))).toEqual(times(20, 'SENDER_FULL'));
});

describeOnPostgres('the counter of a reply address', () => {
  test('is dropped even if its reader has moved it far ahead', async () => {
    const options = { ...freshStorage(), clock: skippingClock(), limits: { replyTtlMs: 5000 } };
    const client = pollClient(await startEdge(options));
    await client.send(event('a', 'a#1', 'm'));
    expect(await client.ids('a#1', { cursor: 8e15 })).toEqual(['m']);
    const counters = () => sql(`select from ${options.schema}.mailboxes`);
    expect(await counters()).toHaveLength(1);
    await until(async () => (options.clock.skip(10_000), (await counters()).length === 0));
  });
});
