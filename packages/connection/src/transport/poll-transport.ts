import { groupBy, ServerConnError, serverOf, sleep, waitAtMost, withDeadline } from '#base';
import {
  AckUpToRequestSchema,
  appVersionsOf,
  decodeEnvelope,
  envelopeRefusals,
  EnvelopeSchema,
  maxEnvelopeBytes,
  PullRequestSchema,
  RpcMeta_Kind as Kind,
  SendRequestSchema,
  versionRefusals,
} from '#wire';
import type { Envelope, Outgoing, Refusal, SendResponseSchema } from '#wire';
import { create, toBinary, type MessageInitShape } from '@bufbuild/protobuf';
import type { Environment } from '../environment.js';
import {
  answerDeadline,
  asEdgeError,
  closedError,
  refusalError,
  refusesCredentials,
  refusesOurVersion,
  withPermanence,
} from '../errors/edge-error.js';
import type { EdgeError } from '../errors/edge-error.js';
import type { MailboxClient } from '../options.js';
import { Slots } from '../primitives/slots.js';
import type { Transport, TransportListener } from '../seams/transport.js';
import { fetchHeaders, fetchToken, type Headers } from './credentials.js';
import { openGrpcMailbox } from './grpc-clients.js';
import { firstHeartbeat } from './heartbeat.js';
import { inSequence, readArrival } from './incoming.js';

const maxConcurrentSends = 64;
const shortestEmptyPullMs = 50;
/** An edge's database can be restored, and forget an ack, with no call of ours failing. */
const repeatAckMs = 60_000;

type Reply = Pick<MessageInitShape<typeof SendResponseSchema>, 'status'> | void;
type Invoke<R> = (options: Parameters<MailboxClient['send']>[1], extra: Headers) => Promise<R>;

interface CallDetails {
  waitMs?: number;
  signal?: AbortSignal;
  /** The envelope, for a send. */
  sent?: Uint8Array;
}

/** `mailbox.v1`: three unary calls, to our edge or to any other. */
export class PollTransport implements Transport {
  readonly kind = 'poll';
  readonly limits = { maxEnvelopes: 256, maxBytes: maxEnvelopeBytes, maxSends: maxConcurrentSends };
  readonly #env: Environment;
  readonly #address: string;
  readonly #listener: TransportListener;
  readonly #closing = new AbortController();
  readonly #slots = new Slots(maxConcurrentSends);
  #client!: MailboxClient;
  #authorization: Headers = {};
  #checking = false;
  #lastAck: { cursor: bigint; atMs: number } | undefined;

  constructor(env: Environment, address: string, listener: TransportListener) {
    this.#env = env;
    this.#address = address;
    this.#listener = listener;
  }

  async connect() {
    const { settings } = this.#env;
    const { edge } = settings;
    this.#client =
      typeof edge === 'object' && 'pull' in edge
        ? edge
        : await openGrpcMailbox(this.#address, settings, this.#closing.signal);
  }

  async handshake() {
    const token = await fetchToken(this.#env.settings);
    if (token) this.#authorization = { authorization: `Bearer ${token}` };
    await this.#greet();
    await this.#probe().catch((error: EdgeError) => {
      // The token is fresh, so asking for another would not help.
      throw refusesCredentials(error) ? withPermanence(error, true) : error;
    });
    return [];
  }

  async register() {}

  async setEnabled() {}

