import { fieldOf, messageOf, quote, ServerConnError, StatusError } from '#base';
import {
  askerOf,
  buildResponse,
  expectsAnswer,
  failureAnswer,
  isRequest,
  routeOf,
  standInFor,
  successAnswer,
  traceAnswer,
  unpackBody,
} from '#wire';
import type { Answer, Envelope } from '#wire';
import type { Message } from '@bufbuild/protobuf';
import type { LiveSender } from '../egress/live-sender.js';
import type { Environment } from '../environment.js';
import type { HandlerRoute, LiveRoute, Meta } from '../route.js';
import { eventOf, metaOf } from '../routing/adapt.js';
import { statusFor } from '../routing/rejection.js';
import type { RouteTable } from '../routing/route-table.js';
import { Answers } from './answers.js';
import { Handlers, notRun } from './handlers.js';
import { LiveRequests } from './live-requests.js';
import { expiredStatus, type Run, type Runs } from './runs.js';

type Served = HandlerRoute | LiveRoute;

/** Serves the events and requests of handlers and live actors. */
export class Server {
  readonly handlers: Handlers;
  readonly live: LiveRequests;
  /** Requests that were not run because their time had passed. */
  expired = 0;
  readonly #answers: Answers;

  constructor(
    private readonly env: Environment,
    private readonly routes: RouteTable,
    private readonly runs: Runs,
    private readonly liveSender: LiveSender,
  ) {
    this.handlers = new Handlers(env);
    this.live = new LiveRequests(env.live);
    this.#answers = new Answers(env);
  }

  /** `message` saves decoding the body again. */
  serve(envelope: Envelope, signal?: AbortSignal, message?: Message): Promise<void> {
    const found = this.routes.get(routeOf(envelope));
    const route = found?.kind === 'actor' ? undefined : found;
    return this.runs.start(this.#expiryOf(envelope, route), signal, async (run) => {
      try {
        if (isRequest(envelope)) await this.#request(run, route, envelope, message);
        else await this.#event(run, route, envelope);
      } catch (error) {
        // A connection that was refused for good is not this message's fault, so it waits.
        if (this.#cameOfClosing(error) && this.liveSender.closedBy?.code !== 'STOPPED') {
          await run.wait(new Promise(() => {}));
        }
        throw error;
      }
    });
  }

  /** An event that has been acked is served however late. */
  #expiryOf(envelope: Envelope, route: Served | undefined): number {
    if (!isRequest(envelope)) return Infinity;
    if (envelope.expiresAtUnixMs > 0n) return Number(envelope.expiresAtUnixMs);
    const { clock, settings } = this.env;
    return route?.kind === 'live' ? clock.now() + settings.waiterTtlMs : Infinity;
  }

  async #event(run: Run, route: Served | undefined, envelope: Envelope): Promise<void> {
    if (!route) {
      const message = `No handler or live actor has a route for ${quote(routeOf(envelope))}.`;
      throw new ServerConnError('UNROUTED', message);
    }
    const message = unpackBody(route.method.input, envelope.body);
    const meta = metaOf(route.method, envelope);
    await run.wait<unknown>(
      route.kind === 'handler'
        ? this.handlers.run(run, route, message, meta)
        : Promise.resolve(
            this.env.supervise(route, meta, () =>
              this.live.tell(run, route, eventOf(route, message, meta), meta),
            ),
          ),
    );
  }

  async #request(run: Run, route: Served | undefined, envelope: Envelope, message?: Message) {
    const answer = run.hasExpired ? undefined : await this.#answer(run, route, envelope, message);
    if (!answer) this.expired++;
    if (!answer || run.hasExpired) return;
    const { clock, settings, logger } = this.env;
    const now = clock.now();
    const response = buildResponse(settings, askerOf(envelope), answer, now);
    traceAnswer(envelope, response);
    const untilMs = Math.min(run.dueAtMs, now + settings.waiterTtlMs);
    try {
      await run.wait(this.liveSender.deliver(response, untilMs));
    } catch (error) {
      if (run.isCut || this.#cameOfClosing(error)) throw error;
      const fields = { route: routeOf(envelope), recipient: response.recipient };
      logger.warn(fields, `A response was not delivered. ${messageOf(error)}`);
      const standIn = standInFor(response.bytes, (error as ServerConnError).code, now);
      if (standIn) await run.wait(this.liveSender.deliver(standIn, untilMs).catch(() => {}));
    }
  }

  #answer(run: Run, route: Served | undefined, envelope: Envelope, decoded: Message | undefined) {
    if (!route) return failureAnswer(statusFor('UNROUTED'));
    const { method } = route;
    let message: Message;
    try {
      message = decoded ?? unpackBody(method.input, envelope.body);
    } catch {
      return failureAnswer(statusFor('UNDECODABLE'));
    }
    const meta = metaOf(method, envelope);
    const key = { sender: meta.sender, route: method.name, idempotencyKey: meta.idempotencyKey };
    return this.#answers.once(run, key, !method.idempotent, () =>
      this.#run(run, route, message, meta),
    );
  }

  async #run(run: Run, route: Served, message: Message, meta: Meta): Promise<Answer | undefined> {
    try {
      if (route.kind === 'live') return await this.live.ask(run, route, message, meta);
      const result = await run.wait(this.handlers.run(run, route, message, meta));
      if (result === notRun) return undefined;
      const { method } = route;
      return expectsAnswer(method) ? successAnswer(method.output, result) : successAnswer();
    } catch (error) {
      if (run.isCut || this.#cameOfClosing(error)) throw error;
      return this.#failure(run, route, error);
    }
  }

  #failure(run: Run, route: Served, error: unknown): Answer {
    if (!(error instanceof StatusError)) {
      this.env.notify({ type: 'error', source: 'handler', route: route.method.name, error });
      // Its signal may have stopped it half way, which is doubt and not failure.
      return failureAnswer(run.hasExpired ? expiredStatus() : error);
    }
    try {
      return failureAnswer(error);
    } catch (unsendable) {
      return this.#failure(run, route, unsendable);
    }
  }

  /** Whether the error is, or wraps, a call that failed because this connection closed. */
  #cameOfClosing(error: unknown): boolean {
    const chain = new Set([error]);
    for (const each of chain) chain.add(fieldOf(each, 'cause'));
    return this.liveSender.closedBy !== undefined && chain.has(this.liveSender.closedBy);
  }
}
