import { handle, ServerConnError, StatusError } from 'xstate-serverconn';
import { createTestWorld } from 'xstate-serverconn/testing';
import { CounterService } from '../gen/counter/v1/counter_pb.js';
import { upTo } from '../support/counter.js';
import { describeOnPostgres, freshStorage, sql } from '../support/database.js';
import { startNetwork } from '../support/network.js';
import { gate, nextNotice, silent } from '../support/runtimes.js';
import { until } from '../support/until.js';

const { add, echo } = CounterService.method;
const hourMs = 3_600_000;
const neverSoon = { retryBaseMs: 10 * hourMs, retryMaxMs: 10 * hourMs };

describe('on a virtual clock, an event whose handler throws', () => {
  let world;
  let mailboxes = 0;
  beforeAll(() => {
    world = createTestWorld({ logger: silent });
  });
  afterAll(() => world.stop());

  /** A server whose handler fails on event 0 while `down` is set, and has been sent events 0 to 2. */
  async function outage(options) {
    const mailbox = `server${++mailboxes}`;
    const state = { down: true, triedAt: [], handled: [] };
    const handler = ({ n }) => {
      if (n === 0) state.triedAt.push(world.now());
      if (n === 0 && state.down) throw new Error('503');
      state.handled.push(n);
    };
    const settings = { connection: { mailbox }, routes: [handle(add, handler)], ...options };
    const server = await world.start(settings);
    const sender = await world.start({ ...settings, host: false });
    for (const n of upTo(3)) await sender.send(add, { n }, { to: mailbox });
    await world.settle();
    await world.crash(sender);
    return Object.assign(state, { server, settings });
  }

  const lettersOf = async (runtime) => (await runtime.deadLetters.list()).items;

  test('is tried with growing pauses of a minute at most, and its sender goes on in order', async () => {
    const state = await outage();
    const notice = nextNotice(state.server, 'error');
    for (const _ of upTo(10)) await world.advance(30_000);
    const { triedAt, handled } = state;
    const pauses = triedAt.slice(1).map((at, i) => at - triedAt[i]);
    const longest = pauses.map((_, i) => Math.min(200 * 2 ** i, 60_000));
    expect(pauses.length).toBeGreaterThan(10);
    expect(pauses.filter((ms, i) => ms < longest[i] / 2 || ms > longest[i])).toEqual([]);
    expect(await notice).toMatchObject({
      source: 'handler',
      route: 'counter.v1.CounterService/Add',
      sender: state.settings.connection.mailbox,
      error: { message: '503' },
      retryAt: new Date(triedAt[2]),
    });
    expect(handled).toEqual([]);
    state.down = false;
    await world.advance(60_000);
    expect([handled, await lettersOf(state.server)]).toEqual([[0, 1, 2], []]);
    await world.crash(state.server);
  });

  test('is held for killing its process even by one that has begun to hand over', async () => {
    const { open, opened } = gate();
    let runs = 0;
    const convicted = async () => {
      runs++;
      await opened;
      throw new ServerConnError('KILLS_PROCESS', 'The verdict on it.');
    };
    const { server, settings } = await outage({ routes: [handle(add, convicted)] });
    const stopped = server.stop();
    await world.settle();
    open();
    await stopped;
    const successor = await world.start(settings);
    await world.advance(5000);
    expect(runs).toBe(1);
    await world.crash(successor);
  });

  test('is a dead letter 24 hours after it first failed, through a restart and a takeover', async () => {
    const state = await outage();
    await world.advance(12 * hourMs);
    const tries = state.triedAt.length;
    const restarted = await world.restart(state.server);
    const replica = await world.start(state.settings);
    await world.crash(restarted);
    await world.advance(5000);
    expect(state.triedAt).toHaveLength(tries);
    await world.advance(12 * hourMs - 5001);
    expect([state.handled, await lettersOf(replica)]).toEqual([[], []]);
    await world.advance(1);
    expect(state.handled).toEqual([1, 2]);
    expect(await lettersOf(replica)).toMatchObject([{ reason: 'HANDLER_FAILED', message: '503' }]);
    await world.crash(replica);
  });

  test('has all of the attempts that were asked for, however long they take', async () => {
    const pause = { retryBaseMs: 60 * hourMs, retryMaxMs: 60 * hourMs };
    const state = await outage({ handlerRetry: { attempts: 3, ...pause } });
    const server = await world.restart(state.server);
    for (const _ of upTo(3)) await world.advance(60 * hourMs);
    expect([state.triedAt.length, state.handled]).toEqual([3, [1, 2]]);
    await world.crash(server);
  });

  test('is given up after handlerRetry.timeoutMs', async () => {
    const { triedAt, handled, server } = await outage({ handlerRetry: { timeoutMs: 5000 } });
    await world.advance(10_000);
    expect([triedAt.at(-1) - triedAt[0], handled]).toEqual([5000, [1, 2]]);
    await world.crash(server);
  });
});

