import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import grpc from '@grpc/grpc-js';
import { exportJWK, generateKeyPair, SignJWT, UnsecuredJWT } from 'jose';
import { createEdge, jwtAuth, mtlsAuth, signToken, StatusError } from 'xstate-serverconn/edge';
import { hasOpenssl, issueCertificate } from '../support/certificates.js';
import { describeWhere, freshDirectory } from '../support/database.js';
import * as harness from './harness.js';

const { event, idsOf, linkAs, manualClock, openStream, pollClient } = harness;
const { request, response, silent, startEdge } = harness;
const { PERMISSION_DENIED, UNAUTHENTICATED, UNAVAILABLE } = grpc.status;

const secret = 'a secret that is only for these tests';
const tokenFor = (mailbox, more) => signToken({ secret, mailbox, ...more });
const guardedEdge = (more) => startEdge({ auth: jwtAuth({ secret }), ...more });

test.each([
  ['no auth beyond loopback', { listen: '0.0.0.0:0' }, 'loopback only'],
  ['no auth beyond loopback, even with tls: false', { listen: '[::]:0', tls: false }, 'loopback'],
  ['auth without TLS beyond loopback', { listen: '0.0.0.0:0', auth: () => {} }, 'set it to false'],
  ['mtlsAuth without an authority', { auth: mtlsAuth() }, 'tls.ca'],
  ['a path in place of PEM', { tls: { cert: 'cert.pem', key: 'key.pem' } }, 'not its path'],
  ['a misspelt limit', { limits: { maxStream: 1 } }, 'Check its spelling'],
  ['an address without a port', { listen: 'localhost' }, 'host:port'],
])('createEdge refuses %s', (_, options, message) => {
  expect(() => createEdge({ database: 'postgres://localhost/x', ...options })).toThrow(message);
});

test('weak token settings are refused', () => {
  expect(() => jwtAuth({ secret: 'short' })).toThrow('32 bytes');
  expect(() => jwtAuth({ jwksUrl: 'https://localhost/keys' })).toThrow('"audience" is required');
});

test('an edge without auth says that it trusts everyone', async () => {
  const warnings = [];
  await startEdge({ logger: { ...silent, warn: (_, message) => warnings.push(message) } });
  expect(warnings).toEqual([expect.stringContaining('trusts everyone')]);
});

test('a missing, forged, unsigned, endless or expired token is refused on both services', async () => {
  const clock = manualClock();
  const edge = await guardedEdge({ clock });
  const tokens = [
    undefined,
    'nonsense',
    await signToken({ secret: `not ${secret}`, mailbox: 'a' }),
    new UnsecuredJWT({ sub: 'a' }).setExpirationTime('1h').encode(),
    await new SignJWT({ sub: 'a' }).setProtectedHeader({ alg: 'HS256' }).sign(Buffer.from(secret)),
    await tokenFor('a', { ttlMs: 1 }),
  ];
  clock.advance(120_000);
  for (const token of tokens) {
    const client = pollClient(edge, { token });
    for (const call of [
      () => client.send(event('a', 'b')),
      () => client.pull('a'),
      () => client.ack('a', 1),
    ]) {
      await expect(call()).rejects.toMatchObject({ code: UNAUTHENTICATED });
    }
    const rejected = await openStream(edge).hello('a', { token });
    expect(rejected).toMatchObject({ code: 'UNAUTHENTICATED', permanent: true });
  }
});

test.each([
  [undefined, 30],
  [5000, 5],
  [0, 0],
])(
  'with a clockToleranceMs of %s, exp and nbf may be %d s off',
  async (clockToleranceMs, seconds) => {
    const clock = manualClock();
    const edge = await startEdge({ auth: jwtAuth({ secret, clockToleranceMs }), clock });
    const now = Math.floor(clock.now() / 1000);
    const outcomes = async (claims) => {
      const token = await new SignJWT({ sub: 'a', exp: now + 3600, ...claims })
        .setProtectedHeader({ alg: 'HS256' })
        .sign(Buffer.from(secret));
      const pulled = await pollClient(edge, { token })
        .pull('a')
        .catch((error) => error);
      return [(await openStream(edge).hello('a', { token })).code, pulled.code];
    };
    for (const within of [{ exp: now - seconds + 1 }, { nbf: now + seconds }])
      expect(await outcomes(within)).toEqual([undefined, undefined]);
    for (const past of [{ exp: now - seconds }, { nbf: now + seconds + 1 }])
      expect(await outcomes(past)).toEqual(['UNAUTHENTICATED', UNAUTHENTICATED]);
  },
);

test('a stream that a late token opened ends with the tolerance', async () => {
  const clock = manualClock();
  const token = await tokenFor('a', { ttlMs: 1 });
  const edge = await guardedEdge({ clock });
  clock.advance(20_000);
  const stream = await linkAs(edge, 'a', { token });
  clock.advance(5000);
  expect(await stream.send([event('a', 'b')])).toEqual({});
  clock.advance(20_000);
  expect(await stream.next('reject')).toMatchObject({ code: 'TOKEN_EXPIRED' });
});

