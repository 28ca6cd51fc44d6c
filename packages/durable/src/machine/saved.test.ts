import { readFileSync } from 'node:fs';
import * as x from 'xstate';
import { deliveryOf } from '../effects/delivery.js';
import { TestHost } from './host.fixture.js';
import { inspectSaved } from './inspect-saved.js';
import { markCall } from './marks.js';

const golden = (name) =>
  readFileSync(new URL(`./golden/${name}.txt`, import.meta.url), 'utf8')
    .replaceAll('\r', '')
    .trimEnd();
const [first, saved] = [golden('order'), golden('order-2')];
const uuid = '00000000-0000-4000-8000-000000000000';

const order = (ran) =>
  x
    .setup({
      actions: { notify: ({ context }, params) => ran.push(['notify', context.cents, params]) },
      actors: {
        audit: x.createMachine({
          context: ({ input }) => input,
          after: { 9000: { actions: x.sendTo(({ context }) => context.order, { type: 'pause' }) } },
        }),
        feed: x.fromCallback(({ input, self, receive }) => {
          ran.push(['feed', input, deliveryOf(self)]);
          receive((event) => ran.push(event));
        }),
        charge: markCall(
          x.fromPromise(async () => {}),
          {
            open: (_, { now }) => ({
              request: { recipient: 'bank', bytes: Buffer.from('pay') },
              expiresAt: now + 60_000,
            }),
            read: () => ({ output: 1 }),
          },
        ),
      },
    })
    .createMachine({
      id: 'order',
      context: ({ spawn, self }) => ({
        cents: 5n,
        audit: spawn('audit', { systemId: 'audit', input: { order: self } }),
      }),
      initial: 'open',
      invoke: { id: 'feed', src: 'feed', input: { from: 3 } },
      states: {
        open: {
          initial: 'new',
          states: { new: { on: { pack: 'packed' } }, packed: {}, past: { type: 'history' } },
          on: { pay: 'paying', pause: 'paused' },
        },
        paying: {
          entry: [
            { type: 'notify', params: 'paying' },
            x.sendTo('feed', { type: 'hello' }),
            x.raise({ type: 'remind' }, { id: 'reminder', delay: 7000 }),
          ],
          invoke: { src: 'charge', onDone: 'open.past' },
        },
        paused: {},
      },
    });

test('the stored format is pinned', () => {
  const host = TestHost.start(order([]));
  host.send('pack');
  host.send('pay');
  expect(host.saved.replace(/[0-9a-f-]{36}/g, uuid)).toBe(saved);
});

test.each([
  [1, first, `${uuid}-2`],
  [2, saved, uuid],
])('a tree in format %i carries on', async (_, text, idempotencyKey) => {
  const ran = [];
  const host = new TestHost(order(ran), { saved: text });
  expect(host.tree.changedByRestore).toBe(false);
  host.apply({ kind: 'recover' });
  expect(ran).toEqual([
    ['feed', { from: 3 }, { idempotencyKey, attempt: 2 }],
    ['notify', 5n, 'paying'],
    { type: 'hello' },
  ]);
  host.apply({ kind: 'response', callId: uuid, sender: 'bank', response: new Uint8Array() });
  expect(host.snapshot.value).toEqual({ open: 'packed' });
  await host.advance(9000);
  expect(host.snapshot.value).toBe('paused');
});

test('inspectSaved shows a tree without its machine', () => {
  expect(JSON.parse(JSON.stringify(inspectSaved(saved)))).toMatchObject({
    status: 'active',
    value: 'paying',
    context: { cents: '5n', audit: { id: 'x:1' } },
    children: [{ src: 'audit' }, { id: 'feed', input: { from: 3 } }, { kind: 'call' }],
    timers: [{ dueAt: 1_007_000, event: { type: 'remind' } }, { to: 'x:1' }],
    effects: [{ name: 'feed' }, { name: 'charge' }, { name: 'notify' }, { kind: 'delivery' }],
  });
});
