import { createMachine, fromPromise } from 'xstate';
import { durable, handle } from 'xstate-serverconn';
import { assemble } from '#runtime-internal';
import { commandOn } from '../cli/command.js';
import { CounterService } from '../gen/counter/v1/counter_pb.js';
import { counted, counter, upTo } from '../support/counter.js';
import { describeOnPostgres, freshStorage, sql } from '../support/database.js';
import { addRoute, startNetwork } from '../support/network.js';
import {
  gate,
  nextNotice,
  quickRetry,
  silent,
  startRuntime,
  stopAfterTest,
} from '../support/runtimes.js';
import { until } from '../support/until.js';

const { add, echo, peek } = CounterService.method;
const limits = { maxInboxEvents: 40 };
const actors = { counter, other: counter };
const event = (n) => ({ type: 'add', n });

/** A logger, with the limits that it has been told of. */
function limitLog() {
  const lines = [];
  return { lines, logger: { ...silent, warn: ({ limit }) => limit && lines.push(limit) } };
}

/** The runtime's problems, once one matches. It must be live and ready all the same. */
async function problemsWith(runtime, pattern) {
  const health = await until(async () => {
    const now = await runtime.health();
    return now.problems.some((problem) => pattern.test(problem)) && now;
  });
  expect(health).toMatchObject({ live: true, ready: true });
  return health.problems;
}

const recovered = (runtime) => until(async () => (await runtime.health()).problems.length === 0);

const reaches = async (actor, count) =>
  (await actor.waitFor(({ context }) => context.count >= count)).context;

/** Sends to `actorFor(n)` until one is refused. */
async function fill(actorFor) {
  for (let sent = 0; sent < 1000; sent++) {
    const actor = await actorFor(sent);
    const error = await actor.send(event(sent)).catch((refusal) => refusal);
    if (error) return { sent, error };
  }
  throw new Error('No send was refused.');
}

describe('the inbox', () => {
  test('refuses only the actor that has used up its share, in every process', async () => {
    const options = { ...freshStorage(), actors, limits };
    const { lines, logger } = limitLog();
    const replicas = [await startRuntime(options), await startRuntime(options)];
    const web = await startRuntime({ ...options, host: false, logger });
    const paused = web.actors.counter.get('paused');
    await paused.pause();
    const { sent, error } = await fill(() => paused);
    const cause = 'The actor counter "paused" has used up its share of limits.maxInboxEvents (40).';
    expect(error).toMatchObject({ code: 'INBOX_FULL', message: expect.stringContaining(cause) });
    const restarted = await startRuntime({ ...options, host: false });
    await expect(restarted.actors.counter.get('paused').apply(event(0))).rejects.toThrow(cause);
    for (const runtime of [web, restarted, ...replicas]) {
      expect(await problemsWith(runtime, /Inbox/)).toEqual([`${cause} Sends to it are refused.`]);
      await runtime.actors.counter.get('healthy').apply(event(0));
      await runtime.actors.other.get('paused').apply(event(0));
    }
    await paused.resume();
    await recovered(web);
    expect((await paused.apply(event(sent))).context).toEqual(counted(sent + 1));
    expect(lines).toHaveLength(1);
  });

  test('keeps room for other types when many actors of one are stuck', async () => {
    const runtime = await startRuntime({ actors, limits });
    const { error } = await fill(async (n) => {
      const actor = runtime.actors.counter.get(`k${n}`);
      await actor.pause();
      return actor;
    });
    expect(error.message).toContain('The actor type counter has used up its share');
    expect((await runtime.actors.other.get('a').apply(event(0))).context).toEqual(counted(1));
  });

  test('stores mail beyond a share in order, says so, and lets other mail and sends through', async () => {
    const { join } = await startNetwork();
    const failing = handle(peek, () => Promise.reject(new Error('503')));
    const server = await join('server', { actors, limits, routes: [addRoute, failing] });
    const client = await join('client');
    const paused = server.actors.counter.get('paused');
    await paused.pause();
    await Promise.all(
      upTo(100).flatMap((n) => [client.send(add, { key: 'paused', n }), client.send(peek, {})]),
    );
    await problemsWith(server, /counter "paused" has used up .* still stored, beyond the limit/);
    await problemsWith(server, /Peek, for the sender "client", has used up .* still stored/);
    await client.send(add, { key: 'healthy', n: 0 });
    await reaches(server.actors.counter.get('healthy'), 1);
    await server.actors.counter.get('healthy').apply(event(1));
    await paused.resume();
    expect(await reaches(paused, 100)).toEqual(counted(100));
  });

  test('leaves mail on the edge while no route has room', async () => {
    const { join } = await startNetwork();
    const server = await join('server', { actors, limits, routes: [addRoute], admins: ['client'] });
    const client = await join('client', { routes: [handle(echo, (blob) => blob)] });
    const stuck = upTo(40).map((n) => server.actors.counter.get(`k${n}`));
    await Promise.all(stuck.map((actor) => actor.pause()));
    await Promise.all(upTo(40).map((n) => client.send(add, { key: `k${n}`, n: 0 })));
    await problemsWith(server, /type counter has used up .* mail waits on the edge/);
    // A pull that was already waiting takes one more batch.
    await client.notify(add, { key: 'k0', n: 1 });
    await server.request(echo, {}, { to: 'client' });
    const { ingress } = server.connection.getSnapshot().children;
    await until(() => ingress.getSnapshot().matches({ mail: 'lookingAhead' }));
    const { count } = (await server.health()).backlog.inbox;
    await client.notify(add, { key: 'k0', n: 2 });
    await server.request(echo, {}, { to: 'client' });
    expect((await server.health()).backlog.inbox.count).toBe(count);
    await Promise.all(stuck.map((actor) => actor.resume()));
    expect(await reaches(stuck[0], 3)).toEqual(counted(3));
  });
});

