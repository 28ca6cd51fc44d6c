import { deferred } from '#base';
import { until } from '../support/until.js';
import * as harness from './harness.js';

const { bodyOf, event, idsOf, linkAs, manualClock, openStream, pollClient } = harness;
const { request, response, startEdge } = harness;
const range = (count) => Array.from({ length: count }, (_, index) => String(index));

describe('the handshake', () => {
  test('Welcome gives the limits and the capabilities that both have', async () => {
    const edge = await startEdge({ capabilities: ['ours'], limits: { maxRoutes: 7 } });
    const welcome = await openStream(edge).hello('a', { capabilities: ['ours', 'theirs'] });
    expect(welcome).toMatchObject({ capabilities: ['ours'], maxRoutes: 7, maxBatchesInFlight: 8 });
  });

  test('a bad Hello, or a frame before it, is rejected for good', async () => {
    const edge = await startEdge();
    for (const [change, code] of [
      [{ protocolVersion: 2 }, 'MAILBOX_VERSION_UNSUPPORTED'],
      [{ appVersion: 0 }, 'ARK_VERSION_UNSUPPORTED'],
      [{ mailbox: 'a#b' }, 'HELLO_INVALID'],
      [{ instance: '' }, 'HELLO_INVALID'],
    ]) {
      expect(await openStream(edge).hello('a', change)).toMatchObject({ code, permanent: true });
    }
    const hasty = openStream(edge);
    hasty.write('read', { readId: 1, credit: 1 });
    expect((await hasty.next('reject')).code).toBe('FRAME_INVALID');
  });

  test('a stream without Hello, or silent after it, is ended; pings keep one', async () => {
    const clock = manualClock();
    const edge = await startEdge({ clock });
    const [silent, pinging] = [await linkAs(edge, 'a'), await linkAs(edge, 'b')];
    const mute = openStream(edge);
    await until(() => clock.hasTimerIn(5000));
    for (let step = 0; step < 3; step++) {
      clock.advance(15_000);
      pinging.write('ping');
      await pinging.next('pong');
    }
    expect(await mute.next('reject')).toMatchObject({ code: 'HELLO_TIMEOUT', permanent: false });
    expect(await silent.next('reject')).toMatchObject({ code: 'IDLE_TIMEOUT', permanent: false });
  });

  test('a silent stream is ended in time, though the clock is set back', async () => {
    let behindMs = 0;
    const clock = { now: () => Date.now() - behindMs, setTimeout, clearTimeout };
    const silent = await linkAs(await startEdge({ clock, limits: { idleTimeoutMs: 500 } }), 'a');
    behindMs = 3_600_000;
    expect(await silent.next('reject')).toMatchObject({ code: 'IDLE_TIMEOUT' });
  });

  test('streams are limited, and one that closes makes room', async () => {
    const edge = await startEdge({ limits: { maxStreams: 2, maxStreamsPerMailbox: 1 } });
    const first = await linkAs(edge, 'a');
    await expect(linkAs(edge, 'a')).rejects.toThrow('maxStreamsPerMailbox of 1');
    await until(() => linkAs(edge, 'b').catch(() => false));
    await expect(linkAs(edge, 'c')).rejects.toThrow('maxStreams of 2');
    first.call.cancel();
    await until(() => linkAs(edge, 'a').catch(() => false));
  });

  test('thousands of routes work, and more are refused by name', async () => {
    const edge = await startEdge();
    const server = await linkAs(edge, 'server', { serves: true });
    const routes = [...range(9999), 's/M'].map((name) => ({ name, direct: true }));
    expect((await server.ask('register', { routes })).refusal).toBeUndefined();
    const { refusal } = await server.ask('register', { routes: [...routes, { name: 'more' }] });
    expect(refusal.message).toContain('maxRoutes of 10000');
    await (await linkAs(edge, 'client')).send([request('client#1', 'server', 'r')]);
    expect(idsOf(await server.receive('direct'))).toEqual(['r']);
  });

  test('the old stream’s close leaves the new one’s routes', async () => {
    const edge = await startEdge();
    const old = await linkAs(edge, 'server#1', { serves: true });
    const current = await linkAs(edge, 'server#1', { serves: true });
    expect(await old.next('reject')).toMatchObject({ code: 'REPLACED', permanent: true });
    await old.ended;
    await (await linkAs(edge, 'client')).send([request('client#1', 'server', 'r')]);
    expect(idsOf(await current.receive('direct'))).toEqual(['r']);
    expect(await edge.presence(['server'])).toMatchObject([{ instances: 1, enabledInstances: 1 }]);
  });

  test('an older stream that authenticates late does not replace a newer one', async () => {
    const [asked, answer] = [deferred(), deferred()];
    const auth = async ({ mailbox, token }) => {
      if (token === 'slow') await (asked.resolve(), answer.promise);
      return { mailbox };
    };
    const edge = await startEdge({ auth });
    const late = openStream(edge).hello('a', { instance: '1', token: 'slow' });
    await asked.promise;
    const current = await linkAs(edge, 'a#1');
    answer.resolve();
    expect((await late).code).toBe('REPLACED');
    expect(await current.send([event('a', 'b')])).toEqual({});
  });
});

