import { writeSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import os from 'node:os';
import { createRuntime } from 'xstate-serverconn';
import { createEdge } from 'xstate-serverconn/edge';
import { freePort } from '../../support/free-port.js';
import { until } from '../../support/until.js';
import {
  add,
  addAndGet,
  application,
  clockAt,
  echo,
  hourMs,
  peek,
  richValues,
  sayHello,
  storedAt,
} from './application.js';

// Run on the released version, this stores one of everything and then kills itself with SIGKILL.
// It is given `{ server, client, edge }`, each a `{ database, schema }`, and prints the calls that
// its effects and handlers made.

const storage = JSON.parse(process.argv[2]);

// Stored errors and process reports would otherwise hold this machine's paths and name.
Error.stackTraceLimit = 0;
richValues.error.stack = 'RangeError: out of range';
os.hostname = () => 'example';
syncBuiltinESMExports();

const calls = [];
const called = (key, count = 1) =>
  until(() => calls.filter((call) => call.key === key).length >= count);

let letActionsRun;
const actionsMayRun = new Promise((resolve) => (letActionsRun = resolve));

const outside = {
  check(key, entry) {
    if (['bad', 'unmendable', 'woke', 99].includes(entry)) throw new Error(`cannot take ${entry}`);
  },
  async call(call) {
    calls.push(call);
    if (call.key.includes('failed') || call.data === 'failed') throw new Error('it is down');
    if (call.key === 'echo') return;
    if (call.key !== 'actions') return new Promise(() => {});
    await actionsMayRun;
    // By now all three actions have shown their keys, and none has been stored as finished.
    if (call.data.event.entry === 'c') die();
  },
};

function die() {
  writeSync(1, JSON.stringify(calls));
  process.kill(process.pid, 'SIGKILL');
}

const nothing = () => {};
const logger = { debug: nothing, info: nothing, warn: nothing, error: nothing };
const common = { clock: clockAt(storedAt), logger };
const edge = createEdge({
  ...common,
  ...storage.edge,
  listen: `127.0.0.1:${await freePort()}`,
  limits: { maxEnvelopeBytes: 600, maxBacklogEnvelopes: 3 },
});
await edge.start();
const options = application(outside, edge.address);
const handlerRetry = { attempts: 1 };
const server = createRuntime({ ...common, ...storage.server, ...options.server, handlerRetry });
const client = createRuntime({ ...common, ...storage.client, ...options.client });
await Promise.all([server.start(), client.start()]);

const journal = (key) => server.actors.journal.get(key);
const note = (entry) => ({ type: 'note', entry });
const publish = (entry) => ({ type: 'publish', entry });

async function send(actor, ...events) {
  for (const event of events) await actor.send(typeof event === 'string' ? { type: event } : event);
}

async function suspend(key, ...events) {
  await send(journal(key), ...events);
  await until(async () => {
    const { items } = await server.actors.journal.list({ status: 'suspended' });
    return items.some((item) => item.key === key);
  });
  await send(journal(key), note(2), note(3));
}

async function actorsOfEachStatus() {
  await journal('active').apply(note(1), { id: 'first' });
  await journal('rich').apply(note(richValues));
  await send(journal('done'), note(1), 'close');
  await send(server.actors.audited.get('history'), note(1n), 'ignored', 'sleep');

  await send(server.actors.brief.get('retired'), note(1), 'close');
  await until(async () => !(await server.actors.brief.get('retired').getSnapshot()));

  await journal('deleted').apply(note(1), { id: 'first' });
  await journal('deleted').delete();

  await journal('paused').apply(note(1));
  await journal('paused').pause();
  await send(journal('paused'), note(2), note(richValues));
  await journal('paused unborn').pause();
  await send(journal('sender'), 'introduce');
}

async function unfinishedWork() {
  await send(journal('invoked child'), 'delegate', 'poke');
  await send(journal('spawned child'), 'spawn', 'poke');
  await send(journal('timer'), 'sleep');
  await send(journal('reminder'), 'remind');
  await journal('delayed').send(note('due'), { delayMs: hourMs });
  await journal('delayed').send(note('withdrawn'), { delayMs: hourMs, id: 'withdrawn' });
  await send(journal('promise'), note(1), 'fetch');
  await send(journal('callback'), note(1), 'listen');
  await Promise.all([called('promise'), called('callback')]);
}

async function suspendedActors() {
  await suspend('failed event', note(1), note('bad'));
  await suspend('failed action', publish(1));
  await suspend('failed timer', note(1), 'nap');
  await suspend('failed promise', note(1), 'fetch');
  await suspend('failed and paused', note(1), note('bad'));
  await journal('failed and paused').pause();
  await suspend('to skip', note(1), note('unmendable'));
}

async function requests() {
  await client.request(echo, { data: Uint8Array.of(1) }, { idempotencyKey: 'echo' });

  const asked = (key) => journal(key).waitFor(({ context }) => context.request !== undefined);
  const answer = client.request(addAndGet, { key: 'answered' }, { idempotencyKey: 'total' });
  await asked('answered');
  await send(journal('answered'), { type: 'answer', count: 7 });
  await answer;

  await send(client.actors.journal.get('open call'), 'ask');
  await asked('open call');
}

async function deadLetters() {
  await suspend('skipped', note(1), note('bad'));
  await journal('skipped').resume({ skip: true });
  await client.send(add, { key: 'misrouted', n: 99 });
  await client.send(peek, { data: Uint8Array.of(2) });
  await client.send(sayHello, { name: 'failed' });
  await server.send(add, { key: 'large', n: 1, padding: new Uint8Array(600) }, { to: 'client' });
  await until(async () => (await server.deadLetters.list()).items.length === 5);
}

async function waitingMail() {
  for (const name of ['a', 'b', 'c']) await client.send(sayHello, { name });
  await client.send(add, { key: 'mailed', n: 1 }, { id: 'first' });
  await journal('mailed').waitFor(({ context }) => context.entries.length === 1);
  await called('handler', 2);

  const message = (n) => ({ key: 'mailed', n });
  await server.send(add, message(1), { to: 'client' });
  await client.actors.journal.get('mailed').waitFor(({ context }) => context.entries.length === 1);
  await client.stop();
  // The edge has room for three. The rest stay in the outbox, and those of one commit share a row.
  await Promise.all([2, 3, 4, 5, 6].map((n) => server.send(add, message(n), { to: 'client' })));
  await send(journal('sender'), { type: 'mail', message: message(7) });
  await until(async () => (await server.health()).backlog.outbox.count === 3);
}

await actorsOfEachStatus();
await unfinishedWork();
await suspendedActors();
await requests();
await deadLetters();
await waitingMail();
for (const event of [publish('a'), { type: 'publishInline', entry: 'b' }, publish('c')])
  await journal('actions').apply(event);
letActionsRun();
