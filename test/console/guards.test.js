import { createConsole } from 'xstate-serverconn/console';
import { newShop } from '../cli/shop.js';
import { freshDirectory } from '../support/database.js';
import { silent, startRuntime } from '../support/runtimes.js';
import { serve } from './serve.js';

// Serving the page, or refusing to, never opens the database.
const unopened = () => ({ database: { directory: freshDirectory() } });
const password = 'only for these tests';
const basic = (secret) => ({ authorization: `Basic ${btoa(`me:${secret}`)}` });
const statusesOf = (ask, path, all) =>
  Promise.all(all.map(async (headers) => (await ask(path, { headers })).status));

test('without auth, it serves loopback under a loopback name, and nobody else', async () => {
  const handler = createConsole(unopened());
  const ask = await serve(handler);
  const hosts = ['localhost:80', '[::1]', 'rebound.example', 'localhost.example', '192.0.2.1'];
  expect(
    await statusesOf(
      ask,
      '/',
      hosts.map((host) => ({ host })),
    ),
  ).toEqual([200, 200, 403, 403, 403]);
  expect(await statusesOf(ask, '/', [{ 'x-forwarded-for': '192.0.2.1' }])).toEqual([403]);

  const asIfRemote = await serve((request, response) => {
    Object.defineProperty(request.socket, 'remoteAddress', { value: '192.0.2.1' });
    handler(request, response);
  });
  expect(await asIfRemote('/')).toMatchObject({
    status: 403,
    body: { message: expect.stringContaining('"auth"') },
  });
});

test('another site can link to the page, and can neither read nor change anything', async () => {
  const runtime = await startRuntime({ actors: newShop().actors });
  await runtime.actors.order.get('a').apply({ type: 'place' });
  const ask = await serve(createConsole({ runtime }));
  const body = { type: 'order', key: 'a' };
  const strangers = [
    { origin: 'https://other.example' },
    { origin: 'http://127.0.0.1:1' },
    { origin: 'null' },
    { 'sec-fetch-site': 'cross-site' },
    { 'sec-fetch-site': 'same-site' },
  ];
  for (const headers of strangers) {
    expect((await ask('/api/pause', { headers, body })).status).toBe(403);
    expect((await ask('/api/overview', { headers })).status).toBe(403);
  }
  expect(
    (await ask('/api/pause', { headers: { 'content-type': 'text/plain' }, body })).status,
  ).toBe(400);
  expect((await ask('/api/pause?type=order&key=a')).status).toBe(404);
  expect((await ask.read('actor', body)).status).toBe('active');

  const page = await ask('/', { headers: { 'sec-fetch-site': 'cross-site' } });
  expect(page.headers['content-security-policy']).toMatch(
    /default-src 'none'.*frame-ancestors 'none'/,
  );
  await ask('/api/pause', { headers: { origin: ask.origin }, body });
  expect((await ask.read('actor', body)).status).toBe('paused');

  const large = await ask('/api/send', { body: { ...body, event: 'x'.repeat(5e6) } });
  expect(large).toMatchObject({
    status: 413,
    body: { message: expect.stringContaining('4194304') },
  });
  expect((await ask('/api/actor?type=order&key=%00')).status).toBe(400);
  expect((await ask('/api/constructor')).status).toBe(404);
});

test('a password is asked for, under the listed host names', async () => {
  const ask = await serve(
    createConsole(unopened(), { auth: { password }, hosts: ['Ops.example'] }),
  );
  const statuses = await statusesOf(ask, '/app.js', [
    {},
    basic('wrong'),
    { ...basic(password), host: 'ops.example', 'x-forwarded-for': '192.0.2.1' },
    { ...basic(password), host: 'rebound.example' },
  ]);
  expect(statuses).toEqual([401, 401, 200, 403]);
});

test('after ten wrong passwords, even the right one has to wait', async () => {
  const ask = await serve(createConsole(unopened(), { auth: { password } }));
  const guesses = Array.from({ length: 10 }, (_, n) => basic(`wrong ${n}`));
  expect(await statusesOf(ask, '/app.js', guesses)).toEqual(Array(10).fill(401));
  expect(await ask('/app.js', { headers: basic(password) })).toMatchObject({
    status: 429,
    body: { code: 'TOO_MANY_GUESSES' },
  });
});

test('your own check admits only on true, and its error is not shown', async () => {
  const auth = async ({ headers }) => JSON.parse(headers.verdict);
  const ask = await serve(createConsole(unopened(), { auth, logger: silent }));
  const verdicts = ['true', 'false', '"yes"'].map((verdict) => ({ verdict }));
  expect(await statusesOf(ask, '/', verdicts)).toEqual([200, 403, 403]);
  const failed = await ask('/', { headers: { verdict: 'secret' } });
  expect([failed.status, failed.body.message]).toEqual([
    500,
    'The console failed. Its log says why.',
  ]);
});

test('mounted under a path, it leaves the rest to the application', async () => {
  const handler = createConsole(unopened(), { basePath: '/admin/ops/' });
  const ask = await serve((request, response) =>
    handler(request, response, () => response.end('app')),
  );
  expect((await ask('/admin/ops')).headers.location).toBe('./ops/');
  expect((await ask('/admin/ops/')).body).toContain('app.js');
  expect((await ask('/admin/opsx')).body).toBe('app');
});

test('options that would be unsafe or useless are refused at once', () => {
  expect(() => createConsole(unopened(), { hosts: ['ops.example'] })).toThrow('no "auth"');
  expect(() => createConsole(unopened(), { auth: { password: '' } })).toThrow('12 characters');
  expect(() => createConsole({ runtime: {} })).toThrow('createRuntime');
  expect(() => createConsole({})).toThrow('"database" is required');
});
