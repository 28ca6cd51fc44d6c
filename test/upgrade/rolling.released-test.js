import { counted, upTo } from '../support/counter.js';
import { describeOnPostgres } from '../support/database.js';
import { until } from '../support/until.js';
import { newDeployment } from './rolling/deployment.js';
import { actorKeys, startLoad } from './rolling/load.js';

const tooOld = /too old to host its actors\. Upgrade xstate-serverconn/;

/** Enough to fall in every shard. */
const manyKeys = upTo(400).map(String);

describeOnPostgres('a rolling upgrade', () => {
  test('under load loses, doubles and reorders nothing, and no effect changes its key', async () => {
    const { start, members, countDeadlocks } = await newDeployment();
    const oldEdge = await start('released', 'edge');
    const [oldSender, ...oldReplicas] = await Promise.all(
      ['sender', 'replica', 'replica'].map((role) => start('released', role)),
    );
    const load = startLoad(oldSender);
    await load.progress();
    const oldWork = () => oldReplicas.flatMap(({ effects }) => effects.map(({ name }) => name));
    await until(() => actorKeys.every((key) => oldWork().includes(`${key} work`)));

    await Promise.all(['replica', 'replica'].map((role) => start('today', role)));
    await load.progress();
    for (const replica of oldReplicas) {
      await replica.shutDown();
      await load.progress();
    }
    const [sender] = await Promise.all(['sender', 'edge'].map((role) => start('today', role)));
    await load.moveTo(sender);
    await Promise.all([oldSender.shutDown(), oldEdge.shutDown()]);
    await load.progress();
    const sent = await load.stop();

    for (const key of actorKeys) {
      const actor = await until(async () => {
        const read = await sender.ask('read', key);
        return read.count >= sent[key] && read.state === 'worked' && read;
      }, 60_000);
      expect(actor).toMatchObject({ key, ...counted(sent[key]) });
    }

    const expected = [...actorKeys, 'greet']
      .flatMap((key) => upTo(sent[key]).map((n) => `${key} ${n}`))
      .concat(actorKeys.map((key) => `${key} work`));
    const effects = () => members.flatMap((member) => member.effects);
    const distinct = (part) => new Set(effects().map(part));
    await until(() => distinct(({ name }) => name).size >= expected.length, 60_000);
    const names = distinct(({ name }) => name);
    expect(expected.filter((name) => !names.has(name))).toEqual([]);
    // As many keys, and as many pairs, as effects: so each effect had one key, and shared it with none.
    expect(distinct(({ idempotencyKey }) => idempotencyKey).size).toBe(expected.length);
    expect(distinct(({ name, idempotencyKey }) => name + idempotencyKey).size).toBe(
      expected.length,
    );

    expect(await countDeadlocks()).toBe(0);
    const errors = members.flatMap((member) => member.errors);
    expect(errors.filter(({ error }) => !tooOld.test(error))).toEqual([]);
  });

  test('leaves no actor without a host while one released replica is gone and one is not', async () => {
    const { start } = await newDeployment();
    await start('released', 'edge');
    const [leaving] = await Promise.all(upTo(2).map(() => start('released', 'replica')));
    const replica = await start('today', 'replica');
    await leaving.shutDown();

    for (const key of manyKeys) await replica.ask('send', key, 0);
    for (const key of manyKeys)
      await until(async () => (await replica.ask('read', key)).count === 1);
  });

  test("lets a released sender delete an actor that today's code has suspended", async () => {
    const { start } = await newDeployment();
    await start('released', 'edge');
    const old = await start('released', 'sender');
    const replica = await start('today', 'replica');
    await old.ask('apply', 'a', 7);
    await old.ask('fail', 'a');
    await until(async () => (await old.ask('list', 'suspended')).items.length === 1);

    await old.ask('delete', 'a');
    await old.ask('send', 'a', 0);
    await until(async () => (await replica.ask('read', 'a')).count > 0);
    expect(await replica.ask('apply', 'a', 1)).toMatchObject({ context: counted(2) });
  });

  test('that is given up leaves a released replica hosting nothing, and it says why', async () => {
    const { start } = await newDeployment();
    await start('released', 'edge');
    const old = await start('released', 'replica');
    const first = await start('today', 'replica');
    // Only today's code finishes an actor's work, so these actors have all moved.
    const keys = manyKeys.slice(0, 20);
    for (const key of keys) await first.ask('send', key, 0);
    for (const key of keys)
      await until(async () => (await first.ask('read', key)).state === 'worked');
    await first.shutDown();

    for (const key of keys) await old.ask('send', key, 1);
    // It is refused twice more, so it has had its chance at these events.
    const refusals = () => old.errors.filter(({ error }) => tooOld.test(error)).length;
    const before = refusals();
    await until(() => refusals() >= before + 2, 60_000);
    expect(await old.ask('health')).toMatchObject({
      live: false,
      ready: false,
      problems: [expect.stringMatching(tooOld)],
    });
    for (const key of keys) expect(await old.ask('read', key)).toMatchObject(counted(1));

    const second = await start('today', 'replica');
    for (const key of keys) await until(async () => (await second.ask('read', key)).count === 2);
  });
});
