import { handle } from 'xstate-serverconn';
import { callDurably, caller, callLive, envelopeFor, greet } from '../mail/parties.js';
import { sayGoodbye, sayHello } from '../mail/parties.js';
import { freshStorage } from '../support/database.js';
import { until } from '../support/until.js';
import { answerTo, isRequest, startForeignEdge } from './operator.js';

const noting = (seen) => [handle(sayGoodbye, ({ name }) => (seen.push(name), {}))];
const eventFrom = (sender, recipient, more) =>
  envelopeFor(sayGoodbye, { name: sender }, { sender, recipient, msgId: sender, ...more });

describe('a client of <operator>:<client>', () => {
  test("takes the operator's answers and events, from the moment it has started", async () => {
    const { join, put } = await startForeignEdge();
    const seen = [];
    const client = await join('me', { actors: { caller }, routes: noting(seen) });
    expect(await callLive(client, 'live')).toBe('Hello, live');
    expect(await callDurably(client, 'durable')).toBe('Hello, durable');
    expect(await callDurably(client, 'named', { correlationId: 'c' })).toBe('Hello, named');
    const { correlationId } = await client.sendRequest(sayHello, { name: 'halves' });
    // The later call's answer shows that this one came before anybody waited for it.
    await callLive(client, 'later');
    expect((await client.awaitResponse(sayHello, correlationId)).greeting).toBe('Hello, halves');
    put(eventFrom('op', 'me'));
    await until(() => seen.length > 0);
    expect([seen, client.notices]).toEqual([['op'], []]);
  });

  test('takes no other name for the operator', async () => {
    const impostors = ['o', 'op:', 'op:you', 'me', 'other'];
    const forged = (request, sender) => answerTo(request, sender, () => ({ greeting: sender }));
    const { join } = await startForeignEdge({
      operate: (request) => [
        ...impostors.map((sender) => forged(request, sender)),
        answerTo(request, 'op'),
      ],
    });
    const client = await join('me', { actors: { caller } });
    expect(await callLive(client, 'live')).toBe('Hello, live');
    expect(await callDurably(client, 'durable')).toBe('Hello, durable');
  });

  test.each(['op:you', 'op-me'])('is not what remote %s makes of it', async (remote) => {
    const { join, put, sent } = await startForeignEdge();
    const seen = [];
    const options = { actors: { caller }, routes: noting(seen), connection: { remote } };
    const client = await join('me', options);
    const calls = Promise.all([callLive(client, 'a'), callDurably(client, 'a')]);
    await until(() => sent.filter(isRequest).length === 2);
    for (const sender of ['op', remote]) {
      put(eventFrom(sender, 'me'));
      for (const request of sent.filter(isRequest))
        put(answerTo(request, sender, () => ({ greeting: sender })));
    }
    expect(await calls).toEqual([remote, remote]);
    await until(() => seen.length > 0);
    expect(seen).toEqual([remote]);
    expect((await client.deadLetters.list()).items).toMatchObject([{ reason: 'SENDER_REFUSED' }]);
  });
});

test.each([{ token: 'secret' }, { headers: () => ({ 'x-mailbox-auth-sig': 'signed' }) }])(
  'a client with credentials sends a heartbeat before its first pull or ack: %o',
  async (connection) => {
    const { join, calls } = await startForeignEdge({ registers: true });
    const client = await join('me', { connection });
    expect(calls[0]).toBe('Heartbeat');
    expect(await callLive(client, 'a')).toBe('Hello, a');
  },
);

test('without reply addresses, a process that does not read sends no live call, and can make a durable one', async () => {
  const { join, sent } = await startForeignEdge();
  const options = { ...freshStorage(), actors: { caller } };
  await join('me', options);
  const sender = await join('me', { ...options, host: false });
  const refused = { code: 'NO_REPLY_ADDRESS', outcome: 'not-applied' };
  await Promise.all([
    expect(sender.request(sayHello, {})).rejects.toMatchObject(refused),
    expect(sender.sendRequest(sayHello, {})).rejects.toMatchObject(refused),
  ]);
  expect(sent.filter(isRequest)).toEqual([]);
  expect(await callDurably(sender, 'a')).toBe('Hello, a');
});

test('on a foreign edge, a server writes to each client in the version that it last heard from it', async () => {
  const { join, put, sent } = await startForeignEdge();
  const seen = [];
  const server = await join('server', {
    actors: { caller },
    routes: [...noting(seen), handle(sayHello, greet)],
    connection: { remote: undefined, appVersion: 2, acceptAppVersions: [1] },
  });
  for (const version of [1, 2]) {
    const to = `v${version}`;
    const fields = { sender: to, recipient: 'server', arkProtocolVersion: version };
    put(envelopeFor(sayHello, {}, { ...fields, correlationId: 'c' }));
    const versions = () =>
      sent.filter(({ recipient }) => recipient === to).map((each) => each.arkProtocolVersion);
    await until(() => versions().length === 1);
    await server.send(sayGoodbye, {}, { to });
    await server.sendRequest(sayHello, {}, { to });
    await server.actors.caller.get(to).create({ call: { to } });
    await until(() => versions().length >= 4);
    expect(new Set(versions())).toEqual(new Set([version]));
  }
});
