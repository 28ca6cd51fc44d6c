import { AsyncLocalStorage } from 'node:async_hooks';
import { execFile } from 'node:child_process';
import { promisify, stripVTControlCharacters } from 'node:util';
import * as x from 'xstate';
import { durable, sendToActor } from 'xstate-serverconn';
import { upTo } from '../support/counter.js';
import { describeOnPostgres, freshStorage } from '../support/database.js';
import { contextOf, gate, nextNotice, quickRetry, startRuntime } from '../support/runtimes.js';
import { until } from '../support/until.js';

const note = x.assign({ seen: ({ context, event }) => [...context.seen, event.n ?? event.type] });
const valueOf = async (handle) => (await handle.getSnapshot())?.value;

async function handleTo(machine, options) {
  const runtime = await startRuntime({
    actors: { machine: durable(machine, { retry: quickRetry }) },
    ...options,
  });
  return Object.assign(runtime.actors.machine.get('a'), { runtime });
}

class Declined extends Error {
  #code = 51;
  get code() {
    return this.#code;
  }
}

describe('the end of a promise', () => {
  const asking = (work, invoke) =>
    x.createMachine({
      context: {},
      initial: 'asking',
      states: {
        asking: { invoke: { src: x.fromPromise(work), ...invoke } },
        yes: {},
        no: {},
      },
    });

  test('reaches its guard, its assign and its action as the value that it is', async () => {
    const response = new Response('body', { status: 201 });
    const seen = [];
    const handle = await handleTo(
      asking(async () => response, {
        onDone: {
          guard: ({ event }) => event.output === response,
          target: 'yes',
          actions: [
            x.assign({ status: ({ event }) => event.output.status }),
            async ({ event }) => seen.push(await event.output.text()),
            { type: 'look', params: ({ event }) => ({ given: event.output }) },
          ],
        },
        onError: 'no',
      }).provide({ actions: { look: (_, { given }) => seen.push(given === response) } }),
    );
    await handle.create({});
    await until(() => seen.length > 1);
    expect([await valueOf(handle), await contextOf(handle), seen]).toEqual([
      'yes',
      { status: 201 },
      ['body', true],
    ]);
  });

  test.each([
    ['an error of its own class', new Declined()],
    ['a function', () => {}],
  ])('may be a rejection with %s', async (_, reason) => {
    const onError = [{ guard: ({ event }) => event.error === reason, target: 'yes' }, 'no'];
    const handle = await handleTo(asking(() => Promise.reject(reason), { onError }));
    await handle.create({});
    expect((await handle.waitFor(({ value }) => value !== 'asking')).value).toBe('yes');
  });

  test('waits through a pause, and the promise does not run again', async () => {
    const { open, opened } = gate();
    let runs = 0;
    const onDone = { guard: ({ event }) => event.output instanceof Declined, target: 'yes' };
    const handle = await handleTo(asking(() => (runs++, opened), { onDone }));
    await handle.create({});
    await handle.pause();
    open(new Declined());
    await until(async () => (await handle.runtime.health()).backlog.inbox.count === 1);
    await handle.resume();
    await handle.waitFor(({ value }) => value === 'yes');
    expect(runs).toBe(1);
  });

  test('that only memory held is made again by the next process', async () => {
    const storage = freshStorage();
    const { open, opened } = gate();
    let runs = 0;
    const onDone = { guard: ({ event }) => event.output instanceof Declined, target: 'yes' };
    const machine = asking(() => (runs++, opened), { onDone, onError: 'no' });
    const first = await handleTo(machine, storage);
    await first.create({});
    await first.pause();
    open(new Declined());
    await until(async () => (await first.runtime.health()).backlog.inbox.count === 1);
    await first.runtime.stop();

    const second = await handleTo(machine, storage);
    await second.resume();
    const { value } = await second.waitFor((snapshot) => snapshot.value !== 'asking');
    expect([value, runs]).toEqual(['yes', 2]);
  });

  test('is refused where the machine keeps it, and no onError takes that for a failure', async () => {
    const keep = x.assign({ kept: ({ event }) => event.output });
    const handle = await handleTo(
      asking(async () => new Response(), { onDone: { actions: keep }, onError: 'no' }),
    );
    const suspended = nextNotice(handle.runtime, 'suspended');
    await handle.create({});
    expect((await suspended).error).toMatchObject({ message: expect.stringMatching(/"kept"/) });
    expect(await valueOf(handle)).toBe('asking');
  });
});

