import { ChurningMap, type Clock } from '#base';

export interface Timed {
  readonly dueAtMs: number;
  due(): void;
}

/** Many deadlines behind one timer, which the `calls` machine keeps. */
export class Deadlines {
  readonly #items = new ChurningMap<Timed, Timed>();
  #nextAtMs = Infinity;

  constructor(
    private readonly clock: Clock,
    private readonly rearm: () => void,
  ) {}

  /** Infinite when there is nothing to wait for. */
  get delayMs(): number {
    return Math.max(0, this.#nextAtMs - this.clock.now());
  }

  /** Also for an item whose time has changed. */
  add(item: Timed): void {
    this.#items.set(item, item);
    if (item.dueAtMs >= this.#nextAtMs) return;
    this.#nextAtMs = item.dueAtMs;
    this.rearm();
  }

  delete(item: Timed): void {
    this.#items.delete(item);
  }

  fire(): void {
    const now = this.clock.now();
    const due: Timed[] = [];
    let next = Infinity;
    for (const item of this.#items.values()) {
      if (item.dueAtMs <= now) due.push(item);
      else next = Math.min(next, item.dueAtMs);
    }
    // A sweep visits every item, so the more there are, the less often it runs.
    this.#nextAtMs = Math.max(next, now + Math.floor(this.#items.size / 1000));
    for (const item of due) if (this.#items.delete(item)) item.due();
  }
}
