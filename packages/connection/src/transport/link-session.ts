import { deferred, type Deferred } from '#base';
import { link } from '#wire';
import { create, type MessageInitShape } from '@bufbuild/protobuf';
import type { LinkStream } from '../contract.js';
import type { Environment } from '../environment.js';
import { closedError, timeoutError } from '../errors/edge-error.js';

export type Frame = NonNullable<MessageInitShape<typeof link.ClientFrameSchema>['frame']>;

/** A welcomed stream: it pairs frames with their results, and notices when the edge has gone. */
export class LinkSession {
  readonly #pending = new Map<number, Deferred<link.Result>>();
  #lastId = 0;
  #closed = false;
  #timer: unknown;
  #heardAt: number;
  #wroteAt: number;
  #pingedAt = -Infinity;
  /** When the oldest unanswered frame became the oldest, so that a slow edge is not a dead one. */
  #waitingSince = Infinity;

  constructor(
    private readonly env: Environment,
    private readonly stream: LinkStream,
    private readonly lost: (error: unknown) => void,
  ) {
    this.#heardAt = this.#wroteAt = env.clock.now();
    this.#watch();
  }

  get isOpen(): boolean {
    return !this.#closed;
  }

  write(frame: Frame, id = 0): void {
    if (this.#closed) return;
    this.#wroteAt = this.env.clock.now();
    this.stream.write(create(link.ClientFrameSchema, { id, frame }));
  }

  ask(frame: Frame): Promise<link.Result> {
    if (this.#closed) return Promise.reject(closedError());
    const result = deferred<link.Result>();
    this.#lastId = (this.#lastId % 0xffff_ffff) + 1;
    if (this.#pending.size === 0) this.#waitingSince = this.env.clock.now();
    this.#pending.set(this.#lastId, result);
    this.write(frame, this.#lastId);
    return result.promise;
  }

  hear({ frame }: link.EdgeFrame): void {
    this.#heardAt = this.env.clock.now();
    if (frame.case !== 'result') return;
    const { id } = frame.value;
    const [oldest] = this.#pending.keys();
    this.#pending.get(id)?.resolve(frame.value);
    this.#pending.delete(id);
    if (id === oldest) this.#waitingSince = this.#pending.size > 0 ? this.#heardAt : Infinity;
  }

  close(reason = closedError()): void {
    this.#closed = true;
    this.env.clock.clearTimeout(this.#timer);
    for (const { reject } of this.#pending.values()) reject(reason);
    this.#pending.clear();
  }

  /** One timer for pings and for every deadline, so that a frame costs none. */
  #watch(): void {
    const { clock, settings } = this.env;
    const { pingIntervalMs, pingTimeoutMs, sendTimeoutMs } = settings;
    const now = clock.now();
    const silentAt = this.#heardAt + pingTimeoutMs;
    const overdueAt = this.#waitingSince + sendTimeoutMs;
    if (now >= silentAt) {
      return this.lost(timeoutError('Nothing came from the edge', 'pingTimeoutMs', pingTimeoutMs));
    }
    if (now >= overdueAt) {
      return this.lost(timeoutError('The edge did not confirm', 'sendTimeoutMs', sendTimeoutMs));
    }
    const pingAt = () =>
      Math.max(this.#pingedAt, Math.min(this.#heardAt, this.#wroteAt)) + pingIntervalMs;
    const ping = now >= pingAt();
    if (ping) this.#pingedAt = now;
    const wakeAt = Math.min(silentAt, overdueAt, pingAt(), now + sendTimeoutMs);
    this.#timer = clock.setTimeout(() => this.#watch(), wakeAt - now);
    if (ping) this.write({ case: 'ping', value: {} });
  }
}