test('a StatusError gives an event up at once, unless it tells of another service’s outage', async () => {
  const { join } = await startNetwork();
  const answers = [new StatusError('NOT_FOUND', 'no such'), new StatusError('UNAVAILABLE', 'down')];
  const client = await join('client', {
    routes: [handle(echo, ({ data }) => Promise.reject(answers[data[0]]))],
  });
  const handler = async ({ key, n }) => {
    if (key === 'own') throw new StatusError('UNAVAILABLE', 'never');
    await server.request(echo, { data: Uint8Array.of(n) }, { to: 'client' });
  };
  const server = await join('server', { routes: [handle(add, handler)], handlerRetry: neverSoon });
  for (const message of [{ key: 'own' }, { n: 0 }, { n: 1 }]) await client.send(add, message);
  await until(() => server.notices.length === 3);
  expect(server.notices).toMatchObject([
    { type: 'deadLetter', reason: 'HANDLER_FAILED', message: 'never' },
    { type: 'deadLetter', reason: 'HANDLER_FAILED', message: 'no such' },
    { type: 'error', sender: 'client', error: { status: 'UNAVAILABLE' } },
  ]);
});

describeOnPostgres('many failing senders', () => {
  /** A stopped server's storage, in which `count` senders each have a failing event. */
  async function failingSenders(count, retryAt) {
    const { join } = await startNetwork();
    const storage = freshStorage();
    const routes = [handle(add, () => Promise.reject(new Error('503')))];
    const first = await join('server', { ...storage, routes, handlerRetry: neverSoon });
    const client = await join('client');
    await Promise.all([nextNotice(first, 'error'), client.send(add, { key: 'failing' })]);
    await first.stop();
    await sql(`
      with one as (delete from ${storage.schema}.inbox returning *)
      insert into ${storage.schema}.inbox (queue, key, kind, sender, id, body, failure, failures, failing_since, retry_at)
      select queue, n, kind, n, id, body, failure, failures, failing_since, ${retryAt}
      from one, generate_series(1, ${count}) n`);
    const serve = (handler, options) =>
      join('server', { ...storage, routes: [handle(add, handler)], ...options });
    return { client, serve, storage };
  }

  test('that are all due leave half of the handlers to a healthy one, and then all go on', async () => {
    const { client, serve } = await failingSenders(1500, 0);
    const [mended, healthy] = [gate(), gate()];
    let tried = 0;
    const handler = ({ key }) => (key === 'failing' ? (tried++, mended.opened) : healthy.open());
    const server = await serve(handler, { connection: { maxConcurrentHandlers: 200 } });
    await until(() => tried >= 100);
    await client.send(add, {});
    await healthy.opened;
    expect(tried).toBe(100);
    mended.open();
    await until(async () => (await server.health()).backlog.inbox.count === 0);
    expect(tried).toBe(1500);
  });

  test('that are held or not yet due are not tried, and hold up neither a healthy one nor stop', async () => {
    const retryAt = 'case when n % 2 = 0 then retry_at end';
    const { client, serve } = await failingSenders(3000, retryAt);
    const keys = [];
    const server = await serve(({ key }) => void keys.push(key), {
      handlerRetry: { timeoutMs: 0 },
    });
    await client.send(add, { key: 'healthy' });
    await until(async () => keys.length > 0 && (await server.health()).backlog.inbox.count <= 3000);
    await server.stop({ timeoutMs: hourMs });
    expect([keys, server.notices]).toEqual([['healthy'], []]);
  });
});
