import { backoffMs, quote, type Refusal } from '#protocol';
import type { Environment } from '../environment.js';

const maxFullNamed = 10;

/** Which recipients are not to be taken now: those in flight, and those backing off. */
export class Lanes {
  readonly #env: Environment;
  readonly #flying = new Set<string>();
  readonly #pausedUntil = new Map<string, number>();
  readonly #failures = new Map<string, { attempt: number; forgetAtMs: number }>();
  /** Those of the failing recipients for whom the edge has no room. */
  readonly #full = new Set<string>();
  readonly #limitReached: () => void;

  constructor(env: Environment) {
    this.#env = env;
    this.#limitReached = env.limitWatch.add(() => this.#describeFull());
  }

  get closed(): string[] {
    return [...this.#flying, ...this.#pausedUntil.keys()];
  }

  get anyPaused(): boolean {
    return this.#pausedUntil.size > 0;
  }

  get nextRetryMs(): number {
    let next = Infinity;
    for (const until of this.#pausedUntil.values()) next = Math.min(next, until);
    return Math.max(0, next - this.#env.clock.now());
  }

  isOpen(recipient: string): boolean {
    return !this.#flying.has(recipient) && !this.#pausedUntil.has(recipient);
  }

  depart(recipient: string): void {
    this.#flying.add(recipient);
  }

  arrive(recipient: string): void {
    this.#flying.delete(recipient);
  }

  /** For a lane that got something through. */
  forgive(recipient: string): void {
    this.#failures.delete(recipient);
    this.#full.delete(recipient);
  }

  /** Returns how many times in a row the lane has failed. */
  pause(recipient: string, { code }: Refusal): number {
    const { clock, settings } = this.#env;
    const attempt = (this.#failures.get(recipient)?.attempt ?? 0) + 1;
    const until = clock.now() + backoffMs(attempt, settings);
    this.#pausedUntil.set(recipient, until);
    this.#failures.set(recipient, { attempt, forgetAtMs: until + 2 * settings.sendTimeoutMs });
    if (code === 'MAILBOX_FULL') {
      this.#full.add(recipient);
      this.#limitReached();
    }
    return attempt;
  }

  resumeDue(): void {
    const now = this.#env.clock.now();
    for (const [lane, until] of this.#pausedUntil) if (until <= now) this.#pausedUntil.delete(lane);
    // A lane whose items went some other way is never heard of again.
    for (const [lane, { forgetAtMs }] of this.#failures) if (forgetAtMs < now) this.forgive(lane);
  }

  /** A new connection is a new chance for every lane. */
  reset(): void {
    this.#pausedUntil.clear();
    this.#failures.clear();
    this.#full.clear();
  }

  #describeFull(): string[] {
    const sentences = [];
    for (const recipient of this.#full) {
      if (sentences.length === maxFullNamed) break;
      sentences.push(
        `Mail to ${quote(recipient)} waits, since the edge holds its maxBacklogEnvelopes or maxBacklogBytes for that mailbox.`,
      );
    }
    return sentences;
  }
}
