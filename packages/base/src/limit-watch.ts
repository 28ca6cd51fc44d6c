import type { Clock } from './clock.js';
import type { Logger } from './logger.js';

/** A limit that is reached again within this time has stayed reached, and is not logged again. */
const quietMs = 60_000;

/** Knows which limits are making work wait or be refused, and logs each as that begins. */
export class LimitWatch {
  /** Called with each line that is logged. */
  onReached = () => {};
  readonly #limits: (() => string[])[] = [];
  readonly #lastReachedAt = new Map<string, number>();

  constructor(
    private readonly clock: Clock,
    private readonly logger: Logger,
  ) {}

  /** A sentence for each limit that is reached now. */
  get reached(): string[] {
    return [...new Set(this.#limits.flatMap((describe) => describe()))];
  }

  /**
   * Adds a limit, and returns the function to call whenever work runs into it. `describe` gives no
   * sentence while there is room, and the same ones for as long as there is none.
   */
  add(describe: () => string[]): () => void {
    this.#limits.push(describe);
    return () => describe().forEach((sentence) => this.#note(sentence));
  }

  #note(sentence: string): void {
    const now = this.clock.now();
    const last = this.#lastReachedAt.get(sentence) ?? -Infinity;
    this.#lastReachedAt.set(sentence, now);
    if (now - last <= quietMs) return;
    for (const [each, at] of this.#lastReachedAt)
      if (now - at > quietMs) this.#lastReachedAt.delete(each);
    this.logger.warn({ limit: sentence }, 'A limit is reached.');
    this.onReached();
  }
}
