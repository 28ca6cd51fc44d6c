import { handle, route, StatusError } from 'xstate-serverconn';
import { freshStorage } from '../support/database.js';
import { startNetwork } from '../support/network.js';
import { gate } from '../support/runtimes.js';
import { upTo } from '../support/counter.js';
import { answerHeld, caller, callLive, endOf, holder, sayHello } from './parties.js';

describe.each(['link', 'poll'])('over %s, with two mailboxes on one schema', (transport) => {
  test('a reply leaves from the mailbox that was asked, whichever process hosts its actor', async () => {
    const { join } = await startNetwork(transport);
    const options = {
      ...freshStorage(),
      actors: { holder },
      routes: [route(sayHello, { actor: 'holder', key: ({ name }) => name })],
      connection: { remote: undefined },
    };
    const { actors } = await join('east', options);
    const [client] = await Promise.all([join('client'), join('west', options)]);
    // Each actor is asked through both, so one of them is not its host's.
    for (const to of ['east', 'west']) {
      const answers = upTo(3).map(async (n) => {
        const call = callLive(client, `k${n}`, { to });
        await answerHeld(actors.holder.get(`k${n}`), { greeting: to });
        return call;
      });
      expect(await Promise.all(answers)).toEqual([to, to, to]);
    }
  });

  test('a durable call is sent again from the mailbox that made it, after its actor has moved', async () => {
    const { join } = await startNetwork(transport);
    const [asked, moved, senders] = [gate(), gate(), []];
    const busyAtFirst = handle(sayHello, async (_, { sender }) => {
      if (senders.push(sender) > 1) return { greeting: 'served' };
      asked.open();
      await moved.opened;
      throw new StatusError('RESOURCE_EXHAUSTED', 'Not now.');
    });
    const storage = freshStorage();
    const [east] = await Promise.all([
      join('east', { ...storage, actors: { caller } }),
      join('server', { routes: [busyAtFirst] }),
    ]);
    await east.actors.caller.get('a').create({ call: {} });
    await asked.opened;
    await east.stop();
    const west = await join('west', { ...storage, actors: { caller } });
    // It lacks the machine, so the actor cannot move back.
    await join('east', storage);
    moved.open();
    expect([await endOf(west, 'a'), senders]).toEqual(['served', ['east', 'east']]);
  });
});
