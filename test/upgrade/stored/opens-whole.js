import { contextOf, stopAfterTest } from '../../support/runtimes.js';
import { until } from '../../support/until.js';
import { add, addAndGet, echo, hourMs, richValues, storedAt } from './application.js';
import { startMended, startReader } from './reopen.js';

const note = (entry) => ({ type: 'note', entry });

/** `write.js` is done within this time. */
const writingMs = 300_000;

async function entriesOnceThereAre(count, runtime, key) {
  const { context } = await runtime.actors.journal
    .get(key)
    .waitFor(({ context }) => context.entries.length >= count, { timeoutMs: 20_000 });
  return context.entries;
}

async function expectEntries(runtime, key, expected) {
  expect(await entriesOnceThereAre(expected.length, runtime, key)).toEqual(expected);
}

async function deadLetter(runtime, reason) {
  const { items } = await runtime.deadLetters.list({ reason });
  expect(items).toHaveLength(1);
  return items[0];
}

/**
 * The tests that all which `write.js` stored is still there and still works. `freshCopy` resolves
 * with a new copy of that storage, and `releasedCalls` gives the calls that `write.js` printed.
 */
export function testThatItOpensWhole({ freshCopy, releasedCalls }) {
  describe('as it was stored', () => {
    let reader;
    beforeAll(async () => (reader = await startReader(await freshCopy())));
    afterAll(() => reader?.stop());

    const listed = async (filter) => (await reader.actors.journal.list(filter)).items;
    const keys = async (filter) => (await listed(filter)).map(({ key }) => key);

    test('actors are found by status, state and tag', async () => {
      expect(await keys({ status: 'done' })).toEqual(['done']);
      expect(await keys({ status: 'paused' })).toEqual([
        'failed and paused',
        'paused',
        'paused unborn',
      ]);
      expect(await keys({ state: 'listening' })).toEqual(['callback']);
      expect(await keys({ tag: 'asleep' })).toEqual(['timer']);
      expect(await listed({ status: 'suspended' })).toMatchObject([
        { key: 'failed action', error: expect.stringContaining('it is down') },
        { key: 'failed event', error: 'cannot take bad' },
        { key: 'failed promise', error: expect.stringContaining('it is down') },
        { key: 'failed timer', error: 'cannot take woke' },
        { key: 'to skip', error: 'cannot take unmendable' },
      ]);
    });

    test('a finished actor has its output, and a retired or deleted one has nothing', async () => {
      const { journal, brief } = reader.actors;
      expect(await journal.get('done').getSnapshot()).toMatchObject({
        status: 'done',
        output: [1],
      });
      expect(await brief.get('retired').getSnapshot()).toBeUndefined();
      expect(await journal.get('deleted').getSnapshot()).toBeUndefined();
    });

    test('values keep their types', async () => {
      expect((await contextOf(reader.actors.journal.get('rich'))).entries).toStrictEqual([
        richValues,
      ]);
    });

    test('history keeps its steps, payloads and times', async () => {
      const history = await reader.actors.audited.get('history').history();
      expect(history).toMatchObject([
        { type: 'note', value: 'idle', accepted: true, event: note(1n) },
        { type: 'ignored', value: 'idle', accepted: false },
        { type: 'sleep', value: 'sleeping', accepted: true },
      ]);
      expect(history[0].at - storedAt).toBeGreaterThanOrEqual(0);
      expect(history[0].at - storedAt).toBeLessThan(writingMs);
    });

    test('dead letters keep their reasons and contents', async () => {
      const { items } = await reader.deadLetters.list();
      expect(Object.fromEntries(items.map((item) => [item.reason, item]))).toMatchObject({
        SKIPPED: {
          actor: 'journal',
          key: 'skipped',
          event: note('bad'),
          message: 'cannot take bad',
        },
        ADAPTER_FAILED: { sender: 'client', route: 'counter.v1.CounterService/Add' },
        UNROUTED: { sender: 'client', route: 'counter.v1.CounterService/Peek' },
        HANDLER_FAILED: { sender: 'client', message: expect.stringContaining('it is down') },
        ENVELOPE_TOO_LARGE: { recipient: 'client' },
      });
    });
  });

  describe('once it is hosted, with its faults mended', () => {
    let app, server, client;
    beforeAll(async () => ({ server, client } = app = await startMended(await freshCopy())));
    afterAll(() => app?.stop());

    const journal = (key) => server.actors.journal.get(key);
    const callsOf = (key, calls = app.calls) => calls.filter((call) => call.key === key);
    const released = (key) => callsOf(key, releasedCalls());

    test('an id that was used is still dropped, also by a deleted actor', async () => {
      for (const key of ['active', 'deleted']) {
        await journal(key).send(note('repeat'), { id: 'first' });
        await journal(key).send(note(2));
      }
      await expectEntries(server, 'active', [1, 2]);
      await expectEntries(server, 'deleted', [2]);

      await client.send(add, { key: 'mailed', n: 1 }, { id: 'first' });
      await client.send(add, { key: 'mailed', n: 2 });
      await expectEntries(server, 'mailed', [1, 2]);
    });

    test('a late event brings back neither a finished nor a retired actor', async () => {
      for (const actor of [journal('done'), server.actors.brief.get('retired')])
        await expect(actor.apply(note(2))).rejects.toMatchObject({ code: 'EVENT_NOT_ACCEPTED' });
    });

    test.each([
      ['paused', [1], [1, 2, richValues]],
      ['paused unborn', undefined, [1, 2]],
      ['failed and paused', [1], [1, 'bad', 2, 3]],
    ])('the actor "%s" waits to be resumed, and then takes its inbox', async (key, held, all) => {
      await journal(key).send(note('new'));
      expect((await contextOf(journal(key)))?.entries).toEqual(held);
      await journal(key).resume();
      await expectEntries(server, key, [...all, 'new']);
    });

    test.each([
      ['promise', 'fetched'],
      ['callback', 'heard'],
    ])('an unfinished %s starts again with its key and input', async (key, result) => {
      await expectEntries(server, key, [1, result]);
      expect(callsOf(key)).toEqual(released(key));
    });

    test('pending actions run in order, each with its key, context, event and params', async () => {
      await until(() => callsOf('actions').length >= 3);
      expect(callsOf('actions')).toEqual(released('actions'));
    });

    test('a new effect gets a key that no stored one had', async () => {
      await expectEntries(server, 'promise', [1, 'fetched']);
      await journal('promise').send({ type: 'publish', entry: 2 });
      const call = await until(() => callsOf('promise').find(({ data }) => data.event));
      expect(call.idempotencyKey).not.toBe(released('promise')[0].idempotencyKey);
    });

    test('an actor suspended by an event carries on', async () => {
      await expectEntries(server, 'failed event', [1, 'bad', 2, 3]);
    });

    test('an actor suspended by a timer carries on', async () => {
      const entries = await entriesOnceThereAre(4, server, 'failed timer');
      // Events keep their order among themselves, but a late timer has no set place among them.
      expect(entries.filter((entry) => entry !== 'woke')).toEqual([1, 2, 3]);
    });

    test('an actor suspended by an action runs it again under its key, and carries on', async () => {
      await expectEntries(server, 'failed action', [1, 2, 3]);
      await until(() => callsOf('failed action').length > 0);
      expect(callsOf('failed action')).toEqual([released('failed action')[0]]);
    });

    test('an actor suspended by a promise runs it again under its key, and carries on', async () => {
      const entries = await entriesOnceThereAre(4, server, 'failed promise');
      // A running promise holds up no events, so its result may come anywhere among them.
      expect(entries.filter((entry) => entry !== 'fetched')).toEqual([1, 2, 3]);
      expect(callsOf('failed promise')).toEqual(released('failed promise'));
    });

    test('an open request is answered, and the open call gets that answer', async () => {
      await journal('open call').send({ type: 'answer', count: 42 });
      await expectEntries(client, 'open call', [42]);
    });

    test('a repeated request gets its stored answer', async () => {
      const echoed = await client.request(
        echo,
        { data: Uint8Array.of(9) },
        { idempotencyKey: 'echo' },
      );
      expect([...echoed.data]).toEqual([1]);
      const total = await client.request(
        addAndGet,
        { key: 'answered' },
        { idempotencyKey: 'total' },
      );
      expect(total.count).toBe(7);
    });

    test('a handler gets its waiting events in order, and then a retried dead letter', async () => {
      await server.deadLetters.retry((await deadLetter(server, 'HANDLER_FAILED')).id);
      await until(() => callsOf('handler').length >= 4);
      const [failed, begun] = released('handler');
      expect(callsOf('handler')).toMatchObject([begun, { data: 'b' }, { data: 'c' }, failed]);
    });

    test('mail goes on from the checkpoint: what the edge held, and then the outbox', async () => {
      await expectEntries(client, 'mailed', [1, 2, 3, 4, 5, 6, 7]);
    });

    test.each([
      ['SKIPPED', 'server', 'skipped', [1, 2, 3, 'bad']],
      ['ADAPTER_FAILED', 'server', 'misrouted', [99]],
      ['ENVELOPE_TOO_LARGE', 'client', 'large', [1]],
    ])('the dead letter %s arrives when it is retried', async (reason, side, key, entries) => {
      expect(await server.deadLetters.retry((await deadLetter(server, reason)).id)).toBe(true);
      await expectEntries(app[side], key, entries);
    });

    test('the dead letter UNROUTED arrives when it gets a route', async () => {
      expect([...(await app.addMissingRoute()).data]).toEqual([2]);
    });

    test("timers, children's timers and delayed sends fire at their stored time", async () => {
      for (const key of ['timer', 'reminder', 'delayed']) await journal(key).apply(note('early'));
      for (const key of ['invoked child', 'spawned child'])
        await journal(key).apply({ type: 'poke' });
      expect(await journal('delayed').cancel('withdrawn')).toBe(true);

      app.clock.skip(hourMs / 2 + writingMs);
      await expectEntries(server, 'timer', ['early', 'woke']);
      await expectEntries(server, 'reminder', ['early', 'reminded']);
      await expectEntries(server, 'delayed', ['early', 'due']);
      await expectEntries(server, 'invoked child', ['poked 2 times']);
      await expectEntries(server, 'spawned child', ['poked 2 times']);
    });
  });

  // A host would first try the event again, and store the suspension afresh.
  test('the event that suspended an actor can be skipped before anything hosts it', async () => {
    const storage = await freshCopy();
    const reader = stopAfterTest(await startReader(storage));
    for (const key of ['to skip', 'failed and paused'])
      await reader.actors.journal.get(key).resume({ skip: true });
    expect((await reader.deadLetters.list({ reason: 'SKIPPED' })).items).toMatchObject([
      { key: 'skipped' },
      { key: 'to skip', event: note('unmendable'), message: 'cannot take unmendable' },
      { key: 'failed and paused', event: note('bad') },
    ]);
    await reader.stop();

    const { server } = stopAfterTest(await startMended(storage));
    await expectEntries(server, 'to skip', [1, 2, 3]);
    await expectEntries(server, 'failed and paused', [1, 2, 3]);
  });
}
