import { ChurningMap, onAbort, StatusError } from '#base';
import type { Environment } from '../environment.js';
import type { Deadlines, Timed } from '../primitives/deadlines.js';

/**
 * One message being served. Its expiry only aborts its signal, since an answer that comes late can
 * still be replayed. Being cut short, by `stop` or by its caller, also ends the wait for it.
 */
export class Run implements Timed {
  #controller: AbortController | undefined;
  #cut: { reason: unknown } | undefined;
  #interrupt: ((reason: unknown) => void) | undefined;
  #ended = false;

  constructor(
    private readonly env: Environment,
    private readonly deadlines: Deadlines,
    readonly dueAtMs: number,
    /** The caller's signal, or else the connection's. It costs nothing, and ignores expiry. */
    readonly outerSignal: AbortSignal,
  ) {}

  get isCut(): boolean {
    return this.#cut !== undefined;
  }

  get hasExpired(): boolean {
    return this.dueAtMs <= this.env.clock.now();
  }

  /** Made on demand: most handlers never look, and a controller is slow to make. */
  get signal(): AbortSignal {
    if (!this.#controller) {
      this.#controller = new AbortController();
      if (this.#cut) this.#controller.abort(this.#cut.reason);
      else if (this.hasExpired) this.due();
      else if (!this.#ended && this.dueAtMs < Infinity) this.deadlines.add(this);
    }
    return this.#controller.signal;
  }

  due(): void {
    this.#controller?.abort(expiredStatus());
  }

  cut(reason: unknown): void {
    this.#cut ??= { reason };
    this.#interrupt?.(reason);
    this.#controller?.abort(reason);
  }

  throwIfCut(): void {
    if (this.#cut) throw this.#cut.reason;
  }

  /** Rejects as soon as the run is cut. A run waits for one thing at a time. */
  wait<T>(work: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      this.#interrupt = reject;
      work.then(resolve, reject);
      this.throwIfCut();
    });
  }

  end(): void {
    this.#ended = true;
    if (this.#controller) this.deadlines.delete(this);
  }
}

export const expiredStatus = () =>
  new StatusError('DEADLINE_EXCEEDED', 'The request expired before it was answered.');

/** Everything that is being served. */
export class Runs {
  readonly #running = new ChurningMap<Run, Run>();
  #onIdle: (() => void)[] = [];

  constructor(
    private readonly env: Environment,
    private readonly deadlines: Deadlines,
  ) {
    onAbort(env.stopped, () => {
      for (const run of this.#running.values()) run.cut(env.stopped.reason);
    });
  }

  get size(): number {
    return this.#running.size;
  }

  async start(dueAtMs: number, signal: AbortSignal | undefined, work: (run: Run) => Promise<void>) {
    const { stopped } = this.env;
    stopped.throwIfAborted();
    signal?.throwIfAborted();
    const run = new Run(this.env, this.deadlines, dueAtMs, signal ?? stopped);
    const forget = signal && onAbort(signal, () => run.cut(signal.reason));
    this.#running.set(run, run);
    try {
      await work(run);
    } finally {
      forget?.();
      run.end();
      this.#running.delete(run);
      if (this.#running.size === 0) for (const wake of this.#onIdle.splice(0)) wake();
    }
  }

  async idle(): Promise<void> {
    if (this.#running.size > 0) await new Promise<void>((wake) => this.#onIdle.push(wake));
  }
}
