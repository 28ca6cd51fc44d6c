import { toBinary, create, type MessageInitShape } from '@bufbuild/protobuf';
import {
  AckUpToRequestSchema,
  decodeEnvelope,
  envelopeRefusals,
  EnvelopeSchema,
  groupBy,
  maxEnvelopeBytes,
  PullRequestSchema,
  SendRequestSchema,
  ServerConnError,
  sleep,
  versionRefusals,
} from '#protocol';
import type {
  Outgoing,
  Refusal,
  SendResponseSchema,
  Transport,
  TransportListener,
} from '#protocol';
import type { Environment } from '../environment.js';
import type { MailboxClient } from '../options.js';
import { Slots } from '../primitives/slots.js';
import { fetchHeaders, fetchToken, type Headers } from './credentials.js';
import {
  asEdgeError,
  closedError,
  refusalError,
  refusesCredentials,
  withPermanence,
  type EdgeError,
} from './edge-error.js';
import { openGrpcMailbox } from './grpc-clients.js';
import { inSequence, readIncoming } from './incoming.js';
import { within } from './within.js';

const maxConcurrentSends = 64;
const shortestEmptyPullMs = 50;

type Reply = Pick<MessageInitShape<typeof SendResponseSchema>, 'status'> | void;
type Invoke<R> = (options: Parameters<MailboxClient['send']>[1], extra: Headers) => Promise<R>;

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

  async pull(mailboxId: string, cursor: bigint, signal: AbortSignal) {
    const { clock, settings } = this.#env;
    const { pullMaxEnvelopes: maxEnvelopes, pullWaitMs: waitTimeoutMs } = settings;
    const request = create(PullRequestSchema, { mailboxId, cursor, maxEnvelopes, waitTimeoutMs });
    const startedAt = clock.now();
    const response = await this.#call(
      settings.mailbox,
      (options) => this.#client.pull(request, options),
      { waitMs: waitTimeoutMs, signal },
    );
    const received = (response?.envelopes ?? []).map((each) =>
      readIncoming(toBinary(EnvelopeSchema, create(EnvelopeSchema, each))),
    );
    const incoming = inSequence(received, cursor);
    // An edge that does not wait would have us spin.
    const restMs = Math.min(shortestEmptyPullMs, waitTimeoutMs) - (clock.now() - startedAt);
    if (incoming.length === 0 && restMs > 0) await sleep(clock, restMs, signal);
    return incoming;
  }

  async ack(mailboxId: string, cursor: bigint) {
    const request = create(AckUpToRequestSchema, { mailboxId, cursor });
    await this.#call(this.#env.settings.mailbox, (options) =>
      this.#client.ackUpTo(request, options),
    );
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

  async #sendOne({ recipient, bytes }: Outgoing): Promise<Refusal | undefined> {
    try {
      await this.#call(recipient, (options, extra) => {
        const envelope = decodeEnvelope(bytes);
        Object.assign(envelope.headers, extra);
        return this.#client.send(create(SendRequestSchema, { envelope }), options);
      });
      return undefined;
    } catch (error) {
      const { code, message } = asEdgeError(error);
      // gRPC's own size limit, which only its wording tells from an edge that is busy.
      if (code === 'RESOURCE_EXHAUSTED' && message.includes('larger than max')) {
        return { code: 'ENVELOPE_TOO_LARGE', message, permanent: true };
      }
      return { code, message, permanent: envelopeRefusals.includes(code) };
    }
  }

  async #call<R extends Reply>(
    recipient: string,
    invoke: Invoke<R>,
    { waitMs = 0, signal = this.#closing.signal } = {},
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
    if (refusal.permanent) this.#listener.lost(refusal);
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
    const limit = { clock, setting, timeoutMs, signals: [this.#closing.signal, cancel] };
    return within(limit, async (signal) => {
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
  const { code = '', message = '' } = status;
  return refusalError({ code, message, permanent: versionRefusals.includes(code) });
}
