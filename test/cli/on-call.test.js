import { setup } from 'xstate';
import { durable } from 'xstate-serverconn';
import { createConsole } from 'xstate-serverconn/console';
import { serve } from '../console/serve.js';
import { describeOnPostgres, freshStorage, sql } from '../support/database.js';
import { contextOf, nextNotice, quickRetry, startRuntime } from '../support/runtimes.js';
import { until } from '../support/until.js';
import { commandOn } from './command.js';
import { newShop } from './shop.js';

const mailer = setup({
  actions: { mail: () => Promise.reject(new Error('No postage')) },
}).createMachine({ on: { post: { actions: 'mail' } } });

async function openShop() {
  const [storage, shop] = [freshStorage(), newShop()];
  const actors = { ...shop.actors, mailer: durable(mailer, { retry: quickRetry }) };
  const runtime = await startRuntime({ ...storage, actors });
  const suspend = (handle, event) =>
    Promise.all([nextNotice(runtime, 'suspended'), handle.send(event)]);
  return { storage, shop, actors, runtime, suspend, run: commandOn(storage) };
}

describeOnPostgres('the person on call', () => {
  test('is told which action is at fault and when it is tried again, and can skip it', async () => {
    const { storage, runtime, suspend, run } = await openShop();
    const actor = runtime.actors.mailer.get('a');
    await suspend(actor, { type: 'post' });

    const { out } = await run(['actors', 'show', 'mailer', 'a']);
    expect(out).toMatch(
      /At fault is the action "mail", which has failed \d+ times\. (The next try|It is running)/,
    );
    expect(out).toContain(`serverconn actors resume --schema ${storage.schema} --skip mailer a`);
    const ask = await serve(createConsole(storage));
    const address = { type: 'mailer', key: 'a' };
    expect(await ask.read('actor', address)).toMatchObject({
      status: 'suspended',
      skippable: true,
      retryAt: expect.any(Number),
    });
    const skip = () => ask('/api/resume', { body: { ...address, skip: true } });
    expect((await skip()).body.message).toContain('It goes on without the action "mail".');
    await until(async () => (await ask.read('actor', address)).fault === null);
    expect(await skip()).toMatchObject({ status: 409, body: { code: 'NOTHING_TO_SKIP' } });
  });

  test('keeps a suspended actor held through a restart, and still sees its error', async () => {
    const { storage, shop, actors, runtime, suspend, run } = await openShop();
    shop.broken = true;
    await suspend(runtime.actors.order.get('a'), { type: 'note', text: 'No bin' });
    await run(['actors', 'pause', 'order', 'a']);
    await runtime.stop();
    shop.broken = false;
    const restarted = await startRuntime({ ...storage, actors });
    await restarted.actors.order.get('b').apply({ type: 'note', text: '' });

    const { status, skippable, diagnosis } = await run.json(['actors', 'show', 'order', 'a']);
    expect([status, skippable]).toEqual(['paused', true]);
    expect(diagnosis.details[0]).toBe('It has also failed: No bin');
    await restarted.stop();
    expect((await run(['actors', 'resume', 'order', 'a'])).out).toContain(
      'Nothing will happen until a process hosts "order"',
    );
  });

  test('is led from an actor to its dead letter, and sees no backlog in news', async () => {
    const { storage, shop, runtime, suspend, run } = await openShop();
    shop.broken = true;
    await suspend(runtime.actors.order.get('a'), { type: 'note', text: 'No bin' });
    await runtime.actors.order.get('b').apply({ type: 'place' });
    await run(['actors', 'resume', '--skip', 'order', 'a']);
    expect((await run(['actors', 'show', 'order', 'a'])).err).toMatch(
      /no actor .* the dead letter \S+ \(SKIPPED\)/,
    );
    await runtime.actors.order.get('a').apply({ type: 'place' });
    await runtime.stop();
    await sql(`insert into ${storage.schema}.inbox (queue, key, kind, sender, body)
      values ('@feed', 'another', 'news', '', '')`);

    const { read } = await serve(createConsole(storage));
    const [letter] = (await read('letters')).items;
    expect((await read('actor', { type: 'order', key: 'a' })).diagnosis.details).toContain(
      `An event for it is the dead letter ${letter.id} (SKIPPED).`,
    );
    expect((await read('actor', { type: 'order', key: 'b' })).deadLetters).toEqual([]);
    expect((await read('overview')).backlogs.map(({ name }) => name)).not.toContain('@feed');
  });

  test('sends an event as it was written, or is told why not', async () => {
    const { runtime, run } = await openShop();
    const order = runtime.actors.order.get('a');
    const send = (input) => run(['actors', 'send', '--create', 'order', 'a', '-'], input);
    const note = '{"type":"note","text":"café"}';
    const results = await Promise.all([
      send(Buffer.from(note, 'latin1')),
      send('{"type":"note","text":9007199254740993}'),
      send('{"type":"note",}'),
      send(`\ufeff${note}\r\n`),
    ]);
    expect(results.map(({ code, err }) => `${code} ${err}`)).toEqual([
      expect.stringMatching(/^1 .*not UTF-8/),
      expect.stringMatching(/^1 .*"text" is too large/),
      expect.stringMatching(/^1 .*not JSON at position 15/),
      '0 ',
    ]);
    await order.apply({ type: 'place' });
    expect(await contextOf(order)).toEqual({ notes: ['café'] });
  });

  test('is told that a finished actor takes no events', async () => {
    const storage = freshStorage();
    const door = setup({}).createMachine({
      initial: 'open',
      states: { open: { on: { shut: 'shut' } }, shut: { type: 'final' } },
    });
    const runtime = await startRuntime({ ...storage, actors: { door } });
    await runtime.actors.door.get('a').apply({ type: 'shut' });
    const sent = await commandOn(storage)(['actors', 'send', 'door', 'a', '{"type":"shut"}']);
    expect(sent).toMatchObject({ code: 1, err: expect.stringContaining('has finished') });
  });
});
