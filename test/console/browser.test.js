import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';
import { handle } from 'xstate-serverconn';
import { createConsole } from 'xstate-serverconn/console';
import { OperatorService } from '../../examples/rounds/src/gen/rounds/v1/rounds_pb.js';
import { operatorOptions } from '../../examples/rounds/src/operator/options.js';
import { hostile, hostileShown, inRepository, main, startProgram } from '../cli/command.js';
import { newShop } from '../cli/shop.js';
import { CounterService } from '../gen/counter/v1/counter_pb.js';
import { databaseUrl, describeWhere, freshStorage, sql } from '../support/database.js';
import { freePort } from '../support/free-port.js';
import { startNetwork } from '../support/network.js';
import { nextNotice, startRuntime, stopAfterTest } from '../support/runtimes.js';
import { deal } from './family.js';
import { serve } from './serve.js';

const executablePath =
  process.env.CHROMIUM ??
  process.env.PATH.split(delimiter)
    .flatMap((directory) => ['chromium', 'chromium-browser'].map((name) => join(directory, name)))
    .find(existsSync);

const env = { DATABASE_URL: databaseUrl };
const start = async (...args) => stopAfterTest(await startProgram(args, env));

/** The example's edge and operator, as its own processes. */
async function startRounds() {
  const { schema: prefix } = freshStorage();
  const edge = `127.0.0.1:${await freePort()}`;
  stopAfterTest({
    stop: () =>
      sql(`drop schema if exists ${prefix}_edge, ${prefix}_operator, ${prefix}_alice cascade`),
  });
  const run = (file, ...flags) =>
    start(
      inRepository(`examples/rounds/dist/${file}`),
      '--edge',
      edge,
      '--schema-prefix',
      prefix,
      ...flags,
    );
  await Promise.all([run('edge.js'), run('operator/main.js')]);
  return { run, edge, schema: `${prefix}_operator` };
}

