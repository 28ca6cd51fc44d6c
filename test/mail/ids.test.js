import { assign, setup } from 'xstate';
import { handle, payloadId, route } from 'xstate-serverconn';
import { Desk } from '../gen/lending/v1/lending_pb.js';
import { pollClient } from '../edge/harness.js';
import { freshStorage } from '../support/database.js';
import { startNetwork } from '../support/network.js';
import { contextOf, nextNotice } from '../support/runtimes.js';
import { until } from '../support/until.js';
import { callDurably, caller, callLive, endOf, envelopeFor, greet } from './parties.js';
import { sayGoodbye, sayHello, startLive } from './parties.js';

const { renew, recall } = Desk.method;
const entryOf = ({ type, message }) => `${type} ${message.isbn}`;
const expected = ['Renew a', 'Recall a', 'Renew last', 'Recall last'];

/** The repeats come once in the same batch as their originals, and once after those are stored. */
async function sendWithRepeats(client, seen) {
  const send = (method, isbn) => client.send(method, { isbn }, { id: payloadId(method, { isbn }) });
  expect(payloadId(renew, { isbn: 'a' })).toBe(payloadId(recall, { isbn: 'a' }));
  await Promise.all([renew, recall, renew, recall].map((method) => send(method, 'a')));
  await until(async () => (await seen()).length > 0);
  await Promise.all([send(recall, 'a'), send(renew, 'a'), send(renew, 'last')]);
  await client.send(recall, { isbn: 'last' });
  await until(async () => (await seen()).filter((entry) => entry.endsWith('last')).length === 2);
  return seen();
}

describe.each(['link', 'poll'])('over %s', (transport) => {
  describe('one id on two methods is two events, and a repeat is dropped', () => {
    test('for a durable actor', async () => {
      const { join } = await startNetwork(transport);
      const note = assign({ seen: ({ context, event }) => [...context.seen, entryOf(event)] });
      const desk = setup({}).createMachine({
        context: { seen: [] },
        on: { Renew: { actions: note }, Recall: { actions: note } },
      });
      const routes = [renew, recall].map((each) => route(each, { actor: 'desk', key: () => 'a' }));
      const server = await join('server', { actors: { desk }, routes });
      const seen = async () => (await contextOf(server.actors.desk.get('a')))?.seen ?? [];
      expect(await sendWithRepeats(await join('client'), seen)).toEqual(expected);
    });

    test('for a live actor', async () => {
      const { add, join } = await startNetwork(transport);
      const seen = [];
      const note = { actions: ({ event }) => seen.push(entryOf(event)) };
      const routes = [renew, recall].map((each) => route(each, { systemId: 'app' }));
      startLive(add('server', { routes }), { on: { Renew: note, Recall: note } });
      expect(await sendWithRepeats(await join('client'), () => seen)).toEqual(expected);
    });

    test('for handlers', async () => {
      const { join } = await startNetwork(transport);
      const seen = [];
      const routes = [renew, recall].map((each) =>
        handle(each, (message) => (seen.push(entryOf({ type: each.name, message })), {})),
      );
      await join('server', { routes });
      const all = await sendWithRepeats(await join('client'), () => seen);
      expect(all.toSorted()).toEqual(expected.toSorted());
    });
  });

  test("meta has the envelope's message id, correlation id and sequence", async () => {
    const { edge, join } = await startNetwork(transport);
    const plain = pollClient(edge);
    const parties = { sender: 'client', recipient: 'server' };
    const ids = { msgId: 'm1', idempotencyKey: 'k1', correlationId: 'c1' };
    await plain.send(envelopeFor(sayHello, {}, { ...parties, ...ids }));
    await plain.send(envelopeFor(sayGoodbye, {}, { ...parties, msgId: 'm2' }));
    const [first, second] = (await plain.pull('server')).envelopes.map(({ eventSeq }) => eventSeq);
    const metas = {};
    await join('server', {
      actors: { any: setup({}).createMachine({}) },
      routes: [
        handle(sayHello, (_, meta) => ((metas.request = meta), {})),
        route(sayGoodbye, { actor: 'any', key: (_, meta) => ((metas.event = meta), 'a') }),
      ],
    });
    await until(() => metas.request && metas.event);
    expect(metas).toMatchObject({
      request: { messageId: 'm1', idempotencyKey: 'k1', correlationId: 'c1', sequence: first },
      event: { messageId: 'm2', idempotencyKey: 'm2', correlationId: '', sequence: second },
    });
  });

  describe('a correlationId that its caller chose', () => {
    const telling = [
      handle(sayHello, ({ name }, meta) => ({ greeting: `${name} ${meta.correlationId}` })),
    ];

    test('serves one live call at a time, and each gets its own answer', async () => {
      const { join } = await startNetwork(transport);
      const client = await join('client');
      const options = { correlationId: 'c' };
      expect(await client.sendRequest(sayHello, { name: 'a' }, options)).toMatchObject(options);
      await expect(client.request(sayHello, { name: 'b' }, options)).rejects.toMatchObject({
        code: 'INVALID_ARGUMENT',
        message: expect.stringContaining('still pending'),
      });
      await join('server', { routes: telling });
      expect((await client.awaitResponse(sayHello, 'c')).greeting).toBe('a c');
      expect(await callLive(client, 'd', options)).toBe('d c');
      expect(await callLive(client, 'e', options)).toBe('e c');
      await expect(client.request(sayHello, {}, { correlationId: 'durable:1' })).rejects.toThrow(
        /correlationId.*must not begin/,
      );
    });

    test('finds its durable call after a restart', async () => {
      const { join } = await startNetwork(transport);
      const options = { ...freshStorage(), actors: { caller } };
      const first = await join('client', options);
      await first.actors.caller.get('a').create({ call: { name: 'a', correlationId: 'c' } });
      await first.stop();
      await join('server', { routes: telling });
      const client = await join('client', options);
      expect(await endOf(client, 'a')).toBe('a c');
      expect(client.notices).toEqual([]);
    });

    test("never gives one actor another's answer, while two share it", async () => {
      const { join } = await startNetwork(transport);
      const client = await join('client', { actors: { caller } });
      for (const name of ['a', 'b'])
        await client.actors.caller.get(name).create({ call: { name, correlationId: 'c' } });
      const letter = nextNotice(client, 'deadLetter');
      await join('server', { routes: [handle(sayHello, greet)] });
      expect((await letter).message).toMatch(/Several actors .* correlationId "c"/);
      expect(await callDurably(client, 'other')).toBe('Hello, other');
      for (const name of ['a', 'b'])
        expect((await client.actors.caller.get(name).getSnapshot()).value).toBe('calling');
    });
  });
});
