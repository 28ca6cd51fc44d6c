import { randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { decodeEnvelope, encodeEnvelope, grpcMethod, link } from '#wire';
import grpc from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';
import { createEdge } from 'xstate-serverconn/edge';
import { freshStorage } from '../support/database.js';

export const silent = { debug() {}, info() {}, warn() {}, error() {} };
const [REQUEST, RESPONSE, EVENT] = [1, 2, 3];

const cleanUps = [];
export const afterTest = (cleanUp) => cleanUps.unshift(cleanUp);
afterEach(async () => {
  for (const cleanUp of cleanUps.splice(0)) await cleanUp();
});

export async function startEdge(options = {}) {
  const edge = createEdge({ listen: '127.0.0.1:0', logger: silent, ...freshStorage(), ...options });
  afterTest(() => edge.stop());
  await edge.start();
  return edge;
}

/** A clock that moves only when told to. */
export function manualClock() {
  let now = Date.now();
  const timers = new Set();
  return {
    now: () => now,
    setTimeout(callback, delayMs) {
      const timer = { at: now + delayMs, callback };
      timers.add(timer);
      return timer;
    },
    clearTimeout: (timer) => timers.delete(timer),
    hasTimerIn: (delayMs) => [...timers].some(({ at }) => at === now + delayMs),
    advance(ms) {
      now += ms;
      for (const timer of timers) if (timer.at <= now && timers.delete(timer)) timer.callback();
    },
  };
}

export const event = (sender, recipient, msgId = 'm', more = {}) => ({
  protocolVersion: 1,
  arkProtocolVersion: 1,
  sender,
  recipient,
  msgId,
  rpc: { kind: EVENT, service: 's', method: 'M', replyTo: sender },
  ...more,
});

export const request = (replyTo, recipient, id, more) =>
  event(replyTo.split('#')[0], recipient, id, {
    rpc: { kind: REQUEST, service: 's', method: 'M', replyTo, correlationId: id },
    ...more,
  });

export const response = (sender, recipient, id, more) =>
  event(sender, recipient, id, { rpc: { kind: RESPONSE, correlationId: id }, ...more });

export const bodyOf = (bytes) => ({ body: { value: Buffer.alloc(bytes) } });
export const idsOf = (envelopes) => envelopes.map(({ msgId }) => msgId);

const protos = fileURLToPath(new URL('../../proto', import.meta.url));
const { MailboxService } = grpc.loadPackageDefinition(
  loadSync('mailbox/v1/mailbox.proto', { includeDirs: [protos], longs: Number, defaults: true }),
).mailbox.v1;

export function channelTo({ address }, credentials = grpc.credentials.createInsecure()) {
  const client = new MailboxService(address, credentials, { 'grpc.use_local_subchannel_pool': 1 });
  afterTest(() => client.close());
  return client;
}

/** A `mailbox.v1` client that shares no code with the edge. */
export function pollClient(edge, { token, credentials } = {}) {
  const client = channelTo(edge, credentials);
  const metadata = new grpc.Metadata();
  if (token) metadata.set('authorization', `Bearer ${token}`);
  const promised = (call) =>
    new Promise((resolve, reject) => call((error, out) => (error ? reject(error) : resolve(out))));
  const call = (method, message) => promised((done) => client[method](message, metadata, done));
  const same = (bytes) => bytes;
  return {
    send: async (envelope) => (await call('Send', { envelope })).status,
    pull: (mailboxId, more) => call('Pull', { mailboxId, ...more }),
    ack: async (mailboxId, cursor) => (await call('AckUpTo', { mailboxId, cursor })).status,
    ids: async (mailboxId, more) => idsOf((await call('Pull', { mailboxId, ...more })).envelopes),
    raw: (path, bytes) =>
      promised((done) => client.makeUnaryRequest(path, same, same, bytes, metadata, done)),
  };
}

/** One link stream, frame by frame. A Buffer is written as it is. */
export function openStream(edge, { credentials, channel = channelTo(edge, credentials) } = {}) {
  const { path, requestSerialize, responseDeserialize } = grpcMethod(link.LinkService.method.open);
  const serialize = (frame) => (Buffer.isBuffer(frame) ? frame : requestSerialize(frame));
  const call = channel.makeBidiStreamRequest(path, serialize, responseDeserialize);
  afterTest(() => call.cancel());
  const unread = [];
  const lookers = new Set();
  call.on('error', () => {});
  call.on('data', ({ frame }) => {
    unread.push(frame);
    for (const look of lookers) look();
  });
  const take = (matches) =>
    new Promise((resolve) => {
      const look = () => {
        const index = unread.findIndex(matches);
        if (index < 0) return;
        lookers.delete(look);
        resolve(unread.splice(index, 1)[0].value);
      };
      lookers.add(look);
      look();
    });
  let lastId = 0;
  const stream = {
    call,
    unread,
    ended: new Promise((resolve) => call.on('status', resolve)),
    write: (name, value = {}, id = 0) => call.write({ id, frame: { case: name, value } }),
    next: (...names) => take((frame) => names.includes(frame.case)),
    ask(name, value) {
      const id = ++lastId;
      stream.write(name, value, id);
      return take((frame) => frame.case === 'result' && frame.value.id === id);
    },
    hello(mailbox, more) {
      const versions = { protocolVersion: 1, appVersion: 1 };
      stream.write('hello', { mailbox, instance: randomUUID(), ...versions, ...more });
      return stream.next('welcome', 'reject');
    },
    /** Resolves with the codes of what was refused, by index. */
    async send(envelopes, resume) {
      const batch = { envelopes: envelopes.map(encodeEnvelope), resume };
      const { refusal, refused } = await stream.ask('batch', batch);
      const codes = Object.entries(refused).map(([index, { code }]) => [index, code]);
      return refusal ?? Object.fromEntries(codes);
    },
    /** The envelopes of the next `mail` or `direct` frames, until there are this many. */
    async receive(name, count = 1) {
      const all = [];
      while (all.length < count)
        all.push(...(await stream.next(name)).envelopes.map(decodeEnvelope));
      return all;
    },
  };
  return stream;
}

/** A welcomed stream for `<mailbox>#<instance>`. With `serves`, it takes direct calls of `s/M`. */
export async function linkAs(edge, address, { serves, token, ...options } = {}) {
  const [mailbox, instance = randomUUID()] = address.split('#');
  const stream = openStream(edge, options);
  const answer = await stream.hello(mailbox, { instance, token });
  if (answer.code) throw new Error(`${answer.code}: ${answer.message}`);
  if (serves) {
    await stream.ask('register', { routes: [{ name: 's/M', direct: true }] });
    await stream.ask('setEnabled', { enabled: true });
  }
  return stream;
}
