import { RequestTimeoutError, StatusError } from '#base';
import { decodeEnvelope, encodeEnvelope } from '#wire';
import * as x from 'xstate';
import { TestHost } from './host.fixture.js';
import { markCall } from './marks.js';

const call = markCall(
  x.fromPromise(async () => 'live'),
  {
    open(input, step, callId) {
      if (input.bad) throw new TypeError('bad request');
      const names = { sender: 'client', recipient: 'server', idempotencyKey: callId };
      const bytes = encodeEnvelope({ ...names, msgId: callId });
      const request = { sender: 'client', recipient: 'server', bytes };
      return { request, expiresAt: step.now + (input.timeoutMs ?? 3_600_000) };
    },
    read(response) {
      if (String(response) === 'no') throw new StatusError('NOT_FOUND', 'no');
      if (String(response) === 'busy') throw new StatusError('RESOURCE_EXHAUSTED', 'busy');
      return { output: String(response) };
    },
    timeout: () => new RequestTimeoutError('late'),
  },
);
const keep = x.assign(({ event }) => ({ result: event.output ?? event.error }));
const machine = x.createMachine({
  context: ({ input }) => ({ input }),
  initial: 'calling',
  on: { again: { target: '.calling' } },
  states: {
    calling: {
      invoke: {
        src: call,
        input: ({ context }) => context.input,
        onDone: { target: 'answered', actions: keep },
        onError: { target: 'failed', actions: keep },
      },
    },
    answered: {},
    failed: {},
  },
});

const start = (input = {}) => TestHost.start(machine, { input });
const respond = (host, text, { sender = 'server', post = host.posts.at(-1) } = {}) =>
  host.apply({
    kind: 'response',
    callId: decodeEnvelope(post.bytes).idempotencyKey,
    sender,
    response: Buffer.from(text),
  });
const gap = (host) => host.tree.wakeAt - host.clock.time;

test('a call is posted in its step, survives a crash, and is answered once', () => {
  const host = new TestHost(machine, { input: {} });
  expect([host.posts.length, host.tree.busy]).toEqual([1, false]);
  host.commit().crash();
  expect(respond(host, 'forged', { sender: 'stranger' })).toBe(false);
  expect([respond(host, 'yes'), respond(host, 'twice')]).toEqual([true, false]);
  expect(host.snapshot.context.result).toBe('yes');
  expect([host.posts.length, host.tree.wakeAt]).toEqual([1, undefined]);
});

test('each entry into the state is a new call, and the old answer is dropped', () => {
  const host = start();
  host.send('again');
  expect([0, 1].map((n) => respond(host, 'yes', { post: host.posts[n] }))).toEqual([false, true]);
});

test('an unanswered call is posted again at growing gaps, and then times out', async () => {
  const host = start();
  const gaps = [];
  while (gaps.length < 8) await host.crash().advance(gaps[gaps.push(gap(host)) - 1]);
  expect(gaps.map((ms) => ms / 1000)).toEqual([5, 10, 20, 40, 80, 160, 300, 300]);
  const copies = host.posts.map(({ bytes, ...names }) => ({ ...decodeEnvelope(bytes), names }));
  expect(copies).toEqual(Array(9).fill({ ...copies[0], msgId: expect.any(String) }));
  expect(new Set(copies.map(({ msgId }) => msgId)).size).toBe(9);
  await host.advance(3_600_000);
  expect(host.snapshot.context.result).toBeInstanceOf(RequestTimeoutError);
});

test('a call that expired during downtime is not posted again', async () => {
  const host = start({ timeoutMs: 60_000 });
  host.clock.time += 60_000;
  await host.crash().advance(0);
  expect([host.snapshot.value, host.posts.length]).toEqual(['failed', 1]);
});

test.each([
  ['yes', 'answered'],
  ['busy', 'failed'],
])(
  'a call is posted again soon after three pushbacks, and a last %s ends it',
  async (last, end) => {
    const host = start();
    for (const expected of [1000, 2000, 4000]) {
      respond(host.crash(), 'busy');
      expect(gap(host)).toBe(expected);
      await host.advance(expected);
    }
    respond(host, last);
    expect([host.posts.length, host.snapshot.value]).toEqual([4, end]);
  },
);

test('busy answers do not fail a call while another copy of it may be running', async () => {
  const host = start();
  while (host.posts.length < 5) await host.advance(gap(host));
  for (let copy = 0; copy < 4; copy++) respond(host.crash(), 'busy');
  expect(gap(host)).toBe(1000);
  for (let pushback = 0; pushback < 3; pushback++) {
    await host.advance(gap(host));
    respond(host.crash(), 'busy');
  }
  expect([host.posts.length, host.snapshot.value]).toEqual([8, 'calling']);
  respond(host, 'yes');
  expect(host.snapshot.value).toBe('answered');
});

test('a throw from open or read reaches onError', () => {
  expect(start({ bad: true }).snapshot.context.result).toBeInstanceOf(TypeError);
  const host = start();
  respond(host, 'no');
  expect(host.snapshot.context.result).toBeInstanceOf(StatusError);
});

test('in a live actor it is the live logic', async () => {
  const actor = x.createActor(machine, { input: {} }).start();
  expect((await x.waitFor(actor, (it) => it.matches('answered'))).context.result).toBe('live');
});