test('auth is given the recipient of a Send as it was written, and none otherwise', async () => {
  const recipients = [];
  const auth = ({ mailbox, recipient }) => (recipients.push(recipient), { mailbox });
  const edge = await startEdge({ auth, servers: ['server'] });
  const client = pollClient(edge);
  for (const recipient of ['b', 'server:a']) await client.send(event('a', recipient));
  await client.pull('a');
  await client.ack('a', 1);
  await (await linkAs(edge, 'a')).send([event('a', 'b')]);
  expect(recipients).toEqual(['b', 'server:a', undefined, undefined, undefined]);
});

test('a caller reads and acks only its own mailbox and reply addresses', async () => {
  const edge = await guardedEdge();
  const token = await tokenFor('a');
  const client = pollClient(edge, { token });
  for (const address of ['b', 'A', 'a:b', 'ab', 'b#a']) {
    await expect(client.pull(address)).rejects.toMatchObject({ code: PERMISSION_DENIED });
    await expect(client.ack(address, 1)).rejects.toMatchObject({ code: PERMISSION_DENIED });
  }
  for (const address of ['a', 'a#1']) expect((await client.pull(address)).status.ok).toBe(true);
  const rejected = await openStream(edge).hello('b', { token });
  expect(rejected).toMatchObject({ code: 'PERMISSION_DENIED', permanent: true });
});

test('a caller sends only as itself, with its own reply_to, within sendTo, but may answer', async () => {
  const edge = await guardedEdge();
  const token = await tokenFor('a', { sendTo: ['server'] });
  const [client, stream] = [pollClient(edge, { token }), await linkAs(edge, 'a', { token })];
  const forbidden = [
    { ...request('b#1', 'server', 'r'), sender: 'a' },
    event('a', 'b'),
    event('a', 'b#1'),
    request('a#1', 'b', 'r'),
  ];
  for (const envelope of forbidden) {
    expect((await client.send(envelope)).code).toBe('ENVELOPE_FORBIDDEN');
    expect(await stream.send([envelope])).toEqual({ 0: 'ENVELOPE_FORBIDDEN' });
  }
  await expect(client.send(event('b', 'server'))).rejects.toMatchObject({
    code: PERMISSION_DENIED,
  });
  expect(await stream.send([event('b', 'server')])).toEqual({ 0: 'ENVELOPE_FORBIDDEN' });
  expect(await stream.send([event('a', 'server'), response('a', 'b', 'answer')])).toEqual({});
  expect(await pollClient(edge, { token: await tokenFor('b') }).ids('b')).toEqual(['answer']);
});

test('a caller cannot answer a call made to another, nor see who is beyond its sendTo', async () => {
  const edge = await guardedEdge();
  const server = await linkAs(edge, 'server', { serves: true, token: await tokenFor('server') });
  const client = await linkAs(edge, 'client#1', { token: await tokenFor('client') });
  const third = await linkAs(edge, 'third', {
    token: await tokenFor('third', { sendTo: ['server'] }),
  });
  await client.send([request('client#1', 'server', 'r')]);
  const answers = ['server', 'third'].map((sender) => response(sender, 'client#1', 'r'));
  expect(await third.send(answers)).toEqual({ 0: 'ENVELOPE_FORBIDDEN' });
  expect(await client.receive('direct')).toMatchObject([{ sender: 'third' }]);
  expect((await third.ask('presence', { mailboxes: ['client'] })).presence).toEqual([]);

  server.call.cancel();
  const next = pollClient(edge, { token: await tokenFor('server') });
  expect(await next.ids('server', { waitTimeoutMs: 30_000 })).toEqual(['r']);
});

test('a Hello with a bad token leaves the live instance alone', async () => {
  const edge = await guardedEdge();
  const live = await linkAs(edge, 'a#1', { token: await tokenFor('a') });
  for (const token of ['bad', await tokenFor('b')]) {
    expect((await openStream(edge).hello('a', { instance: '1', token })).permanent).toBe(true);
  }
  await live.send([response('a', 'a#1', 'still here')]);
  expect(idsOf(await live.receive('direct'))).toEqual(['still here']);
});

test('a stream does not outlive its token', async () => {
  const clock = manualClock();
  const token = await tokenFor('a', { ttlMs: 1000 });
  const stream = await linkAs(await guardedEdge({ clock }), 'a', { token });
  clock.advance(40_000);
  expect(await stream.next('reject')).toMatchObject({ code: 'TOKEN_EXPIRED', permanent: false });
});

