import { assign, createActor, createMachine, setup } from 'xstate';
import {
  createRuntime,
  durable,
  fromRpc,
  handle,
  reply,
  route,
  sendToActor,
  sendToServer,
} from 'xstate-serverconn';
import { createEdge, jwtAuth, signToken } from 'xstate-serverconn/edge';
import { createTestActor } from 'xstate-serverconn/testing';
import { HelloService } from '../gen/hellotest/v1/hello_pb.js';
import {
  databaseUrl,
  describeOnPostgres,
  freshDirectory,
  freshStorage,
} from '../support/database.js';
import { freePort } from '../support/free-port.js';
import {
  newRuntime,
  nextNotice,
  silent,
  startRuntime,
  stopAfterTest,
} from '../support/runtimes.js';

const { sayHello } = HelloService.method;
const secret = 'a secret of at least thirty-two bytes';

const order = (state = 'paying') =>
  createMachine({ initial: 'new', states: { new: { on: { pay: state } }, [state]: {} } });

/** Checks that `mistake` throws, with a message that has the cause and the cure. */
async function expectExplained(mistake, cause, cure) {
  const error = await Promise.resolve()
    .then(mistake)
    .then(
      () => new Error('It did not fail.'),
      (thrown) => thrown,
    );
  expect(error.message).toMatch(cause);
  expect(error.message).toMatch(cure);
}

async function startEdge(options) {
  const edge = createEdge({ ...freshStorage(), listen: '127.0.0.1:0', logger: silent, ...options });
  await stopAfterTest(edge).start();
  return edge.address;
}

test('no database is given', () =>
  expectExplained(() => createRuntime({}), /"database"/, /Postgres URL.*directory/));

test('Postgres is not running', async () => {
  const database = `postgres://127.0.0.1:${await freePort()}/app`;
  await expectExplained(() => startRuntime({ database }), /reach/, /running/);
});

test('two runtimes open one directory', async () => {
  const database = { directory: freshDirectory() };
  await startRuntime({ database });
  await expectExplained(() => startRuntime({ database }), /in use/, /Postgres/);
});

test('an option is misspelt', () =>
  expectExplained(() => newRuntime({ actor: {} }), /"actor" is not an option/, /spelling/));

test('start is forgotten', () =>
  expectExplained(
    () =>
      newRuntime({ actors: { order: order() } })
        .actors.order.get('a')
        .send({ type: 'pay' }),
    /not .*started/,
    /start\(\)/,
  ));

test('the edge is down', async () => {
  const edge = `127.0.0.1:${await freePort()}`;
  const warning = new Promise((resolve) => {
    const logger = { ...silent, warn: (_, message) => resolve(message) };
    newRuntime({ logger, connection: { edge, mailbox: 'alice' } })
      .start()
      .catch(() => {});
  });
  expect(await warning).toContain(`No connection to the edge at ${edge}`);
  expect(await warning).toContain('check that the edge is running');
});

test('the token is signed with another secret', async () => {
  const edge = await startEdge({ auth: jwtAuth({ secret }) });
  const token = await signToken({ secret: `not ${secret}`, mailbox: 'alice', ttlMs: 60_000 });
  await expectExplained(
    () => startRuntime({ connection: { edge, mailbox: 'alice', token } }),
    /signature/,
    /secret/,
  );
});

test('the token is missing', async () => {
  const edge = await startEdge({ auth: jwtAuth({ secret }) });
  await expectExplained(
    () => startRuntime({ connection: { edge, mailbox: 'alice' } }),
    /token/,
    /connection\.token/,
  );
});

test('the token has a prefix, or is for another mailbox', async () => {
  const edge = await startEdge({ auth: jwtAuth({ secret }) });
  const token = await signToken({ secret, mailbox: 'alice' });
  const start = (more) => startRuntime({ connection: { edge, mailbox: 'alice', token, ...more } });
  await expectExplained(() => start({ token: `Bearer ${token}` }), /not a JWT/, /without.*Bearer/);
  await expectExplained(() => start({ mailbox: 'bob' }), /alice.*bob/, /connection\.mailbox/);
});

test('a token keeps the newline of its file, which is harmless', async () => {
  const edge = await startEdge({ auth: jwtAuth({ secret }) });
  const token = `${await signToken({ secret, mailbox: 'alice' })}\r\n`;
  const { connection } = await startRuntime({
    connection: { edge, mailbox: 'alice', token, transport: 'poll' },
  });
  expect(connection.getSnapshot().value).toBe('ready');
});

describeOnPostgres('a database URL', () => {
  test('has white space around it, which is harmless', async () => {
    const runtime = await startRuntime({ ...freshStorage(), database: ` ${databaseUrl} \r\n` });
    expect((await runtime.deadLetters.list()).items).toEqual([]);
  });
});

test('a function is put in context', async () => {
  const form = createMachine({ on: { open: { actions: assign({ onSave: () => () => {} }) } } });
  const { actors } = await startRuntime({ actors: { form } });
  await expectExplained(
    () => actors.form.get('a').apply({ type: 'open' }),
    /"onSave" is a function/,
    /data/,
  );
});

test('a route names an unknown actor', () =>
  expectExplained(
    () =>
      newRuntime({
        actors: { order: order() },
        connection: { edge: '127.0.0.1:1', mailbox: 'server' },
        routes: [route(sayHello, { actor: 'ordr', key: ({ name }) => name })],
      }),
    /"ordr".*\(order\)/,
    /Add it/,
  ));

