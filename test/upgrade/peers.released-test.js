import { describeOnPostgres, freshStorage } from '../support/database.js';
import { startNetwork } from '../support/network.js';
import { stopAfterTest } from '../support/runtimes.js';
import { until } from '../support/until.js';
import { builds } from './builds.js';
import { Member } from './rolling/deployment.js';

/** Today's edge, and a way to put processes of either version on it. */
async function startPeers(transport) {
  const { edge } = await startNetwork(transport);
  return async (version, mailbox, { connection, ...options } = {}) => {
    const remote = mailbox === 'server' ? undefined : 'server';
    const settings = {
      ...freshStorage(),
      ...options,
      connection: { edge: edge.address, transport, mailbox, remote, ...connection },
    };
    const peer = stopAfterTest(new Member(builds[version], settings, 'peer.js'));
    await peer.ask('start');
    return peer;
  };
}

const seenUpTo = (last, peer, ways = ['renew', 'recall', 'giveBack']) =>
  until(async () => {
    const seen = await peer.ask('seen');
    return ways.every((way) => seen[way].includes(last)) && seen;
  });

describeOnPostgres("on today's edge", () => {
  describe.each(['link', 'poll'])('over %s', (transport) => {
    test.each([
      ['of its own application version', {}],
      ['of a later one, which accepts it', { appVersion: 2, acceptAppVersions: [1] }],
    ])(
      "a released client has events and calls both ways with today's server %s",
      async (_, connection) => {
        const start = await startPeers(transport);
        const server = await start('today', 'server', { connection });
        const client = await start('released', 'client');
        // A released client that polls shows its version only by sending.
        await client.ask('send', 'server', 'early');
        await seenUpTo('early', server);
        await server.ask('send', 'client', 'early');

        for (const [from, to, mailbox] of [
          [client, server, 'server'],
          [server, client, 'client'],
        ]) {
          for (const isbn of ['a', 'a', 'b']) await from.ask('send', mailbox, isbn);
          expect(await from.ask('call', mailbox)).toEqual(['Hello, live', 'Hello, durable']);
          const all = ['early', 'a', 'b'];
          expect(await seenUpTo('b', to)).toEqual({ renew: all, recall: all, giveBack: all });
        }
        for (const peer of [client, server])
          expect(await peer.ask('state')).toEqual({ connection: 'ready', deadLetters: [] });
      },
    );

    test("a released server's receipts and waiting events drop their repeats after its upgrade", async () => {
      const start = await startPeers(transport);
      const storage = freshStorage();
      const [client, first] = await Promise.all([
        start('released', 'client'),
        start('released', 'server', storage),
      ]);
      await client.ask('send', 'server', 'handled');
      await seenUpTo('handled', first);
      await first.ask('pause');
      await first.shutDown();

      const second = await start('released', 'server', { ...storage, live: false });
      await client.ask('send', 'server', 'waiting');
      await seenUpTo('waiting', second, ['giveBack']);
      await second.shutDown();

      // The repeats join the waiting events before any of those is handled.
      const third = await start('today', 'server', { ...storage, live: false });
      for (const isbn of ['handled', 'waiting', 'new']) await client.ask('send', 'server', isbn);
      expect((await seenUpTo('new', third, ['giveBack'])).giveBack).toEqual(['new']);
      await third.shutDown();

      const server = await start('today', 'server', storage);
      await server.ask('resume');
      await seenUpTo('new', server, ['renew', 'recall']);
      for (const isbn of ['handled', 'waiting', 'last']) await client.ask('send', 'server', isbn);
      expect(await seenUpTo('last', server)).toEqual({
        renew: ['handled', 'waiting', 'new', 'last'],
        recall: ['waiting', 'new', 'last'],
        giveBack: ['last'],
      });
    });
  });
});
