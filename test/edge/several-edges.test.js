import { openDatabase } from '#store';
import { postgresBin, startCluster } from '../support/cluster.js';
import { describeWhere, freshStorage } from '../support/database.js';
import { until } from '../support/until.js';
import * as harness from './harness.js';

const { event, idsOf, linkAs, manualClock, pollClient, request, response, startEdge } = harness;

/** Their clock stands still, so no sweep can stand in for a notice. */
function twoEdges() {
  const options = { ...freshStorage(), clock: manualClock() };
  return Promise.all([startEdge(options), startEdge(options)]);
}

test('a call and its response cross from one edge to another', async () => {
  const [one, two] = await twoEdges();
  const [client, server] = [await linkAs(one, 'client#1'), await linkAs(two, 'server')];
  await server.ask('read', { readId: 1, credit: 1 });
  await client.send([request('client#1', 'server', 'r')]);
  expect(idsOf(await server.receive('mail'))).toEqual(['r']);
  await server.send([response('server', 'client#1', 'r')]);
  expect(idsOf(await client.receive('direct'))).toEqual(['r']);
});

test('a commit with more recipients than a notice holds still wakes them', async () => {
  const [one, two] = await twoEdges();
  const names = Array.from({ length: 40 }, (_, index) => String(index).padEnd(400, '.'));
  const reader = await linkAs(two, names[39]);
  await reader.ask('read', { readId: 1, credit: 1 });
  await (await linkAs(one, 'a')).send(names.map((name) => event('a', name)));
  expect(await reader.receive('mail')).toHaveLength(1);
});

test('presence covers every edge, and ends with a link or its edge', async () => {
  const [one, two] = await twoEdges();
  const asker = await linkAs(one, 'a', { serves: true });
  await linkAs(two, 'a');
  const leaver = await linkAs(two, 'b');
  expect((await asker.ask('presence')).presence).toMatchObject([
    { mailbox: 'a', instances: 2, enabledInstances: 1 },
    { mailbox: 'b', instances: 1, enabledInstances: 0 },
  ]);
  leaver.call.end();
  await until(async () => (await one.presence(['b'])).length === 0);
  await two.stop();
  expect(await one.presence()).toEqual([{ mailbox: 'a', instances: 1, enabledInstances: 1 }]);
});

test('an instance that moves takes its responses from its half-open stream', async () => {
  const [one, two] = await twoEdges();
  const stale = await linkAs(one, 'client#1');
  const current = await linkAs(two, 'client#1');
  expect(await stale.next('reject')).toMatchObject({ code: 'MOVED', permanent: false });
  await pollClient(one).send(response('server', 'client#1', 'r'));
  expect(idsOf(await current.receive('direct'))).toEqual(['r']);
  expect(await one.presence()).toMatchObject([{ instances: 1 }]);
});

test('an edge that missed the news of a move finds it in its sweep', async () => {
  const clock = manualClock();
  const { database, schema } = freshStorage();
  const [one, two] = [
    await startEdge({ database, schema, clock }),
    await startEdge({ database, schema }),
  ];
  const [stale, staying] = [await linkAs(one, 'client#1'), await linkAs(one, 'client#2')];
  await linkAs(two, 'other');
  const opened = openDatabase(database, { logger: harness.silent });
  harness.afterTest(() => opened.close());
  // The row as the other edge would have written it, without the notice.
  await opened.query({
    text: `update ${schema}.links set edge = (select edge from ${schema}.links where mailbox = 'other')
      where address = 'client#1'`,
  });
  clock.advance(10_000);
  await until(() => stale.unread.length > 0);
  expect(await stale.next('reject')).toMatchObject({ code: 'MOVED', permanent: false });
  expect(await staying.send([event('client', 'other')])).toEqual({});
});

describeWhere(postgresBin, 'initdb')('when Postgres restarts', () => {
  test('mail is refused for the time being, and links carry on afterwards', async () => {
    const cluster = await startCluster();
    harness.afterTest(() => cluster.destroy());
    const edge = await startEdge({ database: cluster.url });
    const [a, b] = [await linkAs(edge, 'a'), await linkAs(edge, 'b')];
    await a.send([event('a', 'b', 'before')]);

    await cluster.crash();
    await b.ask('read', { readId: 1, credit: 10 });
    const late = event('a', 'b', 'after');
    expect(await a.send([late])).toEqual({ 0: 'STORE_UNAVAILABLE' });
    expect((await pollClient(edge).pull('b')).status.code).toBe('STORE_UNAVAILABLE');

    await cluster.start();
    await until(async () => !(await a.send([late], ['b']))[0]);
    expect(idsOf(await b.receive('mail', 2))).toEqual(['before', 'after']);
    expect(await edge.presence()).toHaveLength(2);
  });
});
