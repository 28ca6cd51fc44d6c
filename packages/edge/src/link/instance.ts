import { mailboxProblem, quote } from '#base';
import { maxEnvelopeBytes, type link, type Refusal } from '#wire';
import type { MessageInitShape } from '@bufbuild/protobuf';
import type { Caller } from '../authenticate.js';
import type { EdgeContext } from '../context.js';
import { describeLimit } from '../limits.js';
import { toCursor } from '../mail/storage.js';
import { permanent, storeRefusal } from '../refusals.js';
import { DirectCalls } from '../switchboard/direct-calls.js';
import type { Outlet } from '../switchboard/outlet.js';
import type { Line } from '../switchboard/switchboard.js';
import { Batches, type BatchResult } from './batches.js';
import { MailPusher, pushReplies } from './pushers.js';

export type Result = BatchResult &
  Pick<Exclude<MessageInitShape<typeof link.ResultSchema>, link.Result>, 'presence'>;

/** The stream that an instance is on. */
interface Carrier {
  readonly serial: number;
  readonly outlet: Outlet;
  end(refusal: Refusal): void;
}

/** One process of a mailbox, from its Welcome until its stream ends. */
export class Instance implements Line {
  readonly mailbox: string;
  readonly serial: number;
  readonly outlet: Outlet;
  readonly calls: DirectCalls;
  readonly #batches: Batches;
  readonly #pusher: MailPusher;
  readonly #left = new AbortController();
  #directRoutes = new Set<string>();
  #enabled = false;
  #ackedTo = 0;

  constructor(
    private readonly context: EdgeContext,
    readonly caller: Caller,
    readonly address: string,
    private readonly carrier: Carrier,
  ) {
    this.mailbox = caller.mailbox;
    ({ serial: this.serial, outlet: this.outlet } = carrier);
    this.calls = new DirectCalls(context.settings.limits.maxDirectCalls);
    this.#batches = new Batches(context, caller, this);
    this.#pusher = new MailPusher(context, this.mailbox, this.outlet);
  }

  /** Resolves once other edges can know of it. */
  join(): Promise<void> {
    this.context.switchboard.add(this);
    this.context.monitor.linked(this.mailbox, this.address);
    void pushReplies(this.context, this.address, this.outlet, this.#left.signal);
    return this.context.presence.set(this.address, false);
  }

  leave(): void {
    this.#left.abort();
    this.#pusher.stop();
    this.context.switchboard.remove(this);
    this.context.monitor.unlinked(this.mailbox, this.address);
    void this.context.presence.set(this.address, undefined);
  }

  takesCalls(route: string): boolean {
    return this.#enabled && this.#directRoutes.has(route);
  }

  /** For a database that may have been restored under a link that stayed open. */
  repeatAck(): void {
    if (this.#ackedTo > 0) this.context.mailboxes.ack(this.mailbox, this.#ackedTo).catch(() => {});
  }

  end(refusal: Refusal): void {
    this.carrier.end(refusal);
  }

  /** Does what a frame asks. It takes effect at once, so frames act in their order. */
  async handle({ frame }: link.ClientFrame): Promise<Result | void> {
    try {
      switch (frame.case) {
        case 'batch':
          return await this.#batches.take(frame.value);
        case 'read':
          return this.#pusher.read(frame.value);
        case 'credit':
          return this.#pusher.credit(frame.value);
        case 'ack':
          return await this.#ack(toCursor(frame.value.cursor));
        case 'register':
          return this.#register(frame.value);
        case 'setEnabled':
          this.#enabled = frame.value.enabled;
          return await this.context.presence.set(this.address, this.#enabled);
        case 'presence':
          return await this.#presence(frame.value);
        case 'ping':
          return;
        default:
          return { refusal: permanent('FRAME_UNKNOWN', 'The edge does not know this frame.') };
      }
    } catch (error) {
      return { refusal: storeRefusal(error) };
    }
  }

  async #ack(cursor: number): Promise<void> {
    await this.context.mailboxes.ack(this.mailbox, cursor);
    // A cursor that means "everything" would also free what has come since.
    this.#ackedTo = cursor < Number.MAX_SAFE_INTEGER ? cursor : 0;
  }

  #register({ routes }: link.Register): Result | void {
    const { limits } = this.context.settings;
    if (routes.length > limits.maxRoutes) {
      const message = `${routes.length} routes are over ${describeLimit(limits, 'maxRoutes')}.`;
      return { refusal: permanent('TOO_MANY_ROUTES', message) };
    }
    this.#directRoutes = new Set(routes.filter(({ direct }) => direct).map(({ name }) => name));
  }

  async #presence({ mailboxes }: link.PresenceQuery): Promise<Result> {
    const bad = mailboxes.find(mailboxProblem);
    if (bad !== undefined) {
      const message = `The mailbox ${quote(bad)} ${mailboxProblem(bad)}.`;
      return { refusal: permanent('INVALID_ARGUMENT', message) };
    }
    const linked = await this.context.presence.list(mailboxes.length > 0 ? mailboxes : undefined);
    const presence = linked.filter(
      ({ mailbox }) => mailbox === this.mailbox || this.caller.maySendTo(mailbox),
    );
    const bytes = presence.reduce((sum, { mailbox }) => sum + Buffer.byteLength(mailbox) + 16, 0);
    if (bytes <= maxEnvelopeBytes) return { presence };
    const message = `The answer would be over the limit of ${maxEnvelopeBytes} bytes. Name the mailboxes to ask about.`;
    return { refusal: permanent('PRESENCE_TOO_LARGE', message) };
  }
}
