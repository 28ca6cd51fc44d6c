import { isThenable, RetryTimer, type Clock, type Retry } from '#base';
import type { Act } from '../machine/effect.js';
import { ChangedContext } from './changed-context.js';

interface Options {
  clock: Clock;
  retry: Retry;
  perform(action: Act, attempt: number): unknown;
  done(action: Act): void;
  failed(action: Act, error: unknown): void;
}

/** Runs actions one at a time, in order. One that returns no promise holds nothing up. */
export class ActionQueue {
  #actions: Act[] = [];
  #head = 0;
  #blocked = false;
  #stopped = false;
  readonly #timer: RetryTimer;

  constructor(private readonly options: Options) {
    this.#timer = new RetryTimer(options.clock, options.retry);
  }

  get isEmpty(): boolean {
    return this.#actions.length === 0;
  }

  push(action: Act): void {
    this.#actions.push(action);
    if (!this.#blocked) this.#drain();
  }

  /** After a failure: goes on without the action that failed, and without any others of its machine. */
  drop(owner: number): Act[] {
    const waiting = this.#actions.slice(this.#head);
    this.#actions = waiting.filter(({ self }) => self.n !== owner);
    this.#head = 0;
    this.#timer.reset();
    this.#drain();
    return waiting.filter(({ self }) => self.n === owner);
  }

  stop(): void {
    this.#stopped = true;
    this.#actions = [];
    this.#timer.reset();
  }

  #drain(): void {
    this.#blocked = true;
    while (this.#head < this.#actions.length) {
      const action = this.#actions[this.#head]!;
      try {
        const result = this.options.perform(
          action,
          Math.max(action.attempt, 1) + this.#timer.failures,
        );
        if (isThenable(result)) return this.#goOnAfter(action, result);
      } catch (error) {
        return this.#retry(action, error);
      }
      this.#advance(action);
    }
    this.#blocked = false;
  }

  #goOnAfter(action: Act, result: PromiseLike<unknown>): void {
    Promise.resolve(result).then(
      () => {
        this.#advance(action);
        this.#drain();
      },
      (error: unknown) => this.#retry(action, error),
    );
  }

  #advance(action: Act): void {
    if (this.#stopped) return;
    this.#timer.reset();
    // `shift` is linear in a long array.
    if (++this.#head * 2 >= this.#actions.length) {
      this.#actions = this.#actions.slice(this.#head);
      this.#head = 0;
    }
    this.options.done(action);
  }

  #retry(action: Act, error: unknown): void {
    if (this.#stopped) return;
    const wasLast = action.once || this.#timer.failures + 1 >= this.options.retry.attempts;
    if (wasLast || error instanceof ChangedContext) this.options.failed(action, error);
    else this.#timer.schedule(() => this.#drain());
  }
}
