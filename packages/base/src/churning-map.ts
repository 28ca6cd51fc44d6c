const fewestSets = 2048;

/**
 * A long-lived map whose entries come and go quickly. Once V8 has promoted a plain `Map`, each table
 * that it outgrows keeps what it held until a full collection, so that nearly every entry is promoted
 * too. This one moves to a young `Map` now and then.
 */
export class ChurningMap<Key, Value> {
  #entries = new Map<Key, Value>();
  #sets = 0;

  get size(): number {
    return this.#entries.size;
  }

  get(key: Key): Value | undefined {
    return this.#entries.get(key);
  }

  set(key: Key, value: Value): void {
    if (++this.#sets > fewestSets + 4 * this.#entries.size) {
      this.#entries = new Map(this.#entries);
      this.#sets = 0;
    }
    this.#entries.set(key, value);
  }

  delete(key: Key): boolean {
    return this.#entries.delete(key);
  }

  /** In the order of their first `set`. Whoever iterates may delete, and must not set. */
  values(): Iterable<Value> {
    return this.#entries.values();
  }
}
