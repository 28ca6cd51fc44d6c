import { assign, createMachine, forwardTo, fromPromise, raise, setup, stateIn } from 'xstate';
import { durable, handle, route } from 'xstate-serverconn';
import { CounterService } from '../gen/counter/v1/counter_pb.js';
import { counted, counter, upTo } from '../support/counter.js';
import { describeOnPostgres, freshStorage, sql } from '../support/database.js';
import { addRoute, startNetwork } from '../support/network.js';
import { contextOf, gate, nextNotice, startRuntime } from '../support/runtimes.js';
import { skippingClock } from '../support/skipping-clock.js';
import { until } from '../support/until.js';

const { add, echo } = CounterService.method;

const note = {
  actions: assign({ seen: ({ context, event }) => [...context.seen, event.type] }),
};

/** An order that lists the events that it has taken. */
const order = ({ unpaid, paid, on } = {}) =>
  createMachine({
    context: { seen: [] },
    initial: 'unpaid',
    on: { note, ...on },
    states: {
      unpaid: { ...unpaid, on: { pay: 'paid', ...unpaid?.on } },
      paid: { ...paid },
      closed: {},
    },
  });

const refundable = order({ on: { refund: note } });

/** The processes of one application. */
function application() {
  const storage = freshStorage();
  const start = async (machine, options) => {
    const runtime = await startRuntime({ ...storage, actors: { order: machine }, ...options });
    return Object.assign(runtime, { order: (key = 'a') => runtime.actors.order.get(key) });
  };
  const rows = (text) => sql(text.replaceAll('$.', `${storage.schema}.`));
  return {
    start,
    rows,
    visited: () =>
      until(async () => (await rows(`select from $.visits where earlier <> '{}'`)).length === 0),
    writes: () => rows('select key, version from $.actors order by key'),
  };
}

const suspended = async ({ actors }) => (await actors.order.list({ status: 'suspended' })).items;
const seenBy = async (actor, count) =>
  (await actor.waitFor(({ context }) => context.seen.length >= count)).context.seen;

