import { handle } from 'xstate-serverconn';
import { event, pollClient, startEdge } from '../edge/harness.js';
import { CounterService } from '../gen/counter/v1/counter_pb.js';
import { callDurably, caller, callLive, envelopeFor, greet } from '../mail/parties.js';
import { sayGoodbye, sayHello } from '../mail/parties.js';
import { counted, counter, upTo } from '../support/counter.js';
import { addRoute, startNetwork } from '../support/network.js';
import { until } from '../support/until.js';

const { add } = CounterService.method;
const servers = ['server'];
const compound = { remote: 'server:me' };

test("only a listed server gets mail under a compound name, and only from that name's client", async () => {
  const plain = pollClient(await startEdge({ servers: ['op', 'a:b'] }));
  const names = ['op:me', 'op', 'op:you', 'op-me', 'other:me', 'a:b:me'];
  for (const name of names) await plain.send(event('me', name, name));
  const mailboxes = [...names, 'other', 'a:b'];
  const held = await Promise.all(mailboxes.map(async (name) => [name, await plain.ids(name)]));
  expect(Object.fromEntries(held.filter(([, ids]) => ids.length > 0))).toEqual({
    op: ['op:me', 'op'],
    'op:you': ['op:you'],
    'op-me': ['op-me'],
    'other:me': ['other:me'],
    'a:b': ['a:b:me'],
  });
});

describe.each(['link', 'poll'])('over %s, on an edge with servers', (transport) => {
  test("our server and a client of <server>:<client> hear each other, be it ours or wavelength's", async () => {
    const { edge, join } = await startNetwork(transport, { servers });
    const seen = [];
    const routes = [
      handle(sayHello, greet),
      handle(sayGoodbye, (_, { sender }) => (seen.push(sender), {})),
    ];
    const [server, client] = await Promise.all([
      join('server', { routes }),
      join('me', { actors: { caller }, routes, connection: compound }),
    ]);
    expect(await callLive(client, 'live')).toBe('Hello, live');
    expect(await callDurably(client, 'durable')).toBe('Hello, durable');
    const { correlationId } = await client.sendRequest(sayHello, { name: 'halves' });
    expect((await client.awaitResponse(sayHello, correlationId)).greeting).toBe('Hello, halves');
    expect(await callLive(server, 'back', { to: 'me' })).toBe('Hello, back');
    await Promise.all([client.send(sayGoodbye, {}), server.send(sayGoodbye, {}, { to: 'me' })]);
    await until(() => seen.length === 2);
    expect(new Set(seen)).toEqual(new Set(['me', 'server']));

    const plain = pollClient(edge);
    const fields = { sender: 'go', recipient: 'server:go', correlationId: 'c' };
    await plain.send(envelopeFor(sayHello, {}, fields));
    expect((await plain.pull('go', { waitTimeoutMs: 20_000 })).envelopes).toMatchObject([
      { sender: 'server', rpc: { correlationId: 'c' } },
    ]);
  });

  test('sendTo may name the server or the compound name, and nothing else will do', async () => {
    const auth = ({ mailbox, token }) => ({ mailbox, sendTo: [token] });
    const { join } = await startNetwork(transport, { servers, auth });
    await join('server', { routes: [handle(sayHello, greet)], connection: { token: 'nobody' } });
    const callWith = async (token) =>
      callLive(await join('me', { connection: { ...compound, token }, host: false }), token);
    expect(await Promise.all(['server', 'server:me', 'server:you'].map(callWith))).toEqual([
      'Hello, server',
      'Hello, server:me',
      'ENVELOPE_FORBIDDEN',
    ]);
  });

  test('events keep their order through a full backlog', async () => {
    const limits = { maxBacklogEnvelopes: 7 };
    const { join } = await startNetwork(transport, { servers, limits });
    const client = await join('me', { connection: { ...compound, heartbeatIntervalMs: 0 } });
    await Promise.all(upTo(20).map((n) => client.send(add, { key: 'a', n })));
    await until(async () => (await client.health()).backlog.outbox.count === 13);
    const { actors } = await join('server', { actors: { counter }, routes: [addRoute] });
    const { context } = await actors.counter.get('a').waitFor(({ context }) => context.count >= 20);
    expect(context).toEqual(counted(20));
  });
});
