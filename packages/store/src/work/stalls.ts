/** Work that the database keeps refusing. It is tried again, and will go on by itself. */
export class Stalls {
  readonly #causes = new Map<object, string>();

  /** Why the work that has waited longest cannot go on. */
  get cause(): string | undefined {
    return this.#causes.values().next().value;
  }
}