describeOnPostgres('a deploy', () => {
  test('gives the actors to the newest code, however often the old restarts, and back when it goes', async () => {
    const { start, rows } = application();
    const old = createMachine({ on: { sign: { actions: assign({ by: () => 'old' }) } } });
    const fixed = createMachine({ on: { sign: { actions: assign({ by: () => 'new' }) } } });
    const signers = async ({ order }) => {
      const steps = await Promise.all(upTo(8).map((n) => order(`${n}`).apply({ type: 'sign' })));
      return [...new Set(steps.map(({ context }) => context.by))].join();
    };
    await (await start(old)).stop();
    const first = await start(fixed);
    const restarted = await start(old);
    expect(await signers(restarted)).toBe('new');
    await first.stop();
    expect(await signers(restarted)).toBe('old');
    await start(fixed);
    await until(async () => (await signers(restarted)) === 'new');
    expect(await rows('select from $.deployments')).toHaveLength(2);
  });

  test('of senders first keeps their new events, in order and with their ids, for the new hosts', async () => {
    const { start } = application();
    const old = await start(order());
    await old.order().apply({ type: 'note' });
    const web = await start(refundable, { host: false });
    const held = nextNotice(old, 'suspended');
    await web.order().send({ type: 'refund' }, { id: 'r' });
    await web.order().send({ type: 'note' });
    expect((await held).error.message).toMatch('Only newer code of "order" takes "refund"');
    expect((await web.health()).suspended).toBe(1);
    await expect(web.order('b').apply({ type: 'refund' }, { id: 'r' })).rejects.toMatchObject({
      code: 'ACTOR_SUSPENDED',
    });
    await web.order('b').apply({ type: 'note' });

    await Promise.all([start(refundable), start(refundable)]);
    expect(await seenBy(web.order(), 3)).toEqual(['note', 'refund', 'note']);
    await until(async () => (await signedOff(web.order('b'))) === 'note,refund');
    expect(old.notices.filter(({ type }) => type === 'unhandled')).toEqual([]);
  });

  const signedOff = (actor) =>
    actor.apply({ type: 'refund' }, { id: 'r' }).then(
      ({ context }) => context.seen.join(),
      () => {},
    );

  test('of hosts first lets their callers wait out the handover', async () => {
    const { start } = application();
    const { open, opened } = gate();
    const slow = { invoke: { src: fromPromise(() => opened) } };
    const old = await start(order({ unpaid: slow }));
    await old.order().create({});
    const next = await start(order({ unpaid: slow, on: { refund: note } }));
    const refused = nextNotice(old, 'error');
    const applied = next.order().apply({ type: 'refund' });
    await refused;
    open();
    expect((await applied).context.seen).toEqual(['refund']);
  });

  test('keeps an event from a stale build that is seen last, while hosts that have it are alive', async () => {
    const { start } = application();
    const current = await start(refundable);
    const stale = await start(order());
    await until(async () => {
      await current.order().send({ type: 'refund' });
      return (await suspended(current)).length > 0;
    });
    const { seen = [] } = (await contextOf(current.order())) ?? {};
    await stale.stop();
    await seenBy(current.order(), seen.length + 1);
    expect(stale.notices.filter(({ type }) => type === 'unhandled')).toEqual([]);
  });

  const inPaid = (name) => {
    const guard = Object.defineProperty(stateIn('paid'), 'name', { value: name });
    return { on: { ship: { guard, ...note }, [name]: note } };
  };
  const withChild = (on) => ({
    unpaid: { invoke: { id: 'child', src: createMachine({ context: { seen: [] }, on }) } },
    on: { ship: { actions: forwardTo('child') } },
  });
  const guarded = { on: { cancel: { guard: () => false, target: 'closed' } } };
  test.each([
    ['a known event in its state', {}, { unpaid: { on: { ship: note } } }, 'ship', true],
    ['a known event in another state', {}, { paid: { on: { ship: note } } }, 'ship', false],
    ['a new wildcard', {}, { on: { 'mail.*': note } }, 'mail.sent', true],
    [
      'an event that only its wildcard takes',
      { on: { '*': note } },
      { on: { '*': note, ship: note } },
      'ship',
      true,
    ],
    [
      'a new always',
      {},
      { unpaid: { always: 'paid' }, paid: { on: { ship: note } } },
      'ship',
      true,
    ],
    [
      'the same guard',
      { unpaid: guarded },
      { unpaid: guarded, on: { ship: note } },
      'cancel',
      false,
    ],
    ['an event that a stub only lists', {}, { on: { ship: {} } }, 'ship', false],
    ['an event whose stateIn a bundler has renamed', inPaid('stateIn'), inPaid('e'), 'ship', false],
    ['an event that a child gains', withChild({}), withChild({ ship: note }), 'ship', true],
    ['an event that neither takes', {}, { on: { ship: note } }, 'typo', false],
  ])('tells whether newer code takes %s', async (_, before, after, type, waits) => {
    const { start } = application();
    const old = await start(order(before));
    await start(order(after), { host: false });
    await old.order().send({ type });
    await until(() => old.notices.length > 0);
    expect(old.notices[0].type).toBe(waits ? 'suspended' : 'unhandled');
  });

  test('that is reverted holds its events until they are skipped, or the old code is made the newest', async () => {
    const { start } = application();
    const old = await start(order());
    await (await start(refundable)).stop();
    for (const key of 'ab') {
      await old.order(key).send({ type: 'refund' });
      await old.order(key).send({ type: 'note' });
    }
    await until(async () => (await suspended(old)).length === 2);
    await old.order('a').resume({ skip: true });
    expect(await seenBy(old.order('a'), 1)).toEqual(['note']);
    expect((await old.deadLetters.list()).items).toMatchObject([{ event: { type: 'refund' } }]);
    await start(durable(order(), { version: 2 }));
    expect(await seenBy(old.order('b'), 1)).toEqual(['note']);
  });

  test('that is called off keeps the delayed raise that only it takes', async () => {
    const { start } = application();
    const later = { actions: raise({ type: 'remind' }, { delay: 1000 }) };
    const reminding = order({ on: { later, remind: note } });
    await (await start(order())).stop();
    const withdrawn = await start(reminding);
    await withdrawn.order().apply({ type: 'later' });
    await withdrawn.stop();
    const old = await start(order());
    await until(async () => (await suspended(old)).length === 1);
    await start(reminding);
    expect(await seenBy(old.order(), 1)).toEqual(['remind']);
  });

  test('of a revert with an edit makes dead letters of the events that it lacks', async () => {
    const { start } = application();
    const sender = await start(refundable, { host: false });
    await sender.order().send({ type: 'refund' }, { id: 'r' });
    const hotfix = await start(order({ on: { hotfix: note } }));
    const [letter] = await until(async () => {
      const { items } = await hotfix.deadLetters.list();
      return items.length > 0 && items;
    });
    expect(letter).toMatchObject({ reason: 'RETIRED', event: { type: 'refund' } });
    await hotfix.stop();
    await start(refundable);
    await sender.deadLetters.retry(letter.id);
    expect(await seenBy(sender.order(), 1)).toEqual(['refund']);
  });

  test('of a higher version that is rolled back shows its actors as held, until it returns', async () => {
    const { start } = application();
    const second = durable(order(), { version: 2 });
    const old = await start(order());
    await old.order('untouched').create({});
    await old.stop();
    const next = await start(second);
    for (const key of ['a', 'paused']) await next.order(key).apply({ type: 'note' });
    await next.order('paused').pause();
    await next.stop();

    const back = await start(order());
    await until(async () => (await back.health()).suspended === 1);
    expect(await suspended(back)).toMatchObject([
      { key: 'a', error: expect.stringContaining('Deploy version 2 again'), retryAt: undefined },
    ]);
    for (const key of ['a', 'paused']) {
      await back.order(key).resume();
      await expect(back.order(key).apply({ type: 'note' })).rejects.toMatchObject({
        code: 'ACTOR_SUSPENDED',
      });
    }
    await back.order('untouched').apply({ type: 'note' });
    await back.order().send({ type: 'note' });
    await start(second);
    expect(await seenBy(back.order(), 2)).toEqual(['note', 'note']);
    await until(async () => (await suspended(back)).length === 0);
  });

  test.each([
    ['after', { after: { 1: 'closed' } }],
    ['invoke', { invoke: { src: fromPromise(async () => {}), onDone: 'closed' } }],
    ['always', { always: { guard: ({ context }) => context.seen.length === 0, target: 'closed' } }],
  ])('brings a new %s to parked actors, and to paused ones when resumed', async (_, paid) => {
    const { start, visited, writes } = application();
    const old = await start(order());
    for (const key of ['a', 'paused']) await old.order(key).apply({ type: 'pay' });
    await old.order('paused').pause();
    await old.order('unpaid').create({});
    await old.stop();
    const before = await writes();

    const next = await start(order({ paid }));
    await next.order().waitFor((snapshot) => snapshot.matches('closed'));
    await visited();
    expect((await writes()).slice(1)).toEqual(before.slice(1));
    await next.order('paused').resume();
    await next.order('paused').waitFor((snapshot) => snapshot.matches('closed'));
  });

  test('migrates only the actors that it moves, once the old code has gone, and carries on after a restart', async () => {
    const { start, visited, rows } = application();
    const old = await start(order());
    const keys = upTo(450).map((n) => `${1000 + n}`);
    await Promise.all(keys.map((key) => old.order(key).apply({ type: 'pay' })));
    await old.order('unpaid').create({});

    let migrations = 0;
    let onMigration = () => {};
    const migrate = ({ value, context }) => {
      onMigration(++migrations);
      return { value: value === 'paid' ? 'closed' : value, context };
    };
    const second = durable(order(), { version: 2, migrate });
    const next = await start(second);
    await until(async () => /parked actors/.test((await next.health()).problems.join()));
    expect(migrations).toBe(0);
    await next.stop();
    await old.stop();

    // Each actor that moves is migrated twice, in the trial and in its turn. This is on the second page.
    const { open, opened } = gate();
    const starting = start(second);
    onMigration = (count) => count === 401 && open(starting.then((it) => it.stop()));
    await opened;
    const [{ left }] = await rows(
      `select count(*)::int as left from $.actors where state = '"paid"'`,
    );
    expect(left).toBeGreaterThan(0);
    const [last] = await Promise.all([start(second), start(second)]);
    await visited();
    expect((await last.actors.order.list({ state: 'closed', limit: 500 })).items).toHaveLength(450);
    expect(await rows('select key from $.actors where machine_version = 1')).toEqual([
      { key: 'unpaid' },
    ]);

    await last.stop();
    const settled = migrations;
    await start(second);
    await visited();
    expect(migrations).toBe(settled);
  });

  test('of a machine with nothing in common is refused, unless its version replaces the stored one', async () => {
    const { start, rows } = application();
    const kitchen = createMachine({
      initial: 'queued',
      states: { queued: { on: { cook: 'cooked' } }, cooked: {} },
    });
    await start(order());
    for (const host of [true, false]) {
      await expect(start(kitchen, { host, actors: { counter, order: kitchen } })).rejects.toThrow(
        /a "schema" of its own.*version: 2/,
      );
    }
    expect(await rows('select actor from $.deployments')).toEqual([{ actor: 'order' }]);
    await start(setup({}).createMachine({ initial: 'any', states: { any: {} } }), { host: false });
    await start(durable(kitchen, { version: 2 }));
    await start(order());
    await start(refundable);
  });
});

