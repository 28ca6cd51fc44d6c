/** Carries a batch through events and context, where an inspector sees its size and no payload. */
export class Sealed<T> {
  readonly size: number;
  #items: T[];

  constructor(items: T[]) {
    this.size = items.length;
    this.#items = items;
  }

  /** Gives the batch up, since a stopped actor's snapshot stays until a full collection. */
  open(): T[] {
    const items = this.#items;
    this.#items = [];
    return items;
  }
}
