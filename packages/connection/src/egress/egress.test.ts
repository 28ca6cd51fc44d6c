import { deferred } from '#base';
import { encodeEnvelope, heartbeat } from '#wire';
import { settle } from '../fixtures/clock.fixture.js';
import { event, failureOf, note, valueOf } from '../fixtures/peer.fixture.js';
import { createWorld, transports } from '../fixtures/world.fixture.js';

const enqueue = ({ storage }, value, recipient = 'server') =>
  storage.enqueue({
    recipient,
    bytes: encodeEnvelope(event(value, { recipient, sender: 'client' })),
  });

describe.each(transports)('egress over %s', (transport) => {
  let world, edge, clock;
  const sent = () => edge.sent.map(valueOf);
  beforeEach(() => {
    world = createWorld(transport);
    ({ edge, clock } = world);
  });

  test('waits out an edge that is down for hours', async () => {
    const client = await world.client();
    edge.setDown(true);
    enqueue(client, 'a');
    enqueue(client, 'b');
    await clock.advance(2 * 3_600_000);
    expect(client.storage.items).toHaveLength(2);
    expect(client.storage.rejected).toEqual([]);
    expect(clock.timers.size).toBe(1);
    expect(client.logs.filter(({ level }) => level === 'warn')).toHaveLength(1);

    edge.setDown(false);
    await clock.advance(30_000);
    expect(sent()).toEqual(['a', 'b']);
    expect(client.storage.items).toEqual([]);
  });

  test('lets nothing overtake a lane in backoff, while others go on', async () => {
    edge.welcome.maxBatchEnvelopes = 2;
    const client = await world.client();
    let refusals = 0;
    edge.refuse = (envelope) =>
      valueOf(envelope) === 'a2' && ++refusals ? { code: 'MAILBOX_FULL' } : undefined;
    for (const value of ['a1', 'a2', 'a3', 'b1', 'a4']) enqueue(client, value, value[0]);
    await clock.advance(10_000);
    enqueue(client, 'b2', 'b');
    await settle();
    expect(sent().toSorted()).toEqual(['a1', 'b1', 'b2']);
    expect(refusals).toBeGreaterThan(3);
    expect(refusals).toBeLessThan(9);

    edge.refuse = () => undefined;
    await clock.advance(30_000);
    expect(sent().slice(3)).toEqual(['a2', 'a3', 'a4']);
  });

  test('ends a send that is never answered, and repeats it with its id', async () => {
    const client = await world.client();
    const { send } = edge.client;
    let swallowed;
    edge.client.send = ({ envelope }) => ((swallowed = envelope), deferred().promise);
    edge.intercept = (frame) => frame.case === 'batch' && (swallowed = frame);
    enqueue(client, 'a');
    const [{ bytes }] = client.storage.items;
    await clock.advance(29_000);
    expect(swallowed).toBeDefined();
    edge.client.send = send;
    edge.intercept = () => false;
    expect(sent()).toEqual([]);
    await clock.advance(2_000);
    expect(edge.sent.map((each) => [...encodeEnvelope(each)])).toEqual([[...bytes]]);
  });

  test('rejects an envelope that the edge will never take, and goes on', async () => {
    const client = await world.client();
    const refusal = { code: 'ENVELOPE_TOO_LARGE', message: 'over 5 bytes', permanent: true };
    edge.refuse = (envelope) => (valueOf(envelope) === 'large' ? refusal : undefined);
    for (const value of ['a', 'large', 'b']) enqueue(client, value);
    await settle();
    expect(sent()).toEqual(['a', 'b']);
    expect(client.storage.rejected).toMatchObject([{ refusal: { code: refusal.code } }]);
    expect(await failureOf(client.connection.notify(note, { value: 'large' }))).toMatchObject({
      code: refusal.code,
      outcome: 'not-applied',
    });
  });

  test('closes on a version refusal, and keeps the envelope', async () => {
    const client = await world.client();
    edge.refuse = () => ({ code: 'UPGRADE_REQUIRED', message: 'need 2', permanent: true });
    enqueue(client, 'a');
    await settle();
    expect(client.state()).toBe('closed');
    expect(client.connection.actor.getSnapshot().context.error.message).toMatch(/need 2/);
    expect(client.storage.items).toHaveLength(1);
  });

  test('keeps a lane closed until done has resolved, and outlasts storage failures', async () => {
    const client = await world.client();
    const { outbox } = client.storage;
    const { done, take } = outbox;
    outbox.done = () => Promise.reject(new Error('no database'));
    enqueue(client, 'a');
    await settle();
    outbox.take = outbox.done;
    enqueue(client, 'b');
    await clock.advance(5_000);
    outbox.take = take;
    await clock.advance(30_000);
    expect(sent()).toEqual(['a']);
    outbox.done = done;
    await clock.advance(30_000);
    expect(sent()).toEqual(['a', 'b']);
  });

  test('adds the headers of the moment, for each recipient', async () => {
    let signature = 'old';
    const headers = async ({ recipient }) => ({ sig: `${signature} for ${recipient}` });
    const client = world.idleClient({ headers });
    enqueue(client, 'a');
    signature = 'new';
    await client.connection.start();
    await settle();
    await client.connection.notify(note, { value: 'b' }, { to: 'other', headers: { own: '1' } });
    expect(edge.sent.map(({ headers }) => headers)).toEqual([
      { sig: 'new for server' },
      { sig: 'new for other', own: '1' },
    ]);
  });

  test('sends a heartbeat only after 30 s without a send to remote', async () => {
    const client = await world.client({ heartbeatIntervalMs: undefined });
    const beats = () => edge.sent.filter(({ rpc }) => rpc.service === heartbeat.service);
    await clock.advance(20_000);
    enqueue(client, 'a');
    await clock.advance(29_000);
    enqueue(client, 'b', 'other');
    expect(beats()).toEqual([]);
    await clock.advance(31_000);
    expect(beats()).toHaveLength(2);
    expect(beats()[0]).toMatchObject({
      recipient: 'server',
      protocolVersion: 1,
      arkProtocolVersion: 1,
    });
    expect(beats()[0].body).toBeUndefined();
  });
});

test('a poller that hangs on one recipient goes on with the others', async () => {
  const { edge, ...world } = createWorld('poll');
  const client = await world.client();
  const send = edge.client.send.bind(edge.client);
  edge.client.send = (call) => (call.envelope.recipient === 'a' ? deferred().promise : send(call));
  enqueue(client, 'a1', 'a');
  enqueue(client, 'b1', 'b');
  await settle();
  enqueue(client, 'b2', 'b');
  await world.clock.advance(100_000);
  expect(edge.sent.map(valueOf)).toEqual(['b1', 'b2']);
  expect(client.states.at(-1)).toBe('ready');
  expect(client.states).not.toContain('reconnecting');
});

test('the link keeps to the limits of its Welcome', async () => {
  const { edge, ...world } = createWorld('link');
  Object.assign(edge.welcome, { maxEnvelopeBytes: 1000, maxBatchBytes: 1000 });
  const client = world.idleClient();
  for (const size of [400, 401, 2000, 402]) enqueue(client, 'x'.repeat(size));
  await client.connection.start();
  await settle();
  const batches = [...edge.streams][0].frames.filter((frame) => frame.case === 'batch');
  expect(batches.map(({ value }) => value.envelopes.length)).toEqual([1, 1, 1]);
  expect(client.storage.rejected[0].refusal.message).toMatch(/limit of 1000/);
});
