import { deferred } from '#base';
import { buildResponse, encodeEnvelope, heartbeat, successAnswer } from '#wire';
import { StringValueSchema } from '@bufbuild/protobuf/wkt';
import { settle } from '../fixtures/clock.fixture.js';
import {
  echo,
  event,
  handler,
  note,
  request,
  slow,
  toActor,
  valueOf,
} from '../fixtures/peer.fixture.js';
import { createWorld, transports } from '../fixtures/world.fixture.js';

const routes = [toActor(note)];
const values = ({ storage }) => storage.decisions.map(({ envelope }) => valueOf(envelope));
const verdicts = ({ storage }) => storage.decisions.map(({ kind, reason }) => reason ?? kind);

const response = (correlationId) =>
  buildResponse(
    { mailbox: 'server', appVersion: 1 },
    { ...echo, replyTo: 'client', correlationId },
    successAnswer(StringValueSchema, { value: correlationId }),
    1,
  );

describe.each(transports)('ingress over %s', (transport) => {
  let world, edge, clock;
  beforeEach(() => {
    world = createWorld(transport);
    ({ edge, clock } = world);
  });

  test('adapts mail that waited for the start, in order across routes, and acks it', async () => {
    edge.put(event('a'));
    edge.put(event('b', { method: echo }));
    const last = edge.put(event('c'));
    const client = await world.client({}, { routes: [toActor(note), toActor(echo)] });

    expect(values(client)).toEqual(['a', 'b', 'c']);
    const [first, second] = client.storage.decisions;
    expect(first).toMatchObject({ kind: 'actor', actor: 'counter', key: 'k', create: true });
    expect(first.event).toEqual({ type: 'Note', sender: 'server', message: expect.anything() });
    expect(second.event.request).toEqual({
      sender: 'server',
      route: echo.name,
      idempotencyKey: '',
      owner: { actor: 'counter', key: 'k' },
    });
    expect(edge.acked.client).toBe(last + 1n);
    expect(new Set(Object.values(client.storage.checkpoint))).toEqual(new Set([last + 1n]));
    expect(client.connection.stats().routers[note.name]).toEqual({ routed: 2, rejected: 0 });
  });

  test('rejects what it cannot route, with its bytes, and goes on', async () => {
    const key = ({ value }) => (value === 'no key' ? null.key : value === 'odd key' ? 7 : value);
    const adapt = ({ value }) => (value === 'no event' ? Promise.resolve({}) : { type: value });
    const client = await world.client({}, { routes: [toActor(note, { key, event: adapt })] });
    const broken = event('x');
    broken.body.value = Uint8Array.of(0xff);
    const first = edge.put(broken);
    edge.put(event('x', { method: slow }));
    edge.put(event('x', { rpc: undefined }));
    edge.put(event('x', { idempotencyKey: 'a\0b' }));
    for (const value of ['no key', 'odd key', 'no event', 'fine']) edge.put(event(value));
    await settle();

    expect(verdicts(client)).toEqual([
      'UNDECODABLE',
      'UNROUTED',
      'NO_KIND',
      'UNDECODABLE',
      'ADAPTER_FAILED',
      'ADAPTER_FAILED',
      'ADAPTER_FAILED',
      'actor',
    ]);
    expect([...client.storage.decisions[0].bytes]).toEqual([
      ...encodeEnvelope({ ...broken, eventSeq: first }),
    ]);
  });

  test('moves no cursor while a commit fails', async () => {
    const client = await world.client({}, { routes });
    const { intake } = client.storage;
    const { accept } = intake;
    intake.accept = () => Promise.reject(new Error('no database'));
    const seq = edge.put(event('a'));
    await clock.advance(60_000);

    const { cursors } = client.connection.actor
      .getSnapshot()
      .children.ingress.getSnapshot().context;
    expect(cursors.checkpoint).toEqual({ pull: 0n, committed: 0n, ackTarget: 0n, confirmed: 0n });
    expect(edge.acked).toEqual({});
    expect(client.notices[0]).toMatchObject({ type: 'error', source: 'ingress' });
    expect(client.notices.length).toBeLessThan(12);

    intake.accept = accept;
    await clock.advance(30_000);
    expect(values(client)).toEqual(['a']);
    expect(edge.acked.client).toBe(seq + 1n);
  });

  test('acks a response that nobody waits for, and offers it to the durable calls', async () => {
    const client = await world.client({ acceptFrom: [] });
    edge.put(response('durable:1'));
    const seq = edge.put(response('stray'));
    await settle();
    expect(verdicts(client)).toEqual(['response', 'response']);
    expect(edge.acked.client).toBe(seq + 1n);
    expect(client.connection.stats().unclaimedResponses).toBe(1);
    await clock.advance(600_000);
    expect(client.connection.stats().unclaimedResponses).toBe(0);
  });

  test('reads unknown fields and accepted versions, and rejects other versions', async () => {
    const options = { appVersion: 3, acceptAppVersions: [2], acceptFrom: ['server', 'other'] };
    const client = await world.client(options, { routes });
    const $unknown = [{ no: 99, wireType: 0, data: Uint8Array.of(1) }];
    edge.put(event('unknown', { arkProtocolVersion: 3, $unknown }));
    edge.put(event('accepted', { arkProtocolVersion: 2 }));
    edge.put(event('old', { arkProtocolVersion: 1 }));
    edge.put(event('unstamped', { arkProtocolVersion: 3, protocolVersion: 0 }));
    edge.put(event('stranger', { arkProtocolVersion: 4, sender: 'other' }));
    await settle();
    expect(verdicts(client)).toEqual(['actor', 'actor', ...Array(3).fill('VERSION_MISMATCH')]);
    expect(client.storage.decisions[0].envelope.$unknown).toHaveLength(1);
    expect(client.state()).toBe('ready');
  });

  test('closes at a newer envelope from remote, and leaves it unacked', async () => {
    const client = await world.client({}, { routes });
    edge.put(event('before'));
    const newer = edge.put(event('newer', { arkProtocolVersion: 2 }));
    edge.put(event('after'));
    await settle();
    expect(values(client)).toEqual(['before']);
    expect(edge.acked.client).toBe(newer);
    expect(client.state()).toBe('closed');
    expect(client.notices).toMatchObject([{ error: { code: 'UPGRADE_REQUIRED' } }]);
  });

  test('refuses a sender unless the route itself accepts it', async () => {
    const admin = toActor(echo, { acceptFrom: (sender) => sender === 'admin' });
    const eager = toActor(slow, { acceptFrom: async () => false });
    const client = await world.client({}, { routes: [...routes, admin, eager] });
    edge.put(event('a', { sender: 'admin' }));
    edge.put(event('b', { sender: 'admin', method: echo }));
    edge.put(event('c', { method: echo }));
    edge.put(event('d', { method: slow }));
    await settle();
    expect(verdicts(client)).toEqual([
      'SENDER_REFUSED',
      'actor',
      'SENDER_REFUSED',
      'SENDER_REFUSED',
    ]);
    expect(client.connection.stats().refusedSenders).toBe(3);
  });

  test('drops heartbeats and what has expired', async () => {
    const server = await world.server([toActor(echo)]);
    edge.put(event('', { method: heartbeat, body: undefined, recipient: 'server' }));
    const seq = edge.put(request('late', { expiresAtMs: 1 }));
    await settle();
    expect(server.storage.decisions).toEqual([]);
    expect(server.connection.stats()).toMatchObject({ heartbeats: 1, expired: 1 });
    expect(edge.acked.server).toBe(seq + 1n);
  });

  test('rejects start when the checkpoint cannot be read', async () => {
    const client = world.idleClient();
    client.storage.intake.load = () => Promise.reject(new Error('no table'));
    await expect(client.connection.start()).rejects.toThrow(/checkpoint.*no table/);
    expect(client.states).toEqual(['closed']);
  });

  test('sends a pending ack before the first pull', async () => {
    const client = world.idleClient();
    client.storage.checkpoint = { pull: 9n, committed: 9n, ackTarget: 9n, confirmed: 4n };
    await client.connection.start();
    await settle();
    expect(edge.log).toEqual(['ack client 9', 'pull client 9']);
    expect(client.storage.checkpoint.confirmed).toBe(9n);
  });

  test('keeps pulling while an ack is not recorded', async () => {
    const client = await world.client({}, { routes });
    client.storage.intake.confirmAck = () => deferred().promise;
    for (const value of ['a', 'b', 'c']) {
      edge.put(event(value));
      await settle();
    }
    expect(values(client)).toEqual(['a', 'b', 'c']);
  });

  test.each(['disabled', 'full'])('takes only responses while %s', async (why) => {
    await world.server([handler(echo, (message) => message)]);
    const room = deferred();
    const client = world.idleClient({ autoEnable: why === 'full' }, { routes });
    if (why === 'full') client.storage.intake.whileFull = () => room.promise;
    await client.connection.start();
    edge.put(event('waits'));
    edge.put(response('durable:1'));
    expect(await client.connection.request(echo, { value: 'hi' })).toMatchObject({ value: 'hi' });
    await settle();
    expect(verdicts(client)).toEqual(['response']);
    expect(client.storage.checkpoint.committed).toBe(0n);
    expect(edge.acked.client).toBeUndefined();

    client.storage.intake.whileFull = () => undefined;
    room.resolve();
    await client.connection.enable();
    await settle();
    expect(verdicts(client)).toEqual(['response', 'actor']);
    expect(client.connection.stats().unclaimedResponses).toBe(0);
    expect(edge.read('client', edge.acked.client)).toEqual([]);
  });

  test('gives up reading only after its commit, and loads again when it resumes', async () => {
    const client = await world.client({}, { routes });
    const { intake } = client.storage;
    const { accept } = intake;
    const commit = deferred();
    intake.accept = (...args) => commit.promise.then(() => accept(...args));
    edge.put(event('a'));
    await settle();
    let released = false;
    void client.connection.setReading(false).then(() => (released = true));
    await settle();
    expect(released).toBe(false);
    commit.resolve();
    const next = edge.put(event('read by another process')) + 1n;
    await settle();
    expect(released).toBe(true);

    client.storage.checkpoint = { pull: next, committed: next, ackTarget: next, confirmed: next };
    edge.put(event('b'));
    await client.connection.setReading(true);
    await settle();
    expect(values(client)).toEqual(['a', 'b']);
  });
});

