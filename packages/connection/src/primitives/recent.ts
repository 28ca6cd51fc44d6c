import type { Clock } from '#base';
import { LRUCache } from 'lru-cache';

const maxBytes = 64 * 1024 * 1024;

/** The latest values, bounded by count, bytes and age. */
export class Recent<T> {
  readonly #entries: LRUCache<string, { value: T; untilMs: number }>;

  constructor(
    private readonly clock: Clock,
    max: number,
    private readonly ttlMs: number,
  ) {
    this.#entries = new LRUCache({ max, maxSize: maxBytes });
  }

  get size(): number {
    const now = this.clock.now();
    return [...this.#entries.values()].filter(({ untilMs }) => untilMs > now).length;
  }

  get(key: string): T | undefined {
    const entry = this.#entries.peek(key);
    return entry && entry.untilMs > this.clock.now() ? entry.value : undefined;
  }

  set(key: string, value: T, bytes = 0): void {
    const untilMs = this.clock.now() + this.ttlMs;
    this.#entries.set(key, { value, untilMs }, { size: key.length + bytes + 1 });
  }

  delete(key: string): void {
    this.#entries.delete(key);
  }
}
