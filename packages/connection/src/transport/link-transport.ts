import { deferred, withDeadline } from '#base';
import { link, protocolVersion, type Outgoing } from '#wire';
import { create } from '@bufbuild/protobuf';
import type { LinkStream } from '../contract.js';
import type { Environment } from '../environment.js';
import {
  answerDeadline,
  asEdgeError,
  closedError,
  EdgeError,
  proxyLimitError,
  refusalError,
  refusesCredentials,
  withPermanence,
} from '../errors/edge-error.js';
import type { RegisteredRoute, Transport, TransportListener } from '../seams/transport.js';
import { fetchHeaders, fetchToken, withHeaders } from './credentials.js';
import { grpcLinkOpener } from './grpc-clients.js';
import { firstHeartbeat } from './heartbeat.js';
import { readArrival } from './incoming.js';
import { LinkBatches } from './link-batches.js';
import { LinkReader } from './link-reader.js';
import { LinkSession, type Frame } from './link-session.js';

interface Welcomed {
  welcome: link.Welcome;
  session: LinkSession;
  reader: LinkReader;
  batches: LinkBatches;
}

/** The link: one stream, with batches both ways. */
export class LinkTransport implements Transport {
  readonly kind = 'link';
  limits = { maxEnvelopes: 1, maxBytes: 1, maxSends: 1 };
  readonly #env: Environment;
  readonly #address: string;
  readonly #listener: TransportListener;
  readonly #closing = new AbortController();
  readonly #capabilities = deferred<readonly string[]>();
  #stream: LinkStream | undefined;
  #welcomed: Welcomed | undefined;

  constructor(env: Environment, address: string, listener: TransportListener) {
    this.#env = env;
    this.#address = address;
    this.#listener = listener;
    // It may be closed before anybody has asked for a handshake.
    this.#capabilities.promise.catch(() => {});
  }

  async connect() {
    const { settings, openLink = grpcLinkOpener(settings) } = this.#env;
    const { signal } = this.#closing;
    const headers = await fetchHeaders(settings, settings.mailbox);
    signal.throwIfAborted();
    this.#stream = await openLink(
      { address: this.#address, headers, signal },
      { frame: (frame) => this.#hear(frame), end: (error) => this.#end(asEdgeError(error)) },
    );
    if (signal.aborted) this.#stream.close();
  }

  async handshake() {
    const { settings } = this.#env;
    const { mailbox, instanceId: instance, appVersion, capabilities } = settings;
    const token = await fetchToken(settings);
    this.#closing.signal.throwIfAborted();
    const value = { mailbox, instance, protocolVersion, appVersion, capabilities, token };
    this.#stream?.write(create(link.ClientFrameSchema, { frame: { case: 'hello', value } }));
    const shared = await this.#capabilities.promise;
    const first = firstHeartbeat(this.#env);
    // Frames are taken in order, so nothing need wait for the result.
    const batch = await this.#withHeaders(first ? [first] : []);
    void this.#open.batches.send(batch);
    return shared;
  }

  /** A route that the edge has no room for still works: its calls come through the mailbox. */
  async register(all: readonly RegisteredRoute[]) {
    const directFirst = all.toSorted((a, b) => Number(b.direct) - Number(a.direct));
    const routes = directFirst.slice(0, this.#open.welcome.maxRoutes);
    await this.#ask({ case: 'register', value: { routes } });
  }

  async setEnabled(enabled: boolean) {
    await this.#ask({ case: 'setEnabled', value: { enabled } });
  }

  async send(batch: readonly Outgoing[]) {
    const ready = await this.#withHeaders(batch);
    return this.#open.batches.send(ready);
  }

  async pull(_mailbox: string, cursor: bigint, signal: AbortSignal) {
    const incoming = await this.#open.reader.pull(cursor, signal);
    this.#closing.signal.throwIfAborted();
    return incoming;
  }

  async ack(_mailbox: string, cursor: bigint) {
    await this.#ask({ case: 'ack', value: { cursor } });
  }

  async presence(mailboxes: readonly string[]) {
    const { presence } = await this.#ask({
      case: 'presence',
      value: { mailboxes: [...mailboxes] },
    });
    return presence.map(({ mailbox, instances, enabledInstances }) => ({
      mailbox,
      instances,
      enabledInstances,
    }));
  }

  close() {
    this.#stream?.close();
    this.#closing.abort(closedError());
    this.#capabilities.reject(closedError());
    this.#welcomed?.session.close();
    this.#welcomed?.reader.close();
  }

  get #open(): Welcomed {
    if (!this.#welcomed || this.#closing.signal.aborted) throw closedError();
    return this.#welcomed;
  }

  async #withHeaders(batch: readonly Outgoing[]): Promise<readonly Outgoing[]> {
    const { clock, settings } = this.#env;
    if (!settings.headers) return batch;
    const { signal } = this.#closing;
    const deadline = answerDeadline(clock, 'sendTimeoutMs', settings.sendTimeoutMs, signal);
    return withDeadline(deadline, () => withHeaders(settings, batch));
  }

