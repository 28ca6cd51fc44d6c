import { deferred } from '#base';
import { openDatabase } from '#store';
import { decodeEnvelope, EnvelopeSchema, link, PullRequestSchema } from '#wire';
import { create } from '@bufbuild/protobuf';
import { createInProcessEdge } from '../../packages/edge/src/internal.js';
import { until } from '../support/until.js';
import { freshStorage } from '../support/database.js';
import { afterTest, event, manualClock, silent as logger } from './harness.js';

const frameOf = (name, value, id = 0) =>
  create(link.ClientFrameSchema, { id, frame: { case: name, value } });

async function start(options) {
  const edge = createInProcessEdge({ ...freshStorage(), logger, ...options });
  afterTest(() => edge.stop());
  await edge.start();
  return edge;
}

/** Resolves once the link is reading its mailbox. */
async function read(edge, mailbox, onMail) {
  const reading = deferred();
  const frame = ({ frame }) => {
    if (frame.case === 'welcome') stream.write(frameOf('read', { readId: 1, credit: 1 }, 1));
    if (frame.case === 'result') reading.resolve();
    if (frame.case === 'mail') onMail(frame.value.envelopes.map(decodeEnvelope));
  };
  const stream = await edge.openLink({}, { frame, end() {} });
  stream.write(frameOf('hello', { mailbox, instance: '1', protocolVersion: 1, appVersion: 1 }));
  return reading.promise;
}

test('both services work without sockets', async () => {
  const edge = await start();
  const mail = deferred();
  await read(edge, 'b', mail.resolve);
  await edge.client.send({ envelope: create(EnvelopeSchema, event('a', 'b')) });
  const pull = create(PullRequestSchema, { mailboxId: 'b' });
  expect((await edge.client.pull(pull)).envelopes).toEqual(await mail.promise);
  await edge.stop();
  await expect(edge.client.pull(pull)).rejects.toMatchObject({ code: 14 });
});

test('an idle edge with 5,000 links makes under one query a second', async () => {
  const real = openDatabase(freshStorage().database, { logger });
  afterTest(() => real.close());
  const queries = { begun: 0, ended: 0 };
  const counted = (on) => (statement) => (
    queries.begun++,
    on.query(statement).finally(() => queries.ended++)
  );
  const connect = async () => {
    const session = await real.connect();
    return { ...session, query: counted(session) };
  };
  const database = { query: counted(real), script: (text) => real.script(text), connect };
  const clock = manualClock();
  const edge = await start({ database, clock });
  await Promise.all(Array.from({ length: 5000 }, (_, index) => read(edge, `m${index}`)));
  // Reads are answered in order, so after this one none is left.
  await edge.client.pull(create(PullRequestSchema, { mailboxId: 'last' }));

  const before = queries.begun;
  for (let second = 0; second < 30; second += 10) {
    clock.advance(10_000);
    await until(() => queries.begun === queries.ended && clock.hasTimerIn(10_000));
  }
  expect(queries.begun - before).toBeLessThan(30);
  expect(await edge.presence()).toHaveLength(5000);
});