test('the user’s function may refuse; its failures let nobody in, and leak no token', async () => {
  const logged = [];
  const answers = {
    'token-1': () => undefined,
    'token-2': () => Promise.reject(new StatusError('PERMISSION_DENIED', 'Banned.')),
    'token-3': () => Promise.reject(new Error('No answer about token-3.')),
    'token-4': () => ({ mailbox: 'a', sendto: [] }),
  };
  const logger = { ...silent, warn: (fields) => logged.push(fields.error) };
  const edge = await startEdge({ auth: ({ token }) => answers[token](), logger });
  const rejects = [];
  for (const token in answers) rejects.push(await openStream(edge).hello('a', { token }));
  expect(rejects.map(({ code, permanent }) => [code, permanent])).toEqual([
    ['UNAUTHENTICATED', true],
    ['PERMISSION_DENIED', true],
    ['AUTH_UNAVAILABLE', false],
    ['AUTH_UNAVAILABLE', false],
  ]);
  expect(logged).toEqual(['No answer about [token].', expect.stringContaining('"sendto"')]);
  const failed = pollClient(edge, { token: 'token-3' }).pull('a');
  await expect(failed).rejects.toMatchObject({ code: UNAVAILABLE });
});

test('keys come from a JWKS, whose outage is not a permanent refusal', async () => {
  const { publicKey, privateKey } = await generateKeyPair('ES256');
  const keys = JSON.stringify({ keys: [await exportJWK(publicKey)] });
  let status = 503;
  const server = createServer((_, out) => out.writeHead(status, { connection: 'close' }).end(keys));
  harness.afterTest(() => server.close());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const jwksUrl = `http://127.0.0.1:${server.address().port}`;
  const edge = await startEdge({ auth: jwtAuth({ jwksUrl, issuer: 'us', audience: 'edge' }) });
  const hello = async (aud) => {
    const jwt = new SignJWT({ sub: 'a', iss: 'us', aud }).setProtectedHeader({ alg: 'ES256' });
    return openStream(edge).hello('a', {
      token: await jwt.setExpirationTime('1h').sign(privateKey),
    });
  };
  expect(await hello('edge')).toMatchObject({ code: 'AUTH_UNAVAILABLE', permanent: false });
  status = 200;
  expect(await hello('edge')).toHaveProperty('maxRoutes');
  expect(await hello('another')).toMatchObject({ code: 'UNAUTHENTICATED', permanent: true });
});

describeWhere(hasOpenssl, 'openssl')('TLS', () => {
  const directory = freshDirectory();
  const issue = (name, authority) => issueCertificate(directory, name, authority);

  test('with mtlsAuth, the mailbox is the name in a certificate that the authority signed', async () => {
    const { cert: ca } = issue('authority');
    const tls = { ...issue('edge', 'authority'), ca };
    const edge = await startEdge({ listen: 'localhost:0', tls, auth: mtlsAuth() });
    const as = ({ key, cert }) => ({ credentials: grpc.credentials.createSsl(ca, key, cert) });
    const alice = as(issue('alice', 'authority'));
    expect(await (await linkAs(edge, 'alice', alice)).send([event('alice', 'alice')])).toEqual({});
    expect(await pollClient(edge, alice).ids('alice')).toEqual(['m']);
    const asAnother = pollClient(edge, alice).pull('bob');
    await expect(asAnother).rejects.toMatchObject({ code: PERMISSION_DENIED });
    for (const stranger of [as(issue('alice')), as({}), {}]) {
      const refused = pollClient(edge, stranger).pull('alice');
      await expect(refused).rejects.toMatchObject({ code: UNAVAILABLE });
    }
  });

  describe.each([
    ['link', (edge, options) => linkAs(edge, 'alice', options)],
    ['poll', (edge, options) => pollClient(edge, options).pull('alice')],
  ])('over %s', (_, call) => {
    /** The fingerprints that `auth` is given for a client that shows `cert`. */
    async function shownTo(tls, { key, cert }, ca = tls.cert) {
      let shown;
      const auth = ({ mailbox, certificate, unverifiedCertificate }) => {
        shown = {
          verified: certificate?.fingerprint256,
          unverified: unverifiedCertificate?.fingerprint256,
        };
        return { mailbox };
      };
      const edge = await startEdge({ listen: 'localhost:0', tls, auth });
      await call(edge, { credentials: grpc.credentials.createSsl(ca, key, cert) });
      return shown;
    }
    const fingerprintOf = ({ cert }) => new X509Certificate(cert).fingerprint256;

    test('without tls.ca, a self-signed certificate is given as unverified, and none is needed', async () => {
      const [tls, alice] = [issue('edge'), issue('alice')];
      expect(await shownTo(tls, alice)).toEqual({ unverified: fingerprintOf(alice) });
      expect(await shownTo(tls, {})).toEqual({});
    });

    test('with tls.ca, a certificate that it signed is given as verified', async () => {
      const { cert: ca } = issue('authority');
      const [tls, alice] = [{ ...issue('edge', 'authority'), ca }, issue('alice', 'authority')];
      expect(await shownTo(tls, alice, ca)).toEqual({ verified: fingerprintOf(alice) });
    });
  });
});