test('no caller’s AsyncLocalStorage reaches a step, an effect or a listener', async () => {
  const tenant = new AsyncLocalStorage();
  const seen = new Map();
  const look = (where) => () => {
    seen.set(where, [...(seen.get(where) ?? []), tenant.getStore()]);
    return true;
  };
  const leak = (where) => () => (look(where)(), tenant.enterWith(where));
  const machine = x.createMachine({
    initial: 'idle',
    states: {
      idle: { on: { go: { guard: look('guard'), target: 'busy', actions: leak('action') } } },
      busy: {
        invoke: [
          { src: x.fromCallback(leak('callback')) },
          { src: x.fromPromise(async () => leak('promise')()), onDone: 'resting' },
        ],
      },
      resting: { after: { 1: { target: 'done', actions: look('timer') } } },
      done: {},
    },
  });
  const { runtime } = await tenant.run('starter', () => handleTo(machine));
  for (const key of ['a', 'b']) {
    await tenant.run(key, async () => {
      const handle = runtime.actors.machine.get(key);
      handle.subscribe(look('listener'));
      await handle.apply({ type: 'go' });
      await handle.waitFor(({ value }) => value === 'done');
      expect(tenant.getStore()).toBe(key);
    });
  }
  await until(() => seen.get('timer')?.length === 2);
  expect([seen.size, new Set([...seen.values()].flat())]).toEqual([6, new Set([undefined])]);
});

test('nor does that of whoever first imports the library', async () => {
  const program = `
    const tenant = new (await import('node:async_hooks')).AsyncLocalStorage();
    await tenant.run('first', async () => {
      const { detached } = await import('${new URL('../../packages/base/dist/user-code.js', import.meta.url).href}');
      console.log(tenant.getStore(), detached(() => tenant.getStore()));
    });`;
  const { stdout } = await promisify(execFile)(process.execPath, [
    '--input-type=module',
    '-e',
    program,
  ]);
  expect(stripVTControlCharacters(stdout)).toBe('first undefined\n');
});

test('an action that writes to its context holds the actor, until a deploy mends it', async () => {
  const storage = freshStorage();
  let runs = 0;
  const counting = (count) =>
    x.setup({ actions: { count } }).createMachine({
      context: { n: 0, seen: [] },
      on: { go: { actions: 'count' }, next: { actions: note } },
    });
  const handle = await handleTo(
    counting(({ context }) => (runs++, context.n++)),
    storage,
  );
  const suspended = nextNotice(handle.runtime, 'suspended');
  await handle.send({ type: 'go' });
  expect((await suspended).error.message).toMatch(/"count".*`assign`/);
  await handle.send({ type: 'next' });
  await handle.runtime.stop();
  expect(runs).toBe(1);

  const mended = await handleTo(
    counting(({ context }) => context.n),
    storage,
  );
  await mended.waitFor(({ context }) => context.seen.length === 1);
});

describe('a child machine whose action keeps throwing', () => {
  function family(onError) {
    const ran = [];
    const child = x.createMachine({
      entry: [() => Promise.reject(new Declined()), () => ran.push('child')],
    });
    const machine = x.createMachine({
      initial: 'parenting',
      states: {
        parenting: {
          invoke: { src: child, onError },
          on: { go: { actions: () => ran.push('go') } },
        },
        failed: { entry: () => ran.push('failed') },
      },
    });
    return { ran, machine };
  }

  test('fails with that error, and the parent’s actions go on without the child’s', async () => {
    const guard = ({ event }) => event.error instanceof Declined;
    const { ran, machine } = family({ guard, target: 'failed' });
    const handle = await handleTo(machine);
    await handle.apply({ type: 'go' });
    await until(() => ran.includes('failed'));
    expect([ran, await valueOf(handle)]).toEqual([['go', 'failed'], 'failed']);
  });

  test('suspends the actor where no onError takes it, and loses no action', async () => {
    const { ran, machine } = family(undefined);
    const handle = await handleTo(machine);
    const suspended = nextNotice(handle.runtime, 'suspended');
    await handle.create({});
    await suspended;
    const { items } = await handle.runtime.actors.machine.list();
    expect([ran, items]).toMatchObject([[], [{ status: 'suspended', value: 'parenting' }]]);
  });
});