  async send(batch: readonly Outgoing[]) {
    const refused = new Map<number, Refusal>();
    const lanes = groupBy(batch.entries(), ([, { recipient }]) => recipient);
    await Promise.all([...lanes.values()].map((lane) => this.#sendLane(lane, refused)));
    return refused;
  }

  async pull(mailboxId: string, cursor: bigint, signal: AbortSignal, waitMs?: number) {
    const { clock, settings, peerVersions } = this.#env;
    const [maxEnvelopes, waitTimeoutMs] = [
      settings.pullMaxEnvelopes,
      waitMs ?? settings.pullWaitMs,
    ];
    const request = create(PullRequestSchema, { mailboxId, cursor, maxEnvelopes, waitTimeoutMs });
    const startedAt = clock.now();
    const response = await this.#call(
      settings.mailbox,
      (options) => this.#client.pull(request, options),
      { waitMs: waitTimeoutMs, signal },
    );
    const received = (response?.envelopes ?? []).map((each) =>
      readArrival(toBinary(EnvelopeSchema, create(EnvelopeSchema, each)), clock.now()),
    );
    const incoming = inSequence(received, cursor);
    for (const { envelope } of settings.acceptAppVersions.length > 0 ? incoming : [])
      peerVersions.set(envelope.sender, envelope.arkProtocolVersion);
    if (incoming.length === 0 && mailboxId === settings.mailbox) this.#repeatAck();
    // An edge that does not wait would have us spin.
    const restMs = Math.min(shortestEmptyPullMs, waitTimeoutMs) - (clock.now() - startedAt);
    if (incoming.length === 0 && restMs > 0) await sleep(clock, restMs, signal);
    return incoming;
  }

  async ack(mailboxId: string, cursor: bigint) {
    const request = create(AckUpToRequestSchema, { mailboxId, cursor });
    const { clock, settings } = this.#env;
    if (mailboxId === settings.mailbox) this.#lastAck = { cursor, atMs: clock.now() };
    await this.#call(settings.mailbox, (options) => this.#client.ackUpTo(request, options));
  }

  async presence(): Promise<never> {
    throw new ServerConnError(
      'LINK_REQUIRED',
      'Presence is known only over the link, and this connection polls. Use an edge that has the link, with transport "auto" or "link".',
    );
  }

  close() {
    this.#closing.abort(closedError());
  }

  /** An operator of wavelength lets a client pull once it has heard from it. The probe shows what came of it. */
  async #greet() {
    const { clock, settings } = this.#env;
    const first = firstHeartbeat(this.#env);
    if (!first) return;
    const sending = this.#invoke(
      first.recipient,
      this.#sendOf(first),
      'sendTimeoutMs',
      settings.sendTimeoutMs,
    );
    await waitAtMost(clock, settings.handshakeTimeoutMs / 2, sending, this.#closing.signal);
  }

  #repeatAck() {
    const { clock, settings } = this.#env;
    if (!this.#lastAck || clock.now() - this.#lastAck.atMs < repeatAckMs) return;
    this.ack(settings.mailbox, this.#lastAck.cursor).catch(() => {});
  }

  async #sendLane(lane: [number, Outgoing][], refused: Map<number, Refusal>) {
    if (!(await this.#slots.acquire('send', this.#closing.signal))) throw closedError();
    let blocked: Refusal | undefined;
    for (const [index, outgoing] of lane) {
      const refusal = blocked ?? (await this.#sendOne(outgoing));
      if (refusal) refused.set(index, refusal);
      if (refusal && !refusal.permanent) blocked = refusal;
    }
    this.#slots.release('send');
  }

  #sendOf({ bytes }: Outgoing): Invoke<Reply> {
    return async (options, extra) => {
      const envelope = decodeEnvelope(bytes);
      Object.assign(envelope.headers, extra);
      // Whoever gets it takes the time that is left from these two, whatever our clock says.
      if (envelope.expiresAtUnixMs > 0n) envelope.createdAtUnixMs = BigInt(this.#env.clock.now());
      const sendAs = (arkProtocolVersion: number) => {
        const request = create(SendRequestSchema, {
          envelope: { ...envelope, arkProtocolVersion },
        });
        return this.#client.send(request, options);
      };
      const [ours, theirs] = [envelope.arkProtocolVersion, this.#versionFor(envelope)];
      const reply = await sendAs(theirs);
      // An edge that has retired the reader's version has not refused ours.
      const isRetired = theirs !== ours && versionRefusals.includes(refusalIn(reply)?.code ?? '');
      return isRetired ? sendAs(ours) : reply;
    };
  }

  /** Our edge picks the reader's version itself. For any other, we go by what that reader last sent us. */
  #versionFor(envelope: Envelope): number {
    const { peerVersions, settings } = this.#env;
    const { recipient, rpc, arkProtocolVersion } = envelope;
    const version =
      peerVersions.get(recipient) ?? peerVersions.get(serverOf(recipient, settings.mailbox));
    const isSpoken = version !== undefined && appVersionsOf(envelope).includes(version);
    return isSpoken && rpc?.kind !== Kind.RESPONSE ? version : arkProtocolVersion;
  }

  async #sendOne(outgoing: Outgoing): Promise<Refusal | undefined> {
    try {
      await this.#call(outgoing.recipient, this.#sendOf(outgoing), { sent: outgoing.bytes });
      return undefined;
    } catch (error) {
      const { code, message } = asEdgeError(error);
      // gRPC's own size limit, which only its wording tells from an edge that is busy.
      if (code === 'RESOURCE_EXHAUSTED' && message.includes('larger than max')) {
        return { code: 'ENVELOPE_TOO_LARGE', message, permanent: true };
      }
      // Mail in our own version stays in the outbox, for after our upgrade or the edge's.
      const isOutdated =
        versionRefusals.includes(code) &&
        !refusesOurVersion({ code }, outgoing.bytes, this.#env.settings);
      return { code, message, permanent: isOutdated || envelopeRefusals.includes(code) };
    }
  }

  async #call<R extends Reply>(
    recipient: string,
    invoke: Invoke<R>,
    { waitMs = 0, signal = this.#closing.signal, sent }: CallDetails = {},
  ): Promise<R> {
    const timeoutMs = this.#env.settings.sendTimeoutMs + waitMs;
    const response = await this.#invoke(
      recipient,
      invoke,
      'sendTimeoutMs',
      timeoutMs,
      signal,
    ).catch((error: unknown) => {
      if (!signal.aborted) this.#check();
      throw error;
    });
    const refusal = refusalIn(response);
    if (!refusal) return response;
    const isOurs = !sent || refusesOurVersion(refusal, sent, this.#env.settings);
    if (refusal.permanent && isOurs) this.#listener.lost(refusal);
    else if (refusesCredentials(refusal)) this.#check();
    throw refusal;
  }

  /** One failed call may concern one recipient. The edge is lost only if a probe fails too. */
  #check() {
    if (this.#checking) return;
    this.#checking = true;
    this.#probe().then(
      () => (this.#checking = false),
      (error: unknown) => this.#listener.lost(error),
    );
  }

  /** An ack of nothing shows that the edge is there, and that it lets us at our mailbox. */
  async #probe() {
    const { mailbox, handshakeTimeoutMs } = this.#env.settings;
    const request = create(AckUpToRequestSchema, { mailboxId: mailbox, cursor: 0n });
    const invoke: Invoke<Reply> = (options) => this.#client.ackUpTo(request, options);
    const response = await this.#invoke(mailbox, invoke, 'handshakeTimeoutMs', handshakeTimeoutMs)
      // An edge that objects to the zero has answered all the same.
      .catch((error: EdgeError) =>
        error.code === 'INVALID_ARGUMENT' ? {} : Promise.reject(error),
      );
    const refusal = refusalIn(response);
    if (refusal && (refusal.permanent || refusesCredentials(refusal))) throw refusal;
  }

  async #invoke<R>(
    recipient: string,
    invoke: Invoke<R>,
    setting: string,
    timeoutMs: number,
    cancel = this.#closing.signal,
  ): Promise<R> {
    const { clock, settings } = this.#env;
    const deadline = answerDeadline(clock, setting, timeoutMs, this.#closing.signal, cancel);
    return withDeadline(deadline, async ({ signal }) => {
      const extra = await fetchHeaders(settings, recipient);
      signal.throwIfAborted();
      return invoke({ signal, headers: { ...this.#authorization, ...extra } }, extra);
    }).catch((error: unknown) => Promise.reject(asEdgeError(error)));
  }
}

/** Permanent where the connection cannot go on. */
function refusalIn(response: Reply): EdgeError | undefined {
  const status = response?.status;
  if (!status || status.ok) return undefined;
  const { code = '', message = '', supportedMailboxVersions, supportedArkVersions } = status;
  return refusalError({
    code,
    message,
    permanent: versionRefusals.includes(code),
    supportedProtocolVersions: supportedMailboxVersions,
    supportedAppVersions: supportedArkVersions,
  });
}
