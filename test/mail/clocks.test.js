import { assign, setup } from 'xstate';
import { handle, reply, route } from 'xstate-serverconn';
import { Desk } from '../gen/lending/v1/lending_pb.js';
import { startNetwork } from '../support/network.js';
import { contextOf, gate } from '../support/runtimes.js';
import { skippingClock } from '../support/skipping-clock.js';
import { until } from '../support/until.js';
import { callDurably, caller, callLive, endOf, sayGoodbye, sayHello } from './parties.js';

const { renew } = Desk.method;

// Each party has each error once, and no two ever agree.
const errorsMs = [-45_000, 45_000, -3_600_000, 3_600_000];
const cases = errorsMs.map((_, turn) => [0, 1, 2].map((party) => errorsMs[(turn + party) % 4]));

function clockOffBy(ms) {
  const clock = skippingClock();
  clock.skip(ms);
  return clock;
}

const register = setup({}).createMachine({
  context: { names: [] },
  on: {
    SayHello: {
      actions: [
        assign({ names: ({ context, event }) => [...context.names, event.message.name] }),
        reply(({ event }) => event.request, { greeting: 'noted' }),
      ],
    },
  },
});

describe.each(['link', 'poll'])('over %s', (transport) => {
  test.each(cases)(
    'with the client off by %d ms, the server by %d and the edge by %d, a call has the time that it was given',
    async (...errors) => {
      const [clientClock, serverClock, edgeClock] = errors.map(clockOffBy);
      const timeoutMs = 10_000;
      const { edge, join } = await startNetwork(transport, { clock: edgeClock });
      const client = await join('client', { actors: { caller }, clock: clientClock });
      const abandon = async (name, timeoutMs) => {
        const { correlationId } = await client.sendRequest(sayHello, { name }, { timeoutMs });
        const ended = client.awaitResponse(sayHello, correlationId, { timeoutMs: 1 });
        await expect(ended).rejects.toMatchObject({ outcome: 'unknown' });
      };

      await edge.stop();
      await client.actors.caller.get('a').create({ call: { name: 'in the outbox', timeoutMs } });
      clientClock.skip(timeoutMs);
      expect(await endOf(client, 'a')).toBe('REQUEST_TIMEOUT');
      await edge.start();
      await until(async () => (await client.health()).backlog.outbox.count === 0);

      // Shorter than the first, so that skipping it does not end that one too.
      await abandon('on the edge', timeoutMs / 2);
      edgeClock.skip(timeoutMs / 2);

      const began = gate();
      const server = await join('server', {
        clock: serverClock,
        actors: { register },
        routes: [
          route(sayHello, { actor: 'register', key: () => 'a' }),
          handle(renew, (loan) => loan),
          handle(sayGoodbye, (_, { signal }) => {
            began.open(signal);
            return new Promise((resolve) => signal.addEventListener('abort', () => resolve({})));
          }),
        ],
      });
      const actor = server.actors.register.get('a');
      expect(await callLive(client, 'live')).toBe('noted');
      expect(await callDurably(client, 'durable')).toBe('noted');
      expect((await client.request(renew, { isbn: 'a' })).isbn).toBe('a');

      await actor.pause();
      await abandon('in the inbox', timeoutMs);
      await client.sendRequest(sayGoodbye, {}, { timeoutMs });
      const signal = await began.opened;
      await until(async () => (await server.health()).backlog.inbox.count > 0);
      serverClock.skip(1000);
      await client.request(renew, {});
      expect(signal.aborted).toBe(false);
      serverClock.skip(timeoutMs - 1000);
      await until(() => signal.aborted, 5000);
      await actor.resume();

      expect(await callLive(client, 'last')).toBe('noted');
      expect((await contextOf(actor)).names).toEqual(['live', 'durable', 'last']);
    },
  );
});