test('a state that holds an actor is renamed', async () => {
  const storage = freshStorage();
  const old = await startRuntime({ ...storage, actors: { order: order('paying') } });
  await old.actors.order.get('a').apply({ type: 'pay' });
  await old.stop();
  const renamed = await startRuntime({ ...storage, actors: { order: order('charging') } });
  const suspended = nextNotice(renamed, 'suspended');
  await renamed.actors.order.get('a').send({ type: 'pay' });
  await expectExplained(async () => Promise.reject((await suspended).error), /paying/, /migrate/);
});

test('a call has no recipient', async () => {
  const runtime = await startRuntime({ connection: { edge: await startEdge(), mailbox: 'alice' } });
  await expectExplained(
    () => runtime.request(sayHello, {}),
    /No mailbox is named/,
    /connection\.remote/,
  );
});

test('the server has no route for a call', async () => {
  const edge = await startEdge();
  await startRuntime({ connection: { edge, mailbox: 'server' } });
  const client = await startRuntime({ connection: { edge, mailbox: 'alice', remote: 'server' } });
  await expectExplained(() => client.request(sayHello, {}), /no route/, /Add one/);
});

test('a machine that sends is run without a runtime', () => {
  const actor = createActor(createMachine({ entry: sendToServer(sayHello, {}) }));
  const failure = new Promise((_, error) => actor.subscribe({ error }));
  actor.start();
  return expectExplained(() => failure, /sendToServer/, /fromRuntime/);
});

test('a machine sends to an actor that is not registered', async () => {
  const actors = { shop: createMachine({ entry: sendToActor('ordr', 'a', { type: 'pay' }) }) };
  await expectExplained(() => newRuntime({ actors }), /"shop".*"ordr".*\(shop\)/, /Add it/);
  // A process that takes no steps may list only the actors that it uses.
  expect(newRuntime({ actors, host: false }).actors.shop).toBeDefined();
});

test('a shared setup has a sendToActor that this deployment replaces', () => {
  const actions = { tell: sendToActor('order', 'a', { type: 'pay' }) };
  const shop = setup({ actions }).createMachine({});
  expect(() => newRuntime({ actors: { shop } })).toThrow(/"order"/);
  const alone = shop.provide({ actions: { tell() {} } });
  expect(newRuntime({ actors: { alone } }).actors.alone).toBeDefined();
});

test('routes are given without a connection', async () => {
  const warnings = [];
  const logger = { ...silent, warn: (_, message) => warnings.push(message) };
  await startRuntime({ logger, routes: [handle(sayHello, () => ({}))] });
  expect(warnings).toContainEqual(expect.stringMatching(/No mail.*"connection"/));
});

test("fromRpc's function gives the message itself", async () => {
  const invoke = { src: fromRpc(sayHello, () => ({ name: 'Alice' })) };
  const { actors } = await startRuntime({ actors: { asker: createMachine({ invoke }) } });
  await expectExplained(() => actors.asker.get('a').create({}), /"name" is not/, /message/);
});

describe('a slip that the types would catch, in JavaScript:', () => {
  const pay = { type: 'pay' };
  const connected = () =>
    newRuntime({ connection: { edge: '127.0.0.1:1', mailbox: 'alice', remote: 'server' } });
  const anOrder = () => newRuntime({ actors: { order: order() } }).actors.order.get('a');

  test.each([
    ['a list of actors', () => newRuntime({ actors: [order()] }), /"actors"/, /a name/],
    ['a machine as actors', () => newRuntime({ actors: order() }), /"actors"/, /a name/],
    ['a bare route', () => newRuntime({ routes: handle(sayHello, () => {}) }), /"routes"/, /list/],
    ['a field as a key', () => route(sayHello, { actor: 'a', key: 'name' }), /"key"/, /=>/],
    [
      'a route to a machine',
      () => route(sayHello, { actor: order(), key() {} }),
      /"actor"/,
      /name/,
    ],
    ['a service as a method', () => handle(HelloService, () => {}), /method/, /Service\.method/],
    ['a method as a service', () => connected().client(sayHello), /service/, /use request/],
    ['a misspelt recipient', () => sendToServer(sayHello, {}, { too: 'b' }), /"too"/, /to, id/],
    ['a bare recipient', () => sendToServer(sayHello, {}, 'b'), /an object/, /to, id/],
    ['a misspelt timeout', () => fromRpc(sayHello, { timeout: 1 }), /"timeout"/, /timeoutMs/],
    ['no key', () => sendToActor('order', pay), /missing/, /name, key, event/],
    ['no request', () => reply({ greeting: '' }), /missing/, /request, message/],
    ['a misspelt field', () => connected().send(sayHello, { nme: '' }), /"nme"/, /only: name/],
    ['no await', () => connected().send(sayHello, Promise.resolve({})), /promise/, /Await/],
    ['a list of messages', () => connected().send(sayHello, []), /list/, /an object/],
    ['a key as input', () => anOrder().create('a'), /input/, /get\(key\)/],
    ['a state to wait for', () => anOrder().waitFor('paying'), /function/, /matches/],
    ['an observer', () => anOrder().subscribe({ next() {} }), /function/, /subscribe\(/],
    ['options under test', () => createTestActor(durable(order())), /machine/, /createTestWorld/],
    ['no time to advance', () => createTestActor(order()).advance(), /advance/, /milliseconds/],
  ])('%s', (_, mistake, cause, cure) => expectExplained(mistake, cause, cure));
});
