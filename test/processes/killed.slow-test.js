import { startMember } from '../chaos/processes.js';
import { storm } from '../chaos/storm.js';
import { upTo } from '../support/counter.js';
import { databaseUrl, describeOnPostgres, freshStorage, sql } from '../support/database.js';
import { freePort } from '../support/free-port.js';
import { stopAfterTest } from '../support/runtimes.js';
import { until } from '../support/until.js';

const kill = (role) => (cast) => cast[role][0].kill();
const probe = (member, key) => member.ask({ key: String(key), from: 0, to: 0 });
const probeAll = (member) => Promise.all(upTo(20).map((key) => probe(member, key)));

async function timed(work) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

describeOnPostgres('real processes', () => {
  test('6,000 events over 10 keys keep their count and order while client, edge and server are killed', async () => {
    const result = await storm({
      database: databaseUrl,
      schemas: Object.fromEntries(
        ['client', 'edge', 'server'].map((role) => [role, freshStorage().schema]),
      ),
      faults: upTo(3).flatMap(() => ['client', 'edge', 'server'].map(kill)),
      events: 6000,
      keys: 10,
      copies: 1,
      burst: 3,
      seed: 1,
    });
    expect(result).toMatchObject({ applied: 6000, wrong: [], crashes: [] });
  }, 180_000);

  async function hosts(count) {
    const settings = {
      ...freshStorage(),
      role: 'server',
      edges: [`127.0.0.1:${await freePort()}`],
    };
    const members = upTo(count).map((n) => stopAfterTest(startMember(`host ${n}`, settings)));
    await Promise.all(members.map(probeAll));
    const holders = () =>
      sql(`select distinct holder from ${settings.schema}.leases where resource = 'counter'`);
    await until(async () => (await holders()).length === count);
    return members;
  }

  // The limits in milliseconds are held on a virtual clock, in replicas.test.js. Here the leases
  // must pass on without the ten seconds of silence that a frozen process is given.
  test('one that is killed and restarted resumes without waiting for its leases to expire', async () => {
    const [host] = await hosts(1);
    await host.kill();
    expect(await timed(() => probeAll(host))).toBeLessThan(9000);
  });

  test('one that is killed is replaced by another without that wait', async () => {
    const [victim, survivor] = await hosts(2);
    await victim.stop();
    expect(await timed(() => probeAll(survivor))).toBeLessThan(9000);
  });

  test('one that is frozen is replaced, and joins again when it wakes', async () => {
    const [victim, survivor] = await hosts(2);
    const thaw = victim.freeze();
    expect(await probeAll(survivor)).not.toContain(false);
    thaw();
    await survivor.stop();
    expect(await probeAll(victim)).not.toContain(false);
  });
});
