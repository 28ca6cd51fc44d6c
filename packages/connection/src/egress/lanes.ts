import { backoffMs, quote } from '#base';
import type { Refusal } from '#wire';
import type { Environment } from '../environment.js';
import { proxyLimit } from '../errors/edge-error.js';

const maxLimitsNamed = 10;

/** Why mail waits, for the refusals that tell of a limit. */
const limits: Record<string, string | undefined> = {
  MAILBOX_FULL: 'the edge holds its maxBacklogEnvelopes or maxBacklogBytes for that mailbox',
  SENDER_FULL: 'the edge holds its maxSenderEnvelopes or maxSenderBytes of our mail',
  [proxyLimit]:
    'a proxy cuts off an envelope that is too large for it. In nginx, set client_max_body_size to 0',
};

/** Which recipients are not to be taken now: those in flight, and those backing off. */
export class Lanes {
  readonly #sending = new Set<string>();
  readonly #pausedUntil = new Map<string, number>();
  readonly #failures = new Map<string, { attempt: number; forgetAtMs: number }>();
  /** Those of the failing recipients who have met a limit, each with its code. */
  readonly #limited = new Map<string, string>();
  readonly #limitReached: () => void;

  constructor(private readonly env: Environment) {
    this.#limitReached = env.limitWatch.add(() => this.#describeLimits());
  }

  get closed(): string[] {
    return [...this.#sending, ...this.#pausedUntil.keys()];
  }

  get anyPaused(): boolean {
    return this.#pausedUntil.size > 0;
  }

  get nextRetryMs(): number {
    let next = Infinity;
    for (const until of this.#pausedUntil.values()) next = Math.min(next, until);
    return Math.max(0, next - this.env.clock.now());
  }

  isOpen(recipient: string): boolean {
    return !this.#sending.has(recipient) && !this.#pausedUntil.has(recipient);
  }

  beginSend(recipient: string): void {
    this.#sending.add(recipient);
  }

  endSend(recipient: string): void {
    this.#sending.delete(recipient);
  }

  /** For a lane that got something through. */
  clearFailures(recipient: string): void {
    this.#failures.delete(recipient);
    this.#limited.delete(recipient);
  }

  /** Returns how many times in a row the lane has failed. */
  pause(recipient: string, { code }: Refusal): number {
    const { clock, settings } = this.env;
    const attempt = (this.#failures.get(recipient)?.attempt ?? 0) + 1;
    const until = clock.now() + backoffMs(attempt, settings);
    this.#pausedUntil.set(recipient, until);
    this.#failures.set(recipient, { attempt, forgetAtMs: until + 2 * settings.sendTimeoutMs });
    if (Object.hasOwn(limits, code)) {
      this.#limited.set(recipient, code);
      this.#limitReached();
    }
    return attempt;
  }

  resumeDue(): void {
    const now = this.env.clock.now();
    for (const [lane, until] of this.#pausedUntil) if (until <= now) this.#pausedUntil.delete(lane);
    // A lane whose items went some other way is never heard of again.
    for (const [lane, { forgetAtMs }] of this.#failures)
      if (forgetAtMs < now) this.clearFailures(lane);
  }

  /** A new connection is a new chance for every lane, except one that would only end it again. */
  reset(): void {
    for (const lane of this.#failures.keys()) {
      if (this.#limited.get(lane) === proxyLimit) continue;
      this.#pausedUntil.delete(lane);
      this.clearFailures(lane);
    }
  }

  #describeLimits(): string[] {
    const sentences = [];
    for (const [recipient, code] of this.#limited) {
      if (sentences.length === maxLimitsNamed) break;
      sentences.push(`Mail to ${quote(recipient)} waits, since ${limits[code]}.`);
    }
    return sentences;
  }
}
