import type { Bounds } from './decide.js';
import type { Proposal } from './propose.js';
import type { Input } from './turn.js';

/** An entry that is read again is another object with the same number. */
const identityOf = (input: Input) => (typeof input === 'string' ? input : (input.seq ?? input));

/**
 * Finds the input whose step Postgres refuses to store, by taking the inputs of a refused turn one
 * at a time. That input then fails as if its step had thrown.
 */
export class Refusals {
  #turnsToIsolate = 0;
  #refused: { identity: unknown; error: unknown } | undefined;

  get isolating(): boolean {
    return this.#turnsToIsolate > 0;
  }

  among(inputs: readonly Input[]): Bounds['doomed'] {
    const refused = this.#refused;
    if (!refused) return undefined;
    const index = inputs.findIndex((input) => identityOf(input) === refused.identity);
    return index < 0 ? undefined : { index, error: refused.error };
  }

  /** False if no input is left to blame. */
  refused({ choresDone, steps }: Proposal, error: unknown): boolean {
    const last = steps.at(-1) ?? choresDone.at(-1);
    const isNew = last !== undefined && identityOf(last) !== this.#refused?.identity;
    this.#turnsToIsolate = Math.max(this.#turnsToIsolate, steps.length);
    this.#refused = isNew && steps.length <= 1 ? { identity: identityOf(last), error } : undefined;
    return isNew;
  }

  committed(): void {
    this.#turnsToIsolate = this.#refused ? 0 : Math.max(0, this.#turnsToIsolate - 1);
    this.#refused = undefined;
  }
}
