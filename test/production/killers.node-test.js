import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { setTimeout as delay } from 'node:timers/promises';
import { CounterService } from '../gen/counter/v1/counter_pb.js';
import { HelloService } from '../gen/hellotest/v1/hello_pb.js';
import { upTo } from '../support/counter.js';
import { until } from '../support/until.js';
import { startService } from './service.js';

const patienceMs = 240_000;

const suspendedOf = async ({ web }, type) =>
  (await web.actors[type].list({ status: 'suspended' })).items;

async function withBystanders(t, { replicas = 2, bystanders = 40 } = {}) {
  const service = await startService(t);
  await Promise.all(upTo(replicas).map(() => service.addReplica()));
  await Promise.all(
    upTo(bystanders).map((key) => service.web.actors.bystander.get(`${key}`).create({})),
  );
  return { service, bystanders };
}

/** Resolves with the one worker that is held, once every bystander runs again. */
async function culpritAmong({ service, bystanders }) {
  const [culprit, ...others] = await until(async () => {
    const held = await suspendedOf(service, 'worker');
    return held.length > 0 && held;
  }, patienceMs);
  assert.ok(service.count('ran') <= 5 && service.deaths <= 5, `${service.deaths} deaths`);
  await until(
    async () => new Set((await service.askAll('listening')).flat()).size === bystanders,
    patienceMs,
  );
  assert.deepEqual([others, await suspendedOf(service, 'bystander')], [[], []]);
  assert.deepEqual([culprit.key, culprit.retryAt], ['bad', undefined]);
  await service.web.actors.worker.get('good').apply({ type: 'step', harm: 'none' });
  return culprit;
}

const countOf = async (actor) => (await actor.getSnapshot())?.context.count;

void describe('work that ends its process is held within five deaths', { concurrency: 2 }, () => {
  void test('an action that exits, until new code releases it', async (t) => {
    const scene = await withBystanders(t, { bystanders: 500 });
    const { service } = scene;
    const bad = service.web.actors.worker.get('bad');
    await bad.send({ type: 'act', harm: 'exit' });
    assert.match((await culpritAmong(scene)).error, /the action "act"/);

    const { deaths } = service;
    await service.removeReplicas();
    await service.addReplica();
    await bad.send({ type: 'step', harm: 'none' });
    await service.web.actors.worker.get('good').apply({ type: 'step', harm: 'none' });
    assert.equal((await suspendedOf(service, 'worker')).length, 1);
    await service.removeReplicas();
    await service.addReplica({ mended: true });
    await until(async () => (await countOf(bad)) === 2);
    assert.equal(service.deaths, deaths);
  });

  for (const harm of ['killSoon', 'throwLater']) {
    void test(`a promise that does ${harm}, until an operator skips it`, async (t) => {
      const scene = await withBystanders(t, { bystanders: 20 });
      const bad = scene.service.web.actors.worker.get('bad');
      await bad.send({ type: 'invoke', harm });
      assert.match((await culpritAmong(scene)).error, /the invoke "work"/);
      await bad.resume({ skip: true });
      await bad.waitFor(({ value }) => value === 'failed');
    });
  }

  void test('a step that runs out of memory on a lone replica, in the middle of a queue', async (t) => {
    const scene = await withBystanders(t, { replicas: 1 });
    const { web } = scene.service;
    const bad = web.actors.worker.get('bad');
    const harmOf = (n) => (n === 150 ? 'fillMemory' : 'none');
    await Promise.all(upTo(200).map((n) => bad.send({ type: 'step', harm: harmOf(n) })));
    assert.match((await culpritAmong(scene)).error, /the event "step"/);
    assert.equal(await countOf(bad), 150);
    await bad.resume({ skip: true });
    await until(async () => (await countOf(bad)) === 199);
    assert.equal((await web.deadLetters.list()).items[0].event.harm, 'fillMemory');
  });

  void test('an event handler that exits, and its sender’s later events with it', async (t) => {
    const service = await startService(t, { withMail: true });
    await Promise.all([service.addReplica(), service.addReplica()]);
    for (const key of ['exit', 'none'])
      await service.client.send(CounterService.method.add, { key });
    const { problems } = await until(async () => {
      const health = await service.web.health();
      return health.failingEvents > 0 && health;
    }, patienceMs);
    assert.match(problems.join(), /kept dying.*CounterService\/Add/);
    assert.ok(service.deaths <= 5, `${service.deaths} deaths`);
    assert.equal((await service.web.health()).backlog.inbox.count, 2);

    await service.removeReplicas();
    await service.addReplica({ mended: true });
    await until(async () => (await service.web.health()).backlog.inbox.count === 0);
    assert.deepEqual((await service.web.deadLetters.list()).items, []);
  });

  void test('a request handler that exits, whose caller is answered', async (t) => {
    const service = await startService(t, { withMail: true });
    await Promise.all([service.addReplica(), service.addReplica()]);
    const ask = (name) =>
      service.client.request(HelloService.method.sayHello, { name }, { timeoutMs: patienceMs });
    await assert.rejects(ask('exit'), { status: 'INTERNAL' });
    assert.ok(service.deaths <= 5, `${service.deaths} deaths`);
    assert.equal((await ask('none')).greeting, 'done');
  });

  void test('an action that hangs, on replicas that a probe restarts', async (t) => {
    const scene = await withBystanders(t);
    const { service } = scene;
    const probe = setInterval(() => {
      for (const replica of service.replicas) {
        const deadline = setTimeout(() => replica.kill('SIGKILL'), 14_000).unref();
        replica.once('listening', () => clearTimeout(deadline)).send({ ask: 'listening' });
      }
    }, 2000);
    t.after(() => clearInterval(probe));
    await service.web.actors.worker.get('bad').send({ type: 'act', harm: 'hang' });
    assert.match((await culpritAmong(scene)).error, /the action "act"/);
  });
});