describeWhere(executablePath && databaseUrl, 'Chromium or Postgres')(
  'the console in a browser',
  () => {
    let browser, page, complaints;
    const lit = (state) => page.locator(`[data-state="${state}"][aria-current="true"]`).waitFor();
    const card = (name) => page.getByRole('region', { name, exact: true });
    const click = (role, name) => page.getByRole(role, { name, exact: true }).first().click();

    beforeAll(async () => {
      browser = await chromium.launch({
        executablePath,
        args: ['--disable-gpu', '--disable-quic'],
      });
    });
    afterAll(() => browser?.close());
    beforeEach(async () => {
      page = await browser.newPage();
      complaints = [];
      page.on('pageerror', (error) => complaints.push(error.message));
      page.on(
        'console',
        (message) =>
          /Security Policy|Trusted/.test(message.text()) && complaints.push(message.text()),
      );
      page.on('dialog', (dialog) => {
        if (dialog.type() !== 'confirm') complaints.push(dialog.message());
        void dialog.accept();
      });
    });

    async function expectOnlyText() {
      expect(await page.locator('main img').count()).toBe(0);
      expect((await page.textContent('body')).replaceAll('\n', '')).not.toMatch(
        /[\p{Control}\p{Bidi_Control}]/u,
      );
      expect(complaints).toEqual([]);
    }

    test('on the rounds example: a dead letter is retried, a suspension ended, a round watched', async () => {
      const { run, edge, schema } = await startRounds();
      const [{ line }, bob, opener] = await Promise.all([
        start(main, 'console', '--listen', '127.0.0.1:0', '--schema', schema),
        startRuntime({ connection: { edge, mailbox: 'bob', remote: 'operator' } }),
        startRuntime({
          database: databaseUrl,
          schema,
          actors: operatorOptions().actors,
          host: false,
        }),
      ]);
      const round = opener.actors.round.get(hostile);

      // Bob joins a round that is not open yet.
      await bob.send(OperatorService.method.join, { roundId: hostile, fee: 25 });
      await page.goto(line.replace('listening on ', ''));
      await card('Processes').getByText('ready').waitFor();
      await click('link', 'Dead letters');
      await click('link', 'Join');
      await card('Payload').getByText('<img src=x').waitFor();
      await expectOnlyText();
      await round.create({ members: ['alice', 'bob'], quorum: 1, fee: 25, graceMs: 600_000 });
      await click('button', 'Retry');
      await page.getByText('No dead letters.').waitFor();
      await round.waitFor(({ context }) => context.joined.includes('bob'));

      await click('link', 'Actors');
      await click('link', hostileShown);
      await lit('collecting');

      // The machine's guard throws on a Join without a message.
      await page.getByLabel('Event, as JSON').fill('{ "type": "Join", "sender": "alice" }');
      await click('button', 'Send');
      await card('Inbox').getByText('Join', { exact: true }).first().waitFor();
      const alice = run('client/main.js', '--name', 'alice');
      await page.getByText(/^Suspended: .*fee/).waitFor();
      await alice;
      await lit('collecting');
      await click('button', 'Skip event');

      await lit('signing.awaitingStragglers');
      await lit('signing');
      expect(await page.locator('[data-state="collecting"]').getAttribute('aria-current')).toBe(
        'false',
      );
      await card('Timers and effects').getByText('after grace → finalized').waitFor();
      await expectOnlyText();

      await click('link', 'Graph');
      await page.locator('.party', { hasText: 'Proposed' }).waitFor();
      await expectOnlyText();
    });

    test('a failing handler’s event is tried again, and then skipped', async () => {
      const { add } = CounterService.method;
      const { join: joinAs } = await startNetwork();
      const runtime = await joinAs('server', {
        routes: [handle(add, () => Promise.reject(new Error(hostile)))],
        handlerRetry: { retryBaseMs: 7_200_000, retryMaxMs: 7_200_000 },
      });
      await Promise.all([nextNotice(runtime, 'error'), runtime.send(add, {}, { to: 'server' })]);
      await page.goto((await serve(createConsole({ runtime }))).origin);
      await card('Failing handlers').getByText(hostileShown).waitFor();
      await expectOnlyText();
      for (const name of ['Retry now', 'Retry all'])
        await Promise.all([nextNotice(runtime, 'error'), click('button', name)]);
      await click('button', 'Skip');
      await card('Failing handlers').waitFor({ state: 'detached' });
      expect((await runtime.deadLetters.list()).items).toMatchObject([{ reason: 'SKIPPED' }]);
    });

    test('draws every child machine, however it is named and wherever else it is used', async () => {
      const runtime = await startRuntime({ actors: { deal } });
      await runtime.actors.deal.get('a').create();
      const { origin } = await serve(createConsole({ runtime }));
      await page.goto(origin);
      await click('link', 'Actors');
      await click('link', 'a');
      await card('Statechart').waitFor();
      const litIn = async (name) => [
        name,
        await card(name).locator('.leaf[aria-current="true"] .title').allTextContents(),
      ];
      const names = await page.getByRole('heading', { name: /^Child / }).allTextContents();
      expect(Object.fromEntries(await Promise.all(names.map(litIn)))).toEqual({
        'Child buyer': ['signing'],
        'Child buyer > pen': ['v1.2'],
        'Child seller (ann.lee)': ['signing'],
        'Child seller (ann.lee) > pen': ['v1.2'],
        'Child pen': ['v1.2'],
      });
      await expectOnlyText();
    });

    test('mounted in an application: a mended actor is resumed, and parallel states are lit', async () => {
      const shop = newShop();
      const runtime = await startRuntime({ actors: shop.actors });
      const order = runtime.actors.order.get('a');
      await order.apply({ type: 'place' });
      shop.broken = true;
      await Promise.all([
        nextNotice(runtime, 'suspended'),
        order.send({ type: 'note', text: hostile }),
      ]);
      shop.broken = false;

      const { origin } = await serve(createConsole({ runtime }, { basePath: '/ops' }));
      await page.goto(`${origin}/ops`);
      await card('Suspended actors').getByText(hostileShown).waitFor();
      await expectOnlyText();
      await click('link', 'a');
      await Promise.all([lit('open.payment.due'), lit('open.parcel.packing')]);
      await click('button', 'Resume');
      await card('Context').getByText('<img src=x').waitFor();
      expect((await order.apply({ type: 'pay' })).context.notes).toEqual([hostile]);
      await Promise.all([lit('open.payment.paid'), lit('open.parcel.packing')]);
      await expectOnlyText();
    });
  },
);
