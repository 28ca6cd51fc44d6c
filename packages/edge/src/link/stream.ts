import { replyAddress } from '#base';
import type { link, Refusal } from '#wire';
import { authenticate, type Call, type Caller } from '../authenticate.js';
import type { EdgeContext } from '../context.js';
import type { Duplex, OutgoingFrame } from '../duplex.js';
import { describeLimit } from '../limits.js';
import { isRefusal, permanent, temporary } from '../refusals.js';
import type { StreamCount } from '../stream-count.js';
import { Outlet } from '../switchboard/outlet.js';
import { helloRefusal, welcomeFor } from './handshake.js';
import { Instance, type Result } from './instance.js';

/** Frames besides batches that may be unanswered before the edge stops reading. */
const maxOtherFrames = 64;
const longestNapMs = 15_000;

const replaced = permanent('REPLACED', 'A newer stream has the same mailbox and instance.');
const outOfTurn = permanent('FRAME_INVALID', 'A stream says Hello once, and waits for Welcome.');

/** The life of one stream: its handshake, its deadlines, and its back-pressure. */
export class Stream {
  readonly outlet: Outlet;
  #state: 'opened' | 'greeted' | 'welcomed' | 'ended' = 'opened';
  #instance: Instance | undefined;
  /** The mailbox that a well-formed Hello has named. */
  #mailbox: string | undefined;
  /** Replies that were ready before Welcome, which must come first. */
  #early: Parameters<Duplex['write']>[] = [];
  #timer: unknown;
  #heardAt = 0;
  #working = 0;
  readonly #unanswered = { batches: 0, others: 0 };
  #reading = true;
  #ponging = false;

  constructor(
    private readonly context: EdgeContext,
    private readonly count: StreamCount,
    readonly serial: number,
    private readonly duplex: Duplex,
    private readonly call: Call,
  ) {
    const { clock, limits } = context.settings;
    this.outlet = new Outlet((frame, flushed) => this.#write(frame, flushed), limits);
    const late = `The handshake took longer than ${describeLimit(limits, 'helloTimeoutMs')}.`;
    const giveUp = () => this.end(temporary('HELLO_TIMEOUT', late));
    this.#timer = clock.setTimeout(giveUp, limits.helloTimeoutMs);
  }

  receive(frame: link.ClientFrame | undefined): void {
    if (this.#state === 'ended') return;
    if (!frame)
      return this.end(permanent('FRAME_INVALID', 'A frame is malformed, or has too many entries.'));
    this.#heardAt = this.context.settings.clock.now();
    const { frame: content } = frame;
    if (content.case === 'hello' && this.#state === 'opened')
      void this.#greet(frame.id, content.value);
    else if (content.case !== 'hello' && this.#state === 'welcomed') void this.#serve(frame);
    else this.end(outOfTurn);
  }

  /** Without a refusal, it is the client that has ended the stream. */
  end(refusal?: Refusal): void {
    if (this.#state === 'ended') return;
    this.#state = 'ended';
    this.#early = [];
    this.context.settings.clock.clearTimeout(this.#timer);
    if (this.#instance) {
      this.#instance.leave();
      this.count.leave(this.#instance.mailbox);
    }
    if (refusal) this.context.monitor.refused(refusal, this.#mailbox);
    if (refusal) this.duplex.write({ case: 'reject', value: refusal }, () => {});
    this.duplex.setReading(true);
    this.duplex.end();
  }

  async #greet(id: number, hello: link.Hello) {
    const { settings } = this.context;
    this.#state = 'greeted';
    const malformed = helloRefusal(settings, hello);
    if (!malformed) this.#mailbox = hello.mailbox;
    const caller =
      malformed ??
      (await authenticate(settings, this.call, { mailbox: hello.mailbox, token: hello.token }));
    if (this.#state !== 'greeted') return;
    const instance = isRefusal(caller) ? caller : this.#takeAddress(caller, hello.instance);
    if (isRefusal(instance)) return this.end(instance);
    this.#instance = instance;
    this.outlet.appVersion = hello.appVersion;
    await instance.join();
    if (this.#state !== 'greeted') return;

    this.#state = 'welcomed';
    settings.clock.clearTimeout(this.#timer);
    this.#write({ case: 'welcome', value: welcomeFor(settings, hello) });
    if (id !== 0) this.#write({ case: 'result', value: { id } });
    for (const early of this.#early.splice(0)) this.#write(...early);
    this.#watch();
  }

  #takeAddress(caller: Caller, instance: string): Instance | Refusal {
    const address = replyAddress(caller.mailbox, instance);
    const holder = this.context.switchboard.lineAt(address);
    // An abandoned stream may take longer to authenticate than the one that followed it.
    if (holder && holder.serial > this.serial) return replaced;
    holder?.end(replaced);
    return this.count.enter(caller.mailbox) ?? new Instance(this.context, caller, address, this);
  }

  /** A frame stays unanswered until its result has left, so a client that does not read is not read. */
  async #serve(frame: link.ClientFrame) {
    const { id } = frame;
    const kind = frame.frame.case === 'batch' ? 'batches' : 'others';
    if (frame.frame.case === 'ping') this.#pong();
    this.#countUnanswered(kind, 1);
    this.#working++;
    const result = await this.#instance!.handle(frame);
    this.#working--;
    if (result) this.#noteRefusals(result);
    const answered = () => this.#countUnanswered(kind, -1);
    if (id === 0) answered();
    else this.#write({ case: 'result', value: { id, ...result } }, answered);
  }

  #noteRefusals({ refusal, refused = {} }: Result) {
    for (const each of refusal ? [refusal] : Object.values(refused))
      this.context.monitor.refused(each, this.#mailbox);
  }

  #countUnanswered(kind: 'batches' | 'others', change: number) {
    const { clock, limits } = this.context.settings;
    this.#unanswered[kind] += change;
    const { batches, others } = this.#unanswered;
    const reading = batches <= limits.maxBatchesInFlight && others <= maxOtherFrames;
    if (reading === this.#reading || this.#state === 'ended') return;
    this.#heardAt = clock.now();
    this.duplex.setReading((this.#reading = reading));
  }

  #pong() {
    if (this.#ponging) return;
    this.#ponging = true;
    this.#write({ case: 'pong', value: {} }, () => (this.#ponging = false));
  }

  #write(frame: OutgoingFrame, flushed = () => {}) {
    if (this.#state === 'greeted') this.#early.push([frame, flushed]);
    if (this.#state !== 'welcomed') return;
    this.duplex.write(frame, () => {
      // While we do not read, the client's reading is its only sign of life.
      if (!this.#reading) this.#heardAt = this.context.settings.clock.now();
      flushed();
    });
  }

  #watch() {
    const { clock, limits } = this.context.settings;
    const { caller, calls } = this.#instance!;
    const now = clock.now();
    // A clock that was set back must not keep a silent stream alive for that much longer.
    if ((!this.#reading && this.#working > 0) || now < this.#heardAt) this.#heardAt = now;
    const deadAt = this.#heardAt + limits.idleTimeoutMs;
    if (now >= caller.expiresAtMs) {
      return this.end(temporary('TOKEN_EXPIRED', 'The credentials have expired. Show new ones.'));
    }
    if (now >= deadAt) {
      const message = `The stream was silent for ${describeLimit(limits, 'idleTimeoutMs')}.`;
      return this.end(temporary('IDLE_TIMEOUT', message));
    }
    calls.dropExpired(now);
    const napMs = Math.min(caller.expiresAtMs - now, deadAt - now, longestNapMs);
    this.#timer = clock.setTimeout(() => this.#watch(), napMs);
  }
}