  async #ask(frame: Frame): Promise<link.Result> {
    const result = await this.#open.session.ask(frame);
    if (result.refusal) throw refusalError(result.refusal);
    return result;
  }

  #hear(edgeFrame: link.EdgeFrame): void {
    const { frame } = edgeFrame;
    const now = this.#env.clock.now();
    this.#welcomed?.session.hear(edgeFrame);
    try {
      if (frame.case === 'welcome') this.#welcomed ??= this.#welcome(frame.value);
      else if (frame.case === 'reject') this.#reject(refusalError(frame.value));
      else if (frame.case === 'mail') this.#open.reader.receive(frame.value, now);
      else if (frame.case === 'direct')
        this.#listener.direct(frame.value.envelopes.map((bytes) => readArrival(bytes, now)));
    } catch (error) {
      this.#listener.lost(error);
    }
  }

  #welcome(welcome: link.Welcome): Welcomed {
    const lost = (error: unknown) => this.#listener.lost(error);
    const session = new LinkSession(this.#env, this.#stream!, lost);
    this.limits = {
      maxEnvelopes: Math.max(1, welcome.maxBatchEnvelopes),
      maxBytes: welcome.maxBatchBytes,
      // The outbox and the live calls each have half.
      maxSends: Math.max(1, Math.floor(welcome.maxBatchesInFlight / 2)),
    };
    this.#capabilities.resolve(welcome.capabilities);
    const batches = new LinkBatches(this.#env, session, welcome, lost);
    return { welcome, session, reader: new LinkReader(session), batches };
  }

  #reject(error: EdgeError): void {
    const renewable = this.#welcomed && error.code === 'TOKEN_EXPIRED';
    this.#listener.lost(renewable ? withPermanence(error, false) : error);
  }

  /** nginx resets a stream that has outgrown its limit, and gives no reason. */
  #cut({ session, batches: { window } }: Welcomed, error: EdgeError): void {
    const isReset = error.message.includes('RST_STREAM') && window.hasFilled;
    const what = `The stream was reset after ${window.sentBytes} bytes of mail had been sent on it.`;
    const reason = isReset ? proxyLimitError(what, error) : error;
    session.close(reason);
    this.#listener.lost(reason, isReset && window.hasGrown);
  }

  #end(error: EdgeError): void {
    if (this.#welcomed) return this.#cut(this.#welcomed, error);
    if (error.code !== 'UNIMPLEMENTED') {
      return this.#listener.lost(withPermanence(error, refusesCredentials(error)));
    }
    const message = `The edge at ${this.#address} has no link. Set connection.transport to "auto" or "poll", or check any proxy before it. ${error.message}`;
    this.#listener.lost(new EdgeError(error.code, message, { permanent: true, cause: error }));
  }
}
