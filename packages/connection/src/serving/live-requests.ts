import { deferred, onAbort, StatusError, telemetry } from '#base';
import { failureAnswer, successAnswer, type Answer } from '#wire';
import type { Message } from '@bufbuild/protobuf';
import type { LiveActors } from '../contract.js';
import type { LiveRoute, Meta, RequestRef } from '../route.js';
import { eventOf } from '../routing/adapt.js';
import { idOf } from './answers.js';
import { expiredStatus, type Run } from './runs.js';

/** Requests for live actors, which answer when they choose. */
export class LiveRequests {
  readonly #waiting = new Map<string, (answer: Answer) => void>();

  constructor(private readonly live: LiveActors) {}

  /** Resolves with undefined where the request expired before the actor existed. */
  async ask(run: Run, route: LiveRoute, message: Message, meta: Meta): Promise<Answer | undefined> {
    const event = eventOf(route, message, meta);
    const id = meta.request && idOf(meta.request);
    const replied = deferred<Answer>();
    if (id) this.#waiting.set(id, replied.resolve);
    try {
      const taken = await run.wait(this.#deliver(run, route, event, meta));
      if (taken === undefined) return undefined;
      if (!taken) {
        const reason = `The actor does not take ${route.method.method} in its present state.`;
        return failureAnswer(new StatusError('FAILED_PRECONDITION', reason));
      }
      if (!id) return successAnswer();
      onAbort(run.signal, () => replied.resolve(failureAnswer(expiredStatus())));
      return await run.wait(replied.promise);
    } finally {
      if (id) this.#waiting.delete(id);
    }
  }

  reply(request: RequestRef, answer: Answer): void {
    this.#waiting.get(idOf(request))?.(answer);
  }

  /** Gives the actor an event, whether or not that came as a request. */
  tell({ signal }: Run, { systemId, method }: LiveRoute, event: { type: string }, meta: Meta) {
    const traced = telemetry()
      ?.process(method.name, meta)
      .run(() => this.live.deliver(systemId, event, signal));
    return traced ?? this.live.deliver(systemId, event, signal);
  }

  async #deliver(run: Run, route: LiveRoute, event: { type: string }, meta: Meta) {
    if (run.signal.aborted) return undefined;
    try {
      return await this.tell(run, route, event, meta);
    } catch (error) {
      if (run.signal.aborted) return undefined;
      throw error;
    }
  }
}
