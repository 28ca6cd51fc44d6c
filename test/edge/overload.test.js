import { createInProcessEdge } from '#edge-internal';
import { EnvelopeSchema } from '#wire';
import { create } from '@bufbuild/protobuf';
import { describeOnPostgres, freshStorage, sql } from '../support/database.js';
import { afterTest, bodyOf, event, linkAs, silent, startEdge } from './harness.js';

test('mail is refused for the time being while 128 MiB wait for the database', async () => {
  const edge = createInProcessEdge({ ...freshStorage(), logger: silent });
  afterTest(() => edge.stop());
  await edge.start();
  const envelope = create(EnvelopeSchema, event('a', 'b', 'm', bodyOf(2 * 1024 * 1024)));
  const send = async () => (await edge.client.send({ envelope })).status;
  // All of them arrive before the first commit can begin.
  const statuses = await Promise.all(Array.from({ length: 65 }, send));
  expect(statuses.filter(({ ok }) => !ok)).toMatchObject([
    { code: 'EDGE_BUSY', message: expect.stringContaining('134217728 bytes') },
  ]);
  expect((await send()).ok).toBe(true);
});

test('a stream is ended, not for good, when over 10,000 of its recipients are blocked', async () => {
  const stream = await linkAs(await startEdge({ limits: { maxBacklogEnvelopes: 1 } }), 'a');
  // A mailbox's reply addresses share one backlog, so all but the first are refused.
  let recipients = 0;
  const batchOf = (length) => Array.from({ length }, () => event('a', `b#${recipients++}`));
  await stream.send(batchOf(1));
  for (let batch = 0; batch < 10; batch++) await stream.send(batchOf(1000));
  expect(stream.unread).toEqual([]);
  void stream.send(batchOf(1));
  expect(await stream.next('reject')).toMatchObject({ code: 'TOO_MANY_BLOCKED', permanent: false });
});

describeOnPostgres('presence', () => {
  test('of more mailboxes than a frame holds is refused, and of those named is given', async () => {
    const storage = freshStorage();
    const stream = await linkAs(await startEdge(storage), 'a');
    await sql(`insert into ${storage.schema}.links (mailbox, address, edge, enabled)
      select lpad(n::text, 500, '0'), n || '#1', edge, true
      from ${storage.schema}.links, generate_series(1, 6200) n`);
    expect((await stream.ask('presence', {})).refusal).toMatchObject({
      code: 'PRESENCE_TOO_LARGE',
      message: expect.stringContaining('Name the mailboxes'),
    });
    const { presence } = await stream.ask('presence', { mailboxes: ['a'] });
    expect(presence).toMatchObject([{ mailbox: 'a', instances: 1 }]);
  });
});