describeOnPostgres('mail in a deploy', () => {
  /** A server whose handler for `add` is stuck on the first of three events. */
  async function withBacklog() {
    const { join } = await startNetwork('link');
    const storage = { ...freshStorage(), actors: { counter } };
    const failing = handle(add, () => Promise.reject(new Error('down')));
    const old = await join('server', { ...storage, routes: [failing] });
    const client = await join('client');
    for (const n of upTo(3)) await client.send(add, { key: 'a', n });
    await until(async () => (await old.health()).backlog.inbox.count === 3);
    return { old, client, deploy: (options) => join('server', { ...storage, ...options }) };
  }

  test('goes to its new route ahead of newer mail', async () => {
    const { old, client, deploy } = await withBacklog();
    await old.stop();
    await client.send(add, { key: 'a', n: 3 });
    const actor = (await deploy({ routes: [addRoute] })).actors.counter.get('a');
    await actor.waitFor(({ context }) => context.count === 4);
    expect(await contextOf(actor)).toEqual(counted(4));
  });

  test('without a route becomes dead letters, but not while its process is disabled or restarting', async () => {
    const { old, client, deploy } = await withBacklog();
    await old.disable();
    const clock = skippingClock();
    const next = await deploy({ clock, routes: [handle(echo, () => ({}))] });
    // Ingress waits for any move that is due, so an answer shows that there is none.
    const ping = () => client.request(echo, {}, { timeoutMs: 3_600_000 });
    const lettersAfter = async (ms) => {
      await ping();
      clock.skip(ms);
      await ping();
      await ping();
      return (await next.deadLetters.list()).items;
    };
    expect(await lettersAfter(61_000)).toEqual([]);
    await old.stop();
    expect(await lettersAfter(10_000)).toEqual([]);
    await until(async () => (await lettersAfter(10_000)).length === 3);
    expect((await next.health()).backlog.inbox.count).toBe(0);
  });

  test('that asks for what only newer code takes is answered by that code', async () => {
    const { join } = await startNetwork('link');
    const routes = [
      route(add, { actor: 'order', key: () => 'a', event: () => ({ type: 'refund' }) }),
    ];
    const storage = { ...freshStorage(), routes };
    const old = await join('server', { ...storage, actors: { order: order() } });
    await join('server', { ...storage, actors: { order: refundable }, host: false });
    const held = nextNotice(old, 'suspended');
    const answer = (await join('client')).request(add, {});
    await held;
    await join('server', { ...storage, actors: { order: refundable } });
    await answer;
    expect(await contextOf(old.actors.order.get('a'))).toEqual({ seen: ['refund'] });
  });
});
