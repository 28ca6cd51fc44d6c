import type { Clock, ServerConnError } from '#base';
import { httpStatusOf, proxyLimit } from '../errors/edge-error.js';

/** A proxy with a size limit may cut a busy link many times a second, and each cut is a new outage. */
const cutWarningIntervalMs = 60_000;

/** Knows which failures to connect are worth a warning: each cause, once in an outage. */
export class OutageCauses {
  readonly #seen = new Set<string>();
  #warnedOfCutAtMs = -Infinity;

  constructor(private readonly clock: Clock) {}

  isNews(error: ServerConnError, attempt: number): boolean {
    if (attempt === 1) this.#seen.clear();
    if (error.code === 'TOKEN_EXPIRED') return false;
    if (error.code === proxyLimit) return this.#isCutNews();
    // A proxy's 502 has the code of a dropped socket, which often comes just before it.
    const cause = httpStatusOf(error) ?? error.code;
    if (this.#seen.has(cause)) return false;
    this.#seen.add(cause);
    return true;
  }

  #isCutNews(): boolean {
    const now = this.clock.now();
    if (now - this.#warnedOfCutAtMs < cutWarningIntervalMs) return false;
    this.#warnedOfCutAtMs = now;
    return true;
  }
}

/** What to check. A proxy that has answered shows that the address and TLS are right. */
export function adviceFor(error: ServerConnError): string {
  if (error.code !== 'UNAVAILABLE' && error.code !== 'EDGE_TIMEOUT') return '';
  return httpStatusOf(error)
    ? ' until it answers: check that the edge is running, and that the proxy reaches it'
    : ' until it answers: check that the edge is running, and connection.edge and connection.tls';
}