describe('a careless edge', () => {
  test('is not believed about next_cursor, order or repeats', async () => {
    const world = createWorld('poll');
    const at = (eventSeq, value) => ({ ...event(value), $typeName: undefined, eventSeq });
    const pulls = [
      { envelopes: [at(7, 'b'), at('3', 'a'), at(7n, 'b')], nextCursor: 1000n },
      { envelopes: [], nextCursor: 2000n },
      undefined,
      { envelopes: [at(3n, 'a'), at(40n, 'c')], nextCursor: 1n },
    ];
    const cursors = [];
    world.edge.client.pull = async ({ cursor }) => (cursors.push(cursor), pulls.shift());
    const client = await world.client({}, { routes });
    await world.clock.advance(1000);

    expect(values(client)).toEqual(['a', 'b', 'c']);
    expect(cursors.slice(0, 5)).toEqual([0n, 8n, 8n, 8n, 41n]);
    expect(cursors.length).toBeLessThan(30);
    expect(world.edge.log).toEqual(['ack client 8', 'ack client 41']);
  });

  test('cannot block the link with bytes that are no envelope', async () => {
    const world = createWorld('link');
    const client = await world.client({}, { routes });
    const garbled = Buffer.concat([encodeEnvelope({ eventSeq: 5n }), Uint8Array.of(0x5a, 1, 0xff)]);
    const envelopes = [garbled, encodeEnvelope(event('next', { eventSeq: 6n }))];
    [...world.edge.streams][0].say({ case: 'mail', value: { readId: 1, envelopes } });
    await settle();
    expect(verdicts(client)).toEqual(['UNDECODABLE', 'actor']);
    expect(world.edge.acked.client).toBe(7n);
  });
});
