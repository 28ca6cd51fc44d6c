import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as delay } from 'node:timers/promises';
import { upTo } from '../support/counter.js';
import { until } from '../support/until.js';
import { startService } from './service.js';

const isDrained = async ({ web }) => (await web.health()).backlog.inbox.count === 0;

void test('two replicas work through a backlog of slow steps, and evict nobody', async (t) => {
  const service = await startService(t);
  const { worker } = service.web.actors;
  await Promise.all(
    upTo(6000).map((n) => worker.get(`${n % 100}`).send({ type: 'step', harm: 'compute' })),
  );
  await Promise.all([service.addReplica(), service.addReplica()]);
  await worker.get('newcomer').apply({ type: 'step', harm: 'none' });
  assert.equal(await isDrained(service), false);
  await until(() => delay(500).then(() => isDrained(service)), 240_000);

  for (const key of upTo(100))
    assert.equal((await worker.get(`${key}`).getSnapshot()).context.count, 60);
  assert.deepEqual([service.count('evicted'), service.deaths], [0, 0]);
  t.diagnostic(
    `longest stalls of the event loop: ${(await service.askAll('longestStallMs')).map(Math.round).join(', ')} ms`,
  );
});

void test('10,000 actors carry on, in order, after their dependency was down for two minutes', async (t) => {
  const service = await startService(t);
  const { dependent } = service.web.actors;
  await Promise.all([service.addReplica(), service.addReplica()]);
  const keys = upTo(10_000).map(String);
  const typeOf = (key) => ['act', 'invoke', 'step'][key % 3];
  const sendAll = (n) =>
    Promise.all(keys.map((key) => dependent.get(key).send({ type: typeOf(key), n })));
  const allSuspended = async () => (await service.web.health()).suspended === keys.length;

  const outage = delay(120_000);
  await sendAll(0);
  await until(() => delay(1000).then(allSuspended), 100_000);
  for (const n of [1, 2]) await sendAll(n);
  const heaps = [await service.askAll('heapBytes')];
  await outage;
  heaps.push(await service.askAll('heapBytes'));
  assert.ok(await allSuspended());

  await service.askAll('heal');
  const healedAt = Date.now();
  await until(() => delay(500).then(() => isDrained(service)), 240_000);
  const expectedCalls = 3 * keys.filter((key) => typeOf(key) !== 'step').length;
  await until(() => service.count('called') >= expectedCalls);
  t.diagnostic(
    `all had carried on ${Math.round((Date.now() - healedAt) / 1000)} s after it returned`,
  );
  t.diagnostic(
    `heaps in MB, early and late: ${JSON.stringify(heaps.map((both) => both.map((bytes) => Math.round(bytes / 1e6))))}`,
  );

  const calls = new Map(keys.map((key) => [key, []]));
  for (const { what, key, n } of service.heard) if (what === 'called') calls.get(key).push(n);
  await Promise.all(
    keys.map(async (key) => {
      assert.deepEqual((await dependent.get(key).getSnapshot()).context.seen, [0, 1, 2]);
      assert.deepEqual(calls.get(key), typeOf(key) === 'step' ? [] : [0, 1, 2]);
    }),
  );
  for (const replica of [0, 1]) assert.ok(heaps[1][replica] < 1.25 * heaps[0][replica]);
  assert.deepEqual([service.count('evicted'), service.deaths], [0, 0]);
});