describe('what an effect sends at once', () => {
  const echo = ({ self, event }) => self.send({ type: 'echo', n: `${event.n}!` });
  const echoing = (actions) =>
    x.createMachine({
      context: { seen: [] },
      on: { say: { actions: [note, ...actions] }, echo: { actions: note } },
    });
  const echoed = (count) => upTo(count).flatMap((n) => [n, `${n}!`]);
  const say = (handle, count) =>
    Promise.all(upTo(count).map((n) => handle.send({ type: 'say', n })));
  const seenBy = async (handle, length) =>
    (await handle.waitFor(({ context }) => context.seen.length === length)).context.seen;

  test('comes before the next event of a burst', async () => {
    const handle = await handleTo(echoing([echo]));
    await say(handle, 50);
    expect(await seenBy(handle, 100)).toEqual(echoed(50));
  });

  test('comes before the event that created the actor', async () => {
    const hello = x.fromCallback(({ sendBack }) => sendBack({ type: 'echo', n: 'hello' }));
    const handle = await handleTo(
      x.createMachine({ ...echoing([]).config, invoke: { src: hello } }),
    );
    expect((await handle.apply({ type: 'say', n: 0 })).context.seen).toEqual(['hello', 0]);
  });

  test('holds up no event while an earlier action is awaited', async () => {
    const { open, opened } = gate();
    const handle = await handleTo(echoing([() => opened, echo]));
    await say(handle, 3);
    expect(await seenBy(handle, 3)).toEqual([0, 1, 2]);
    open();
    expect(await seenBy(handle, 6)).toEqual([0, 1, 2, '0!', '1!', '2!']);
  });

  describeOnPostgres('with replicas', () => {
    test('keeps its place in a backlog from another process, through a handover', async () => {
      const storage = freshStorage();
      const machine = echoing([echo]);
      const hosts = [await handleTo(machine, storage), await handleTo(machine, storage)];
      const { runtime } = await handleTo(machine, { ...storage, host: false });
      const handles = upTo(6).map((key) => runtime.actors.machine.get(`${key}`));
      await Promise.all(handles.map((handle) => say(handle, 60)));
      await hosts[0].runtime.stop();
      for (const handle of handles) expect(await seenBy(handle, 120)).toEqual(echoed(60));
    });
  });
});

test('a ref given to an effect has what libraries read from a live one', async () => {
  const found = {};
  const read = ({ self }) => {
    const parent = self._parent;
    found.logic = parent.logic;
    found.persisted = parent.getPersistedSnapshot();
    found.selected = parent.select(({ context }) => context.n).get();
    found.own = [self.src, self.systemId];
  };
  const machine = x.setup({ actors: { read: x.fromCallback(read) } }).createMachine({
    context: { n: 4 },
    invoke: { id: 'reader', systemId: 'r', src: 'read' },
  });
  await (await handleTo(machine)).create({});
  await until(() => found.own);
  expect(found.logic.config).toEqual(machine.config);
  expect(found).toMatchObject({
    persisted: { context: { n: 4 }, children: { reader: { src: 'read', systemId: 'r' } } },
    selected: 4,
    own: ['read', 'r'],
  });
});

describe('input', () => {
  const machine = x.createMachine({ context: ({ input }) => input });

  test.each([
    [{ key: 'mine' }, /has a `key`/],
    [[1, 2], /plain object/],
    [new Map(), /plain object/],
    ['a', /plain object/],
    [null, /plain object/],
  ])('%j is refused, and creates nothing', async (input, message) => {
    const handle = await handleTo(machine);
    await expect(handle.create(input)).rejects.toMatchObject({
      code: 'INVALID_ARGUMENT',
      message: expect.stringMatching(message),
    });
    expect(await handle.getSnapshot()).toBeUndefined();
  });

  test('may repeat the actor’s key, and is checked in sendToActor too', async () => {
    const tell = (key) => ({
      actions: sendToActor('machine', 'b', { type: 'hi' }, { input: { key } }),
    });
    const sender = durable(x.createMachine({ on: { same: tell('b'), other: tell('c') } }));
    const { actors } = await startRuntime({ actors: { machine, sender } });
    await expect(actors.sender.get('a').apply({ type: 'other' })).rejects.toThrow(/has a `key`/);
    await actors.sender.get('a').apply({ type: 'same' });
    expect((await actors.machine.get('b').waitFor(() => true)).context).toEqual({ key: 'b' });
  });
});

test('xstate.route takes an actor to a state that has a route', async () => {
  const handle = await handleTo(
    x.createMachine({ initial: 'home', states: { home: {}, cart: { id: 'cart', route: {} } } }),
  );
  expect((await handle.apply({ type: 'xstate.route', to: '#cart' })).value).toBe('cart');
});

test('a child that is started under an id in use runs beside the first, also after a restart', async () => {
  const storage = freshStorage();
  const kid = x.createMachine({
    context: ({ input }) => input,
    on: { ask: { actions: x.sendParent(({ context }) => ({ type: 'told', n: context.n })) } },
  });
  const machine = x.setup({ actors: { kid } }).createMachine({
    context: ({ spawn }) => ({
      seen: [],
      kids: [1, 2].map((n) => spawn('kid', { id: 'kid', input: { n } })),
    }),
    on: {
      ask: {
        actions: [
          x.sendTo(({ context }) => context.kids[0], { type: 'ask' }),
          x.sendTo('kid', { type: 'ask' }),
        ],
      },
      told: { actions: note },
    },
  });
  const first = await handleTo(machine, storage);
  await first.create({});
  await first.runtime.stop();
  const live = x.createActor(machine).start();
  live.send({ type: 'ask' });
  const { context } = await (await handleTo(machine, storage)).apply({ type: 'ask' });
  expect([context.seen, live.getSnapshot().context.seen]).toEqual([
    [1, 2],
    [1, 2],
  ]);
});
