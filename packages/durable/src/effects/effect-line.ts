import { deferred, type Deferred } from '#base';
import type { Effect } from '../machine/effect.js';

interface Options {
  /** Calls `begin` at once, or when the host is ready for the user's code that the effect runs. */
  admit(effect: Effect, begin: () => void): void;
  run(effect: Effect): void;
  emptied(): void;
}

/** Keeps a turn's effects in their order while the host puts one of them off. */
export class EffectLine {
  #effects: readonly Effect[] = [];
  #next = 0;
  #putOff: Deferred<void> | undefined;

  constructor(private readonly options: Options) {}

  get isEmpty(): boolean {
    return this.#effects.length === 0;
  }

  /** Undefined unless an effect has been put off. It resolves once all have begun. */
  get begun(): Promise<void> | undefined {
    return this.#putOff?.promise;
  }

  add(effects: readonly Effect[]): void {
    const wasEmpty = this.isEmpty;
    this.#effects = wasEmpty ? effects : this.#effects.concat(effects);
    if (wasEmpty) this.#drain();
  }

  clear(): void {
    this.#effects = [];
    this.#next = 0;
    this.#putOff?.resolve();
    this.#putOff = undefined;
  }

  #drain(): void {
    for (let effect; (effect = this.#effects[this.#next]);) {
      if (!this.#beginsAtOnce(effect)) return void (this.#putOff ??= deferred());
    }
    this.clear();
    this.options.emptied();
  }

  #beginsAtOnce(effect: Effect): boolean {
    let [begun, late] = [false, false];
    this.options.admit(effect, () => {
      if (this.#effects[this.#next] !== effect) return;
      begun = true;
      this.#next++;
      this.options.run(effect);
      if (late) this.#drain();
    });
    late = true;
    return begun;
  }
}
