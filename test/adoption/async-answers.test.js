import { durable, route } from 'xstate-serverconn';
import { CounterService } from '../gen/counter/v1/counter_pb.js';
import { counter } from '../support/counter.js';
import { freshStorage } from '../support/database.js';
import { startNetwork } from '../support/network.js';
import { nextNotice, startRuntime } from '../support/runtimes.js';

// A rejection that nothing hears would fail this file, as it would end an application.
const rejecting = async () => {
  throw new Error('too late');
};
const cure = /at once.*Remove "async"/;

test('an async acceptFrom, key or event makes a dead letter', async () => {
  const { add, echo, peek } = CounterService.method;
  const to = (method, options) => route(method, { actor: 'counter', key: () => 'a', ...options });
  const { join } = await startNetwork();
  const server = await join('server', {
    actors: { counter },
    connection: { acceptFrom: (sender) => sender === 'client' || rejecting() },
    routes: [to(add), to(echo, { key: rejecting }), to(peek, { event: rejecting })],
  });
  const client = await join('client');
  for (const [from, method, reason] of [
    [await join('stranger'), add, /not in acceptFrom/],
    [client, echo, cure],
    [client, peek, cure],
  ]) {
    const [letter] = await Promise.all([nextNotice(server, 'deadLetter'), from.send(method, {})]);
    expect(letter.message).toMatch(reason);
  }
});

test('an async predicate, migrate or codec is refused, and the actor keeps its state', async () => {
  const storage = freshStorage();
  const first = await startRuntime({ ...storage, actors: { counter } });
  const handle = first.actors.counter.get('a');
  await handle.apply({ type: 'add', n: 0 });
  await expect(handle.waitFor(async () => false)).rejects.toThrow(cure);
  await first.stop();

  const codecs = { url: { test: (it) => it instanceof URL, encode: rejecting, decode: String } };
  const actors = { counter: durable(counter, { version: 2, migrate: rejecting }) };
  const second = await startRuntime({ ...storage, actors, codecs });
  const again = second.actors.counter.get('a');
  await expect(again.send({ type: 'add', at: new URL('a:b') })).rejects.toThrow(cure);
  await expect(again.apply({ type: 'add', n: 1 })).rejects.toThrow(cure);
  await second.stop();

  const third = await startRuntime({ ...storage, actors: { counter } });
  expect((await third.actors.counter.get('a').getSnapshot()).context.count).toBe(1);
});
