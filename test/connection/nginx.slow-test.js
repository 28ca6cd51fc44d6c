import { handle } from 'xstate-serverconn';
import { CounterService } from '../gen/counter/v1/counter_pb.js';
import { counted, counter, upTo } from '../support/counter.js';
import { freshStorage } from '../support/database.js';
import { addRoute, startNetwork } from '../support/network.js';
import { describeWithNginx, plainServer, recipe, startNginx } from '../support/nginx.js';
import { recordingLogger } from '../support/recording-logger.js';
import { newRuntime } from '../support/runtimes.js';
import { until } from '../support/until.js';

const { add, echo } = CounterService.method;
const counting = {
  actors: { counter },
  routes: [addRoute, handle(echo, ({ data }) => ({ data }))],
};
const cause = 'client_max_body_size';
const refuse = () => Promise.reject(new Error('Offline.'));

async function expectCounted(runtime, count) {
  const actor = runtime.actors.counter.get('a');
  const { context } = await actor.waitFor((it) => it.context.count >= count, {
    timeoutMs: 170_000,
  });
  expect(context).toEqual(counted(count));
}

describeWithNginx('through nginx', () => {
  describe.each(['link', 'poll'])('over %s', (transport) => {
    async function behind(site) {
      const network = await startNetwork(transport);
      const nginx = await startNginx(network.edge, site);
      const { logger, warnings } = recordingLogger();
      const join = (mailbox, storage) =>
        network.join(mailbox, {
          ...counting,
          ...storage,
          logger,
          connection: { ...nginx.connection, acceptFrom: () => true },
        });
      return { nginx, join, warnings };
    }

    /** The backlog gathers offline. It then passes nginx twice: to the edge, and from it. */
    async function drain(site, count, bytes) {
      const [storage, padding] = [freshStorage(), new Uint8Array(bytes)];
      const unreachable = { send: refuse, pull: refuse, ackUpTo: refuse };
      const offline = newRuntime({
        ...storage,
        connection: { edge: unreachable, mailbox: 'client', remote: 'server' },
      });
      offline.start().catch(() => {});
      await Promise.all(upTo(count).map((n) => offline.send(add, { key: 'a', n, padding })));
      await offline.stop({ timeoutMs: 500 });

      const { nginx, join, warnings } = await behind(site);
      const [server, client] = await Promise.all([join('server'), join('client', storage)]);
      await expectCounted(server, count);
      expect([...server.notices, ...client.notices]).toEqual([]);
      expect(nginx.log()).not.toContain('flood');
      return { nginx, warnings: warnings() };
    }

    // Polling sends each envelope in a request of its own, and so meets no limit.
    const expectOnlyTheCause = (warnings) => {
      expect(warnings).toEqual(transport === 'link' ? [expect.stringContaining(cause)] : []);
      expect(warnings.join()).not.toMatch(/tls|flood/i);
    };

    test('with its defaults, a 3 MB backlog drains whole and in order', async () => {
      const { warnings } = await drain(plainServer(), 1501, 2000);
      expectOnlyTheCause(warnings);
    }, 180_000);

    test('with a limit of 100k, a backlog drains too', async () => {
      const { warnings } = await drain(plainServer(`${cause} 100k;`), 50, 10_000);
      expectOnlyTheCause(warnings);
    });

    test('with the manual’s recipe, a backlog meets no limit', async () => {
      const { nginx, warnings } = await drain(recipe, 30, 100_000);
      expect(warnings).toEqual([]);
      expect(nginx.log()).not.toContain('too large');
    });

    test('an envelope over the limit is named, holds up only its recipient, and passes with the recipe', async () => {
      const { nginx, join, warnings } = await behind(plainServer());
      const [server, client, other] = await Promise.all(
        ['server', 'client', 'other'].map((name) => join(name)),
      );
      const problems = async () => (await client.health()).problems;
      await client.send(add, { key: 'a', n: 0, padding: new Uint8Array(1_500_000) });
      await client.send(add, { key: 'a', n: 1 });
      const named = new RegExp(`Mail to "server" waits.*${cause}`);
      await until(async () => named.test((await problems()).join()));
      expect(warnings()).toContainEqual(expect.stringMatching(named));

      for (const n of upTo(5)) await client.send(add, { key: 'a', n }, { to: 'other' });
      await expectCounted(other, 5);
      for (const to of ['server', 'other']) {
        const { data } = await client.request(echo, { data: Uint8Array.of(7) }, { to });
        expect([...data]).toEqual([7]);
      }
      expect(await server.actors.counter.get('a').getSnapshot()).toBeUndefined();
      expect(warnings().join()).not.toMatch(/tls|flood/i);

      await nginx.reload(recipe);
      await expectCounted(server, 2);
      await until(async () => (await problems()).length === 0);
      expect(client.notices).toEqual([]);
    });
  });

  test.each(['auto', 'link', 'poll'])(
    'with transport %s, a client outlasts a deploy that answers 404, 403 and 502',
    async (transport) => {
      const { edge, join } = await startNetwork(transport);
      const nginx = await startNginx(edge, recipe);
      const { logger, lines } = recordingLogger();
      const server = await join('server', counting);
      const client = await join('client', { logger, connection: nginx.connection });

      for (const [n, status] of [404, 403, 502].entries()) {
        await nginx.reload(plainServer(`return ${status};`));
        await client.send(add, { key: 'a', n });
        const refusals = () =>
          lines.filter((line) => line.message.includes(`HTTP ${status}`) && line.address);
        await until(() => refusals().length >= 3);
        // The backoff grows with the count of attempts, so that must only rise.
        const attempts = refusals().map(({ attempt }) => attempt);
        expect(attempts).toEqual([...new Set(attempts)].sort((a, b) => a - b));
        const warned = refusals().filter(({ level }) => level === 'warn');
        expect(warned).toEqual([
          expect.objectContaining({ message: expect.not.stringMatching(/tls/i) }),
        ]);
        expect(await client.health()).toMatchObject({
          live: true,
          ready: false,
          problems: [expect.stringContaining(`HTTP ${status}`)],
        });

        await nginx.reload(recipe);
        await expectCounted(server, n + 1);
        await until(async () => (await client.health()).ready);
        const { context } = client.connection.getSnapshot();
        expect(context.transport).toBe(transport === 'poll' ? 'poll' : 'link');
      }
      expect(client.notices).toEqual([]);
    },
  );

  test.each([
    ['link', 404, 'UNIMPLEMENTED'],
    ['link', 403, 'PERMISSION_DENIED'],
    ['poll', 403, 'PERMISSION_DENIED'],
  ])(
    'with transport %s, a first start that meets %d is refused',
    async (transport, status, code) => {
      const { edge, join } = await startNetwork(transport);
      const { connection } = await startNginx(edge, plainServer(`return ${status};`));
      await expect(join('client', { connection })).rejects.toMatchObject({
        code,
        message: expect.stringContaining(`HTTP ${status}`),
      });
    },
  );
});