describe('mail', () => {
  test('is pushed as far as credit goes, and a new Read starts again', async () => {
    const edge = await startEdge({ limits: { maxBatchEnvelopes: 2 } });
    const [a, b] = [await linkAs(edge, 'a'), await linkAs(edge, 'b')];
    b.write('read', { readId: 1, credit: 1 });
    for (const ids of ['12', '34']) await a.send(ids.split('').map((id) => event('a', 'b', id)));
    const first = await b.receive('mail', 2);
    b.write('credit', { readId: 9, credit: 5 });
    await b.ask('ack', { cursor: first[1].eventSeq });
    expect([idsOf(first), b.unread]).toEqual([['1', '2'], []]);
    b.write('credit', { readId: 1, credit: 1 });
    expect(idsOf(await b.receive('mail', 2))).toEqual(['3', '4']);
    b.write('read', { readId: 2, credit: 2 });
    expect(idsOf(await b.receive('mail', 3))).toEqual(['2', '3', '4']);
    const tooMany = await a.send(range(3).map((id) => event('a', 'b', id)));
    expect(tooMany).toMatchObject({ code: 'BATCH_TOO_LARGE', permanent: true });
  });

  test('a full mailbox blocks its recipient until resumed, so nothing overtakes', async () => {
    const edge = await startEdge({ limits: { maxBacklogEnvelopes: 2 } });
    const [a, poller] = [await linkAs(edge, 'a'), pollClient(edge)];
    const invalid = event('a', 'b', 'bad', { arkProtocolVersion: 0 });
    const [one, two, three, four] = '1234'.split('').map((id) => event('a', 'b', id));
    expect(await a.send([invalid, one, two, three, event('a', 'c')])).toEqual({
      0: 'ARK_VERSION_UNSUPPORTED',
      3: 'MAILBOX_FULL',
    });
    await poller.ack('b', (await poller.pull('b')).nextCursor);
    const pipelined = [a.send([four, event('a', 'c')]), a.send([three, four], ['b'])];
    expect(await Promise.all(pipelined)).toEqual([{ 0: 'RECIPIENT_BLOCKED' }, {}]);
    expect(await poller.ids('b')).toEqual(['3', '4']);
  });

  test('far more batches than may be in flight are all taken, in order', async () => {
    const edge = await startEdge({ limits: { maxBatchesInFlight: 2 } });
    const a = await linkAs(edge, 'a');
    await Promise.all(range(100).map((id) => a.send([event('a', 'b', id)])));
    expect(await pollClient(edge).ids('b', { maxEnvelopes: 200 })).toEqual(range(100));
  });

  test('a slow reader keeps its link, and what it has not read waits in storage', async () => {
    const edge = await startEdge();
    const [slow, server] = [await linkAs(edge, 'slow#1'), await linkAs(edge, 'server')];
    const poller = pollClient(edge);
    slow.call.pause();
    const ids = [];
    await until(async () => {
      ids.push(String(ids.length));
      await server.send([response('server', 'slow#1', ids.at(-1), bodyOf(200_000))]);
      return (await poller.ids('slow#1')).length > 2;
    });
    expect(ids.length).toBeLessThan(100);
    slow.call.resume();
    const received = idsOf(await slow.receive('direct', ids.length));
    expect(received.toSorted((a, b) => a - b)).toEqual(ids);
    expect(await slow.send([event('slow', 'server')])).toEqual({});
  });
});

describe('calls', () => {
  test('are spread over the enabled streams, and answered straight', async () => {
    const edge = await startEdge();
    const servers = [];
    for (const id of '123') servers.push(await linkAs(edge, `server#${id}`, { serves: true }));
    await servers[2].ask('setEnabled', { enabled: false });
    const client = await linkAs(edge, 'client#1');
    await client.send(range(4).map((id) => request('client#1', 'server', id)));
    for (const server of servers.slice(0, 2)) {
      const calls = await server.receive('direct', 2);
      await server.send(idsOf(calls).map((id) => response('server', 'client#1', id)));
    }
    expect(idsOf(await client.receive('direct', 4)).sort((a, b) => a - b)).toEqual(range(4));
    expect(await pollClient(edge).ids('server')).toEqual([]);
  });

  test('are stored if durable, polled, of another route, or past the limit', async () => {
    const edge = await startEdge({ limits: { maxDirectCalls: 1 } });
    const server = await linkAs(edge, 'server', { serves: true });
    const [client, poller] = [await linkAs(edge, 'client#1'), pollClient(edge)];
    await poller.send(request('client#1', 'server', 'polled'));
    const other = request('client#1', 'server', 'other');
    other.rpc.method = 'Other';
    const live = ['live', 'excess'].map((id) => request('client#1', 'server', id));
    await client.send([request('client', 'server', 'durable'), other, ...live]);
    expect(idsOf(await server.receive('direct'))).toEqual(['live']);
    expect(await poller.ids('server')).toEqual(['polled', 'durable', 'other', 'excess']);
  });

  test('are delivered anew if their stream ends, unless answered or expired', async () => {
    const clock = manualClock();
    const edge = await startEdge({ clock });
    const first = await linkAs(edge, 'server', { serves: true });
    const expiry = { expiresAtUnixMs: BigInt(clock.now() + 10) };
    const calls = [['answered'], ['open'], ['expired', expiry]];
    const client = await linkAs(edge, 'client#1');
    await client.send(calls.map((call) => request('client#1', 'server', ...call)));
    await first.send([response('server', 'client#1', 'answered')]);
    const second = await linkAs(edge, 'server', { serves: true });
    clock.advance(10);
    first.call.cancel();
    expect(idsOf(await second.receive('direct'))).toEqual(['open']);
    second.call.cancel();
    expect(await pollClient(edge).ids('server', { waitTimeoutMs: 5000 })).toEqual(['open']);
  });

  test('a response that was stored is pushed to its instance, and freed', async () => {
    const edge = await startEdge();
    const poller = pollClient(edge);
    await poller.send(response('server', 'client#1', 'r'));
    expect(idsOf(await (await linkAs(edge, 'client#1')).receive('direct'))).toEqual(['r']);
    await until(async () => (await poller.ids('client#1')).length === 0);
  });
});