void describe('nobody is held', { concurrency: true }, () => {
  for (const type of ['act', 'invoke']) {
    void test(`for an ${type} that outlasts its leases and then ends, and it runs no third time`, async (t) => {
      const { service } = await withBystanders(t, { bystanders: 0 });
      const slow = service.web.actors.worker.get('slow');
      await slow.send({ type, harm: 'outlastLeases' });
      await until(() => service.count('evicted') > 0, patienceMs);
      await slow.apply({ type: 'step', harm: 'none' });
      // Long enough for the second run to end, or to be taken over in its turn.
      await delay(15_000);
      assert.deepEqual([service.count('ran'), await countOf(slow)], [2, 2]);
    });
  }

  void test('for eight kills while it is never idle', async (t) => {
    const { service } = await withBystanders(t, { replicas: 1, bystanders: 0 });
    const busy = service.web.actors.worker.get('busy');
    const step = () => busy.send({ type: 'step', harm: 'none' });
    await Promise.all(upTo(20_000).map(step));
    const load = setInterval(() => upTo(50).map(() => step().catch(() => {})), 5);
    t.after(() => clearInterval(load));
    for (const _ of upTo(8)) {
      const before = (await countOf(busy)) ?? 0;
      await until(async () => (await countOf(busy)) > before + 10);
      const [replica] = service.replicas;
      replica.kill('SIGKILL');
      await replica.exited;
    }
    clearInterval(load);
    assert.deepEqual(await suspendedOf(service, 'worker'), []);
  });

  const restarts = {
    'stops that are given no time': (service) => service.askAll('stop'),
    'kills a few seconds apart': () => delay(2500),
  };
  for (const [name, beforeKill] of Object.entries(restarts)) {
    void test(`for eight ${name}`, async (t) => {
      const { service } = await withBystanders(t, { replicas: 1, bystanders: 0 });
      await service.web.actors.worker.get('long').send({ type: 'invoke', harm: 'neverEnd' });
      for (const restart of upTo(8)) {
        await until(() => service.count('ran') === restart + 1);
        await beforeKill(service);
        const [replica] = service.replicas;
        replica.kill('SIGKILL');
        await replica.exited;
      }
      await until(() => service.count('ran') === 9);
      assert.deepEqual(await suspendedOf(service, 'worker'), []);
    });
  }
});
