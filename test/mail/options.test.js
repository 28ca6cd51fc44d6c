import { create } from '@bufbuild/protobuf';
import { anyPack, BytesValueSchema, StringValueSchema } from '@bufbuild/protobuf/wkt';
import pg from 'pg';
import { createMachine } from 'xstate';
import {
  defineMethod,
  fromRpc,
  handle,
  RequestTimeoutError,
  sendToServer,
  StatusError,
} from 'xstate-serverconn';
import { CounterService } from '../gen/counter/v1/counter_pb.js';
import { HelloService } from '../gen/hellotest/v1/hello_pb.js';
import { databaseUrl, describeOnPostgres } from '../support/database.js';
import { startNetwork } from '../support/network.js';
import { stopAfterTest } from '../support/runtimes.js';
import { skippingClock } from '../support/skipping-clock.js';
import { until } from '../support/until.js';

const { sayHello } = HelloService.method;

/** A route that notes each `SayHello`. `first(count)` resolves with that many notes. */
function listener() {
  const heard = [];
  const route = handle(sayHello, ({ name }, { sender, headers, idempotencyKey }) => {
    heard.push({ name, sender, headers, idempotencyKey });
    return {};
  });
  return { routes: [route], first: (count) => until(() => heard.length >= count && heard) };
}

test('each way of sending takes its recipient and headers to the handler', async () => {
  const { join } = await startNetwork();
  const { routes, first } = listener();
  await join('other', { routes, connection: { acceptFrom: (sender) => sender === 'client' } });
  const [client, stranger] = [await join('client'), await join('stranger')];
  const options = { to: 'other', headers: { lang: 'cy' } };
  await expect(stranger.request(sayHello, {}, options)).rejects.toMatchObject({
    status: 'PERMISSION_DENIED',
  });
  await client.client(HelloService, options).sayHello({ name: 'client' });
  for (const name of ['request', 'notify', 'send']) await client[name](sayHello, { name }, options);
  expect(await first(4)).toMatchObject(
    ['client', 'request', 'notify', 'send'].map((name) => ({
      name,
      sender: 'client',
      headers: { lang: 'cy' },
    })),
  );
});

test('sendToServer works out its recipients, id and headers from the step', async () => {
  const { join } = await startNetwork();
  const listeners = [listener(), listener()];
  await join('server', { routes: listeners[0].routes });
  await join('other', { routes: listeners[1].routes, connection: { remote: 'client' } });
  const actions = sendToServer(sayHello, ({ event }) => ({ name: event.name }), {
    to: ({ context }) => context.friends,
    id: ({ event }) => event.name,
    headers: ({ event }) => ({ about: event.name }),
  });
  const crier = createMachine({
    context: { friends: ['server', 'other'] },
    on: { cry: { actions } },
  });
  const { actors } = await join('client', { actors: { crier } });
  for (const name of 'aab') await actors.crier.get('k').send({ type: 'cry', name });
  for (const { first } of listeners)
    expect(await first(2)).toMatchObject(
      ['a', 'b'].map((name) => ({ name, headers: { about: name } })),
    );
});

test('each entry into a state is a new call of fromRpc, unless it names its key', async () => {
  const { join } = await startNetwork();
  const { routes, first } = listener();
  await join('server', { routes });
  const src = fromRpc(sayHello, ({ input }) => ({
    message: { name: input.name },
    idempotencyKey: input.key,
    headers: { lang: 'cy' },
  }));
  const asker = createMachine({
    initial: 'idle',
    states: {
      idle: { on: { ask: 'asking' } },
      asking: { invoke: { src, input: ({ event }) => event, onDone: 'idle' } },
    },
  });
  const actor = (await join('client', { actors: { asker } })).actors.asker.get('a');
  for (const [name, key] of [['a', 'k'], ['b', 'k'], ['c'], ['c']]) {
    await actor.apply({ type: 'ask', name, key });
    await actor.waitFor((snapshot) => snapshot.matches('idle'));
  }
  expect(await first(3)).toMatchObject([
    { name: 'a', idempotencyKey: 'k', headers: { lang: 'cy' } },
    { name: 'c' },
    { name: 'c' },
  ]);
});

test('raw bytes travel as BytesValue, under a defined method', async () => {
  const reverse = defineMethod({
    service: 'raw',
    method: 'Reverse',
    input: BytesValueSchema,
    output: BytesValueSchema,
  });
  const { join } = await startNetwork();
  await join('server', {
    routes: [handle(reverse, ({ value }) => ({ value: value.toReversed() }))],
  });
  const { value } = await (
    await join('client')
  ).request(reverse, { value: Uint8Array.of(0, 255, 7) });
  expect([...value]).toEqual([7, 255, 0]);
});

test("a handler's failure keeps its details, and its doubt stays doubt", async () => {
  const detail = anyPack(StringValueSchema, create(StringValueSchema, { value: 'why' }));
  const errors = {
    detailed: new StatusError('OUT_OF_RANGE', 'too far', [detail]),
    late: new StatusError('DEADLINE_EXCEEDED', 'too late'),
    unsure: new Error('wrapped', { cause: new RequestTimeoutError('its own call') }),
  };
  const { join } = await startNetwork();
  await join('server', { routes: [handle(sayHello, ({ name }) => Promise.reject(errors[name]))] });
  const client = await join('client');
  const calls = Object.keys(errors).map((name) =>
    client.request(sayHello, { name }).catch((error) => error),
  );
  const [detailed, ...doubts] = await Promise.all(calls);
  expect(detailed).toMatchObject({ status: 'OUT_OF_RANGE', message: 'too far', outcome: 'failed' });
  expect(detailed.details.map(({ typeUrl, value }) => [typeUrl, ...value])).toEqual([
    [detail.typeUrl, ...detail.value],
  ]);
  expect(doubts.map(({ outcome }) => outcome)).toEqual(['unknown', 'unknown']);
});

test("an idempotent method's answer is replayed for replayTtlMs, and no longer", async () => {
  const { peek } = CounterService.method;
  const { join } = await startNetwork();
  const clock = skippingClock();
  let runs = 0;
  await join('server', {
    clock,
    // The skip must not time out a confirmation that is still on its way.
    connection: { replayTtlMs: 40_000, pingTimeoutMs: 600_000, sendTimeoutMs: 600_000 },
    routes: [handle(peek, () => ({ data: Uint8Array.of(++runs) }))],
  });
  const client = await join('client');
  const ask = async () =>
    (await client.request(peek, {}, { idempotencyKey: 'k', timeoutMs: 100_000 })).data[0];
  expect([await ask(), await ask()]).toEqual([1, 1]);
  clock.skip(40_000);
  expect(await ask()).toBe(2);
});

describeOnPostgres("in the caller's transaction", () => {
  test('mail commits or rolls back with it', async () => {
    const { join } = await startNetwork();
    const { routes, first } = listener();
    await join('server', { routes });
    const client = await join('client');
    const transaction = new pg.Client(databaseUrl);
    await transaction.connect();
    stopAfterTest({ stop: () => transaction.end() });
    for (const notOpen of [transaction, null]) {
      await expect(client.send(sayHello, {}, { transaction: notOpen })).rejects.toThrow('BEGIN');
    }
    for (const name of ['rollback', 'commit']) {
      await transaction.query('begin');
      await client.send(sayHello, { name }, { transaction });
      await transaction.query(name);
    }
    expect(await first(1)).toMatchObject([{ name: 'commit' }]);
  });
});
