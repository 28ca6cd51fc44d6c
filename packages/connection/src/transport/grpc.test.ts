import { createServer } from 'node:net';
import { hostOf, isLoopback, systemClock } from '#base';
import { grpcMethod, MailboxService } from '#wire';
import { Server, ServerCredentials } from '@grpc/grpc-js';
import { waitFor } from 'xstate';
import { memoryEdge } from '../fixtures/edge.fixture.js';
import { createPeer, echo, failureOf, handler, note } from '../fixtures/peer.fixture.js';

const cleanups = [];
afterEach(() => cleanups.splice(0).forEach((cleanup) => cleanup()));

/** Another's edge: `mailbox.v1` and no link. */
async function foreignEdge(options) {
  const edge = memoryEdge(systemClock);
  const metadata = [];
  const server = new Server(options);
  for (const method of MailboxService.methods) {
    const serve = (call, respond) => {
      metadata.push(call.metadata.getMap());
      const cancelled = new AbortController();
      call.on('cancelled', () => cancelled.abort());
      edge.client[method.localName](call.request, cancelled).then(
        (it) => respond(null, it),
        respond,
      );
    };
    server.addService({ [method.name]: grpcMethod(method) }, { [method.name]: serve });
  }
  const port = await new Promise<number>((resolve) =>
    server.bindAsync('127.0.0.1:0', ServerCredentials.createInsecure(), (_, port) => resolve(port)),
  );
  cleanups.push(() => server.forceShutdown());
  return { address: `127.0.0.1:${port}`, metadata, server };
}

const reaches = ({ connection }, state) => waitFor(connection.actor, (it) => it.matches(state));

test('falls back to polling, with its token and headers as metadata', async () => {
  const { address: edge, metadata } = await foreignEdge();
  const credentials = { token: 'abc', headers: () => ({ 'x-mailbox-auth-sig': 'sig' }) };
  const server = createPeer(
    { edge, mailbox: 'server', ...credentials },
    { routes: [handler(echo, (it) => it)] },
  );
  const client = createPeer({ edge, mailbox: 'client', remote: 'server', ...credentials });
  await Promise.all([server.connection.start(), client.connection.start()]);
  expect((await client.connection.request(echo, { value: 'hi' })).value).toBe('hi');
  expect(client.connection.actor.getSnapshot().context.transport).toBe('poll');
  expect(client.states).not.toContain('reconnecting');
  for (const each of metadata) {
    expect(each).toMatchObject({ authorization: 'Bearer abc', 'x-mailbox-auth-sig': 'sig' });
  }
  await expect(client.connection.presence()).rejects.toMatchObject({ code: 'LINK_REQUIRED' });
});

test('says so when the link is demanded of an edge that has none', async () => {
  const { address: edge } = await foreignEdge();
  const { connection } = createPeer({ edge, mailbox: 'client', transport: 'link' });
  await expect(connection.start()).rejects.toThrow(/has no link. Set connection.transport/);
});

test("takes gRPC's own size limit as final", async () => {
  const { address: edge } = await foreignEdge({ 'grpc.max_receive_message_length': 1000 });
  const { connection } = createPeer({ edge, mailbox: 'client', remote: 'server' });
  await connection.start();
  const error = await failureOf(connection.notify(note, { value: 'x'.repeat(2000) }));
  expect(error.code).toBe('ENVELOPE_TOO_LARGE');
});

test('moves to the next edge when one goes, and warns of the cause', async () => {
  const [first, second] = [await foreignEdge(), await foreignEdge()];
  first.server.forceShutdown();
  const client = createPeer({
    edge: [first.address, second.address],
    mailbox: 'c',
    retryBaseMs: 5,
  });
  await client.connection.start();
  const [warning, ...others] = client.logs.filter(({ level }) => level === 'warn');
  expect(warning.message).toContain(first.address);
  expect(warning.message).toMatch(/ECONNREFUSED.*check that the edge is running/);
  expect(others).toEqual([]);
  second.server.forceShutdown();
  await reaches(client, 'reconnecting');
});

test('gives up on a socket that accepts and says nothing', async () => {
  const sockets = [];
  const silent = createServer((socket) => sockets.push(socket.on('error', () => {})));
  await new Promise((resolve) => silent.listen(0, '127.0.0.1', resolve));
  cleanups.push(() => (silent.close(), sockets.forEach((socket) => socket.destroy())));
  const edge = `127.0.0.1:${silent.address().port}`;
  const client = createPeer({ edge, mailbox: 'c', handshakeTimeoutMs: 50 });
  void failureOf(client.connection.start());
  expect((await reaches(client, 'reconnecting')).context.error.code).toBe('EDGE_TIMEOUT');
});

test('keeps a token that cannot be metadata out of the log', async () => {
  const { address: edge } = await foreignEdge();
  const client = createPeer({ edge, mailbox: 'c', transport: 'poll', token: 'hunter2\n3' });
  void failureOf(client.connection.start());
  await reaches(client, 'reconnecting');
  expect(JSON.stringify(client.logs)).toMatch(/authorization.*printable ASCII/);
  expect(JSON.stringify(client.logs)).not.toMatch('hunter2');
});

test('only loopback goes without TLS by default', () => {
  const plain = ['localhost:1', '127.0.0.1:1', '127.9.9.9:1', '[::1]:1'];
  const secured = ['127.0.0.1.example:1', 'localhost.example:1', '192.0.2.1:1', '[2001:db8::1]:1'];
  expect([...plain, ...secured].filter((address) => isLoopback(hostOf(address)))).toEqual(plain);
});
