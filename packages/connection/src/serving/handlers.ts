import { telemetry } from '#base';
import type { Message } from '@bufbuild/protobuf';
import type { Environment } from '../environment.js';
import { Slots } from '../primitives/slots.js';
import type { HandlerRoute, Meta } from '../route.js';
import type { Run } from './runs.js';

/** Stands for the result of a handler whose request expired before its turn. */
export const notRun = Symbol('not run');

/**
 * Its signal is made on demand. A getter in an object literal would be allocated as old, and would
 * keep each call's objects until a full collection; this one is shared.
 */
class HandlerMeta {
  static readonly #signal = {
    enumerable: true,
    get(this: HandlerMeta): AbortSignal {
      return this.#run.signal;
    },
  };
  declare readonly signal: AbortSignal;
  readonly #run: Run;

  private constructor(run: Run) {
    this.#run = run;
  }

  static of(meta: Meta, run: Run) {
    return Object.defineProperty(
      Object.assign(new HandlerMeta(run), meta),
      'signal',
      HandlerMeta.#signal,
    );
  }
}

/** Runs handlers, so many at a time. */
export class Handlers {
  readonly #ordinary: Slots;
  /** Routes with an `acceptFrom` of their own are an operator's, who needs them most in a jam. */
  readonly #reserved: Slots;
  readonly #supervise: Environment['supervise'];
  readonly #limitReached: () => void;

  constructor({ settings, limitWatch, supervise }: Environment) {
    this.#supervise = supervise;
    this.#ordinary = new Slots(settings.maxConcurrentHandlers);
    this.#reserved = new Slots(settings.maxConcurrentHandlers);
    const reached = `Handlers wait for their turn under connection.maxConcurrentHandlers (${settings.maxConcurrentHandlers}).`;
    this.#limitReached = limitWatch.add(() => (this.counts.waitingHandlers > 0 ? [reached] : []));
  }

  get counts() {
    return {
      runningHandlers: this.#ordinary.running + this.#reserved.running,
      waitingHandlers: this.#ordinary.waiting + this.#reserved.waiting,
    };
  }

  expect(route: HandlerRoute): void {
    this.#slotsOf(route).expect(route.method.name);
  }

  /** A handler keeps its slot until it ends, even when nobody waits for it any more. */
  async run(run: Run, route: HandlerRoute, message: Message, meta: Meta): Promise<unknown> {
    const slots = this.#slotsOf(route);
    const { name } = route.method;
    if (!slots.tryAcquire(name)) {
      const turn = slots.acquire(name, run.signal);
      this.#limitReached();
      if (!(await turn)) return notRun;
    }
    try {
      return await this.#supervise(route, meta, () => {
        if (run.isCut || run.hasExpired) return notRun;
        const given = HandlerMeta.of(meta, run);
        const traced = telemetry()
          ?.process(name, meta)
          .run(() => route.handler(message, given));
        return traced ?? route.handler(message, given);
      });
    } finally {
      slots.release(name);
    }
  }

  #slotsOf({ acceptFrom }: HandlerRoute): Slots {
    return acceptFrom ? this.#reserved : this.#ordinary;
  }
}
