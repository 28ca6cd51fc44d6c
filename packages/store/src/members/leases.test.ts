import { deferred } from '#base';
import { Leases } from './leases.js';

test('an eviction takes a shard that is being handed over, and it is released once both have ended', async () => {
  const offering = (id) => ({ id, startedAt: 0, offers: { job: { rank: 1, fingerprint: '' } } });
  const roster = { generation: 0, members: [offering('me')] };
  const queries = { schema: 's', run: async () => [{ resource: 'job', shard: 0 }] };
  let releases = 0;
  const leases = new Leases(queries, roster, { logger: { info() {} } }, () => releases++);
  const revocations = [];
  leases.add({
    name: 'job',
    shards: 1,
    granted() {},
    revoked: (_, lost) => revocations[revocations.push({ lost, ...deferred() }) - 1].promise,
  });
  const rebalance = () => leases.rebalance({}, { id: 'me', term: 1 }, async () => {});
  await rebalance();
  Object.assign(roster, { generation: 1, members: [offering('other')] });
  await rebalance();
  leases.loseAll();
  expect(revocations.map(({ lost }) => lost)).toEqual([false, true]);

  releases = 0;
  const seen = [];
  for (const { resolve, promise } of revocations) {
    resolve();
    await promise;
    seen.push(releases);
  }
  expect(seen).toEqual([0, 1]);
});
