import { isStep, type Input } from '../turn/inputs.js';

/** An entry that is read again is another object with the same number. */
const identityOf = (input: Input) =>
  'entry' in input ? ((input.entry as { seq?: number }).seq ?? input.entry) : input.kind;

/**
 * Finds the input whose step Postgres refuses to store, by taking the inputs of a refused turn one
 * at a time. That input then fails as if its step had thrown.
 */
export class RefusedCommits {
  #turnsToIsolate = 0;
  #refused: { identity: unknown; error: unknown } | undefined;

  /** Turns are to take one step each. */
  get isolating(): boolean {
    return this.#turnsToIsolate > 0;
  }

  /** Gives the input that was found its `commitFailure`. */
  mark(inputs: Input[]): void {
    const refusal = this.#refused;
    const index = refusal
      ? inputs.findIndex((input) => identityOf(input) === refusal.identity)
      : -1;
    if (index >= 0) inputs[index] = { ...inputs[index]!, commitFailure: refusal };
  }

  /** For a turn that had taken these. False if no input is left to blame. */
  refused(taken: readonly Input[], error: unknown): boolean {
    const [last, steps] = [taken.at(-1), taken.filter(isStep).length];
    const isNew = last !== undefined && identityOf(last) !== this.#refused?.identity;
    this.#turnsToIsolate = Math.max(this.#turnsToIsolate, steps);
    this.#refused = isNew && steps <= 1 ? { identity: identityOf(last), error } : undefined;
    return isNew;
  }

  committed(): void {
    this.#turnsToIsolate = this.#refused ? 0 : Math.max(0, this.#turnsToIsolate - 1);
    this.#refused = undefined;
  }
}