describeOnPostgres('an inbox too large to count', () => {
  test('is divided by a sample, and doctor names who is full', async () => {
    const storage = freshStorage();
    const options = { ...storage, actors, host: false, limits: { maxInboxEvents: 200_000 } };
    await (await startRuntime(options)).stop();
    await sql(`insert into ${storage.schema}.inbox (queue, key, kind, sender, body)
      select 'counter', case when n <= 30000 then 'a' else 'b' end, 'event', '', repeat(' ', 200)
      from generate_series(1, 115000) n`);
    const web = await startRuntime(options);
    await web.actors.counter.get('a').send(event(0));
    await expect(web.actors.counter.get('b').send(event(0))).rejects.toThrow(
      'counter "b" has used',
    );
    expect((await commandOn(storage)(['doctor'])).out).toMatch(/limits .*counter "b" has used up/);
  });
});

test('a writer that cannot commit clears ready, and not live', async () => {
  const { runtime, core } = assemble({ ...freshStorage(), logger: silent, actors });
  await stopAfterTest(runtime).start();
  const stall = 'No commit can land: the disk is full.';
  Object.defineProperty(core.store.writer, 'stall', { value: stall });
  expect(await runtime.health()).toMatchObject({ live: true, ready: false, problems: [stall] });
});

describe('health names, and stays live and ready through,', () => {
  test('the limits on handlers and calls, each of which is logged once', async () => {
    const { join } = await startNetwork();
    const { lines, logger } = limitLog();
    const slow = gate();
    const server = await join('server', {
      logger,
      routes: [handle(echo, (blob) => slow.opened.then(() => blob))],
      connection: { maxConcurrentHandlers: 1, replayCacheSize: 3 },
    });
    const client = await join('client', { logger, connection: { maxInFlightRequests: 3 } });
    const calls = Promise.allSettled(upTo(5).map(() => client.request(echo, {})));
    await problemsWith(client, /maxInFlightRequests \(3\)/);
    await problemsWith(server, /maxConcurrentHandlers \(1\)/);
    await problemsWith(server, /replayCacheSize \(3\)/);
    slow.open();
    await Promise.all([calls, recovered(client), recovered(server)]);
    expect(lines.map((line) => /max\w+/.exec(line)[0])).toEqual([
      'maxInFlightRequests',
      'maxConcurrentHandlers',
    ]);
  });

  test('actors that wait under maxBusyActors', async () => {
    const slow = gate();
    const waiter = createMachine({ invoke: { src: fromPromise(() => slow.opened) } });
    const runtime = await startRuntime({ actors: { waiter }, limits: { maxBusyActors: 2 } });
    for (const key of 'abcd') await runtime.actors.waiter.get(key).create();
    expect(await problemsWith(runtime, /maxBusyActors \(2\)/)).toHaveLength(1);
    slow.open();
    await recovered(runtime);
  });

  test('a recipient for whom the edge has no room', async () => {
    const { join } = await startNetwork('link', { limits: { maxBacklogEnvelopes: 2 } });
    const client = await join('client');
    for (const n of upTo(5)) await client.send(add, { key: 'a', n });
    expect(await problemsWith(client, /maxBacklogEnvelopes/)).toEqual([
      expect.stringContaining('Mail to "server" waits'),
    ]);
    await join('server', { actors, routes: [addRoute] });
    await recovered(client);
  });

  test('suspended actors and failing handlers, also where they are not hosted', async () => {
    const { join } = await startNetwork();
    const fail = () => {
      throw new Error('no\nluck');
    };
    const broken = durable(createMachine({ on: { go: { guard: fail } } }), { retry: quickRetry });
    const options = { ...freshStorage(), actors: { broken }, routes: [handle(add, fail)] };
    const server = await join('server', options);
    const web = await join('server', { ...options, host: false });
    await web.actors.broken.get('paused').pause();
    await Promise.all([nextNotice(server, 'error'), web.send(add, {}, { to: 'server' })]);
    for (const key of 'ab') await web.actors.broken.get(key).send({ type: 'go' });
    await until(async () => (await web.health()).failingEvents === 1);
    const health = await until(() => web.health().then((now) => now.suspended === 2 && now));
    expect(health).toMatchObject({
      live: true,
      ready: true,
      problems: [
        expect.stringMatching(/^broken has 2 suspended actors, such as "a": ".*no\\nluck"/),
        expect.stringMatching(
          /Add is failing on 1 event, .* "server": "no\\nluck". Its next try is at/,
        ),
      ],
    });
  });
});
