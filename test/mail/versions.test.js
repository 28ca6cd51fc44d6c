import { handle, route } from 'xstate-serverconn';
import { pollClient } from '../edge/harness.js';
import { Desk } from '../gen/lending/v1/lending_pb.js';
import { freshStorage } from '../support/database.js';
import { startNetwork } from '../support/network.js';
import { nextNotice } from '../support/runtimes.js';
import { until } from '../support/until.js';
import { answerHeld, callDurably, caller, callLive, envelopeFor, greet } from './parties.js';
import { holder, sayGoodbye, sayHello } from './parties.js';

const { renew, recall, giveBack } = Desk.method;
const both = { appVersion: 2, acceptAppVersions: [1] };
const holding = {
  actors: { holder, caller },
  routes: [
    route(sayHello, { actor: 'holder', key: ({ name }) => name }),
    route(recall, { actor: 'holder', key: () => 'missing', create: false }),
    handle(sayGoodbye, () => ({})),
  ],
};

const pullAtLeast = (count, plain, mailbox) =>
  until(async () => {
    const { envelopes } = await plain.pull(mailbox);
    return envelopes.length >= count && envelopes;
  });

describe.each(['link', 'poll'])('over %s, a server of two versions', (transport) => {
  test("answers in the request's version, whoever answers and however late", async () => {
    const { edge, join } = await startNetwork(transport);
    const options = { ...freshStorage(), ...holding, connection: both };
    const first = await join('server', options);
    const plain = pollClient(edge);
    // A handler answers, an actor holds, the actor is missing, and there is no route.
    const methods = [sayGoodbye, sayHello, recall, renew];
    for (const version of [1, 2]) {
      const sender = `v${version}`;
      for (const method of methods) {
        const fields = { sender, recipient: 'server', correlationId: method.name };
        const message = method === sayHello ? { name: sender } : {};
        await plain.send(envelopeFor(method, message, { ...fields, arkProtocolVersion: version }));
      }
      await pullAtLeast(3, plain, sender);
    }
    await first.stop();
    const server = await join('server', options);
    for (const version of [1, 2]) {
      await answerHeld(server.actors.holder.get(`v${version}`), {});
      const answers = await pullAtLeast(4, plain, `v${version}`);
      expect(
        Object.fromEntries(answers.map((each) => [each.rpc.method, each.arkProtocolVersion])),
      ).toEqual(Object.fromEntries(methods.map(({ name }) => [name, version])));
    }
  });

  test('reaches each client in its version, from any process, though it has never heard from it', async () => {
    const { edge, join } = await startNetwork(transport);
    const options = { ...freshStorage(), actors: { caller }, connection: both };
    const first = await join('server', options);
    const plain = pollClient(edge);
    const hello = { recipient: 'server', msgId: 'm' };
    await plain.send(envelopeFor(giveBack, {}, { ...hello, sender: 'plain1' }));
    await plain.send(
      envelopeFor(giveBack, {}, { ...hello, sender: 'plain2', arkProtocolVersion: 2 }),
    );
    const to = ['v1', 'v2', 'plain1', 'plain2'];
    await first.send(giveBack, { isbn: 'first' }, { to });
    await first.stop();
    const [server, sender] = await Promise.all([
      join('server', options),
      join('server', { ...options, host: false }),
    ]);
    await sender.send(giveBack, { isbn: 'second' }, { to });

    for (const appVersion of [1, 2]) {
      const [mailbox, seen] = [`v${appVersion}`, []];
      const client = await join(mailbox, {
        connection: { appVersion, heartbeatIntervalMs: 0 },
        routes: [handle(giveBack, ({ isbn }) => void seen.push(isbn)), handle(sayHello, greet)],
      });
      expect(
        await Promise.all([
          callLive(server, 'host', { to: mailbox }),
          callLive(sender, 'sender', { to: mailbox }),
          callDurably(server, mailbox, { to: mailbox }),
        ]),
      ).toEqual(['Hello, host', 'Hello, sender', `Hello, ${mailbox}`]);
      await until(() => seen.length === 2);
      expect([seen, client.notices]).toEqual([['first', 'second'], []]);

      await sender.sendRequest(sayHello, {}, { to: `plain${appVersion}` });
      const mail = await pullAtLeast(3, plain, `plain${appVersion}`);
      expect(mail.map((each) => each.arkProtocolVersion)).toEqual(Array(3).fill(appVersion));
    }
  });

  test('stays connected when the edge no longer takes the version of an answer', async () => {
    const storage = freshStorage();
    const before = await startNetwork(transport, storage);
    const fields = { sender: 'old', recipient: 'server', correlationId: 'c' };
    await pollClient(before.edge).send(envelopeFor(sayHello, { name: 'old' }, fields));
    await before.edge.stop();

    const { join } = await startNetwork(transport, { ...storage, appVersions: [2] });
    const server = await join('server', { ...holding, connection: both });
    const letter = nextNotice(server, 'deadLetter');
    await answerHeld(server.actors.holder.get('old'), {});
    expect((await letter).reason).toBe('ARK_VERSION_UNSUPPORTED');
    const client = await join('client', { connection: { appVersion: 2 } });
    await client.request(sayGoodbye, {}, { timeoutMs: 20_000 });
    expect(server.connection.getSnapshot().value).toBe('ready');
  });

  test('names its versions to a client that is too old, as the edge does', async () => {
    const { add, join } = await startNetwork(transport, { appVersions: [2, 3, 4] });
    const closingError = async (runtime) => {
      await until(() => runtime.connection.getSnapshot().matches('closed'));
      return runtime.connection.getSnapshot().context.error;
    };
    const refused = add('refused');
    // A client that polls learns of it only when it first sends.
    await refused
      .start()
      .then(() => refused.send(giveBack, {}))
      .catch(() => {});
    expect(await closingError(refused)).toMatchObject({
      code: 'ARK_VERSION_UNSUPPORTED',
      supportedAppVersions: [2, 3, 4],
      supportedProtocolVersions: [1],
    });

    const server = await join('server', { connection: { appVersion: 4, acceptAppVersions: [3] } });
    const old = await join('old', { connection: { appVersion: 2 } });
    await expect(old.request(sayHello, {}, { timeoutMs: 20_000 })).rejects.toMatchObject({
      status: 'FAILED_PRECONDITION',
      message: expect.stringContaining('versions are: 4, 3'),
    });
    await server.send(giveBack, {}, { to: 'old' });
    expect(await closingError(old)).toMatchObject({
      code: 'UPGRADE_REQUIRED',
      supportedAppVersions: [4, 3],
      supportedProtocolVersions: [1],
    });
  });
});
