import { createHash } from 'node:crypto';
import { updatesQueue } from '#durable/storage';
import { sql } from 'kysely';

/** Something may have changed under this topic: for one key, or for any. */
export type Hint = readonly [topic: string, key?: string];

/** An inbox queue is its own topic and its own lease. These name the rest. */
export const topics = {
  members: '@members',
  /** Nothing announces this topic alone. Its listeners are called when every topic is, as on a new connection. */
  rejoined: '@rejoined',
  /** What other processes send this one about the actors that it watches or waits on. */
  feed: updatesQueue,
  outbox: (mailbox: string) => `@outbox:${mailbox}`,
  redelivery: (mailbox: string) => `@redelivery:${mailbox}`,
  delayed: (actor: string) => `@delayed:${actor}`,
  /** An actor's row was changed by someone other than its host. */
  control: (actor: string) => `@control:${actor}`,
};

/** The payload that wakes every worker, as any does that is not JSON. */
const everything = '*';
/** Postgres refuses a `NOTIFY` payload of 8,000 bytes. */
export const maxPayloadBytes = 7900;

export const channelOf = (schema: string) =>
  `serverconn_${createHash('sha256').update(schema).digest('hex').slice(0, 24)}`;

/** One `NOTIFY` payload. Where the hints do not fit, it says less and its readers look further. */
export function encodeHints(hints: readonly Hint[]): string {
  const whole = JSON.stringify(hints);
  if (Buffer.byteLength(whole) <= maxPayloadBytes) return whole;
  const brief = JSON.stringify([...new Set(hints.map(([topic]) => topic))].map((topic) => [topic]));
  return Buffer.byteLength(brief) <= maxPayloadBytes ? brief : everything;
}

/** An expression that announces the hints to every process when its statement commits. */
export const notify = (schema: string, ...hints: Hint[]) =>
  sql`pg_notify(${channelOf(schema)}, ${encodeHints(hints)})`;

type Listener = (key: string | undefined) => void;

/** Wakes this process's workers. A hint may be lost or needless; only the tables are true. */
export class Hints {
  readonly #listeners = new Map<string, Set<Listener>>();

  on(topic: string, listener: Listener): () => void {
    const listeners = this.#listeners.get(topic) ?? new Set();
    this.#listeners.set(topic, listeners.add(listener));
    return () => listeners.delete(listener);
  }

  announce(topic: string, key?: string): void {
    for (const listener of this.#listeners.get(topic) ?? []) listener(key);
  }

  announceEverything(): void {
    for (const topic of this.#listeners.keys()) this.announce(topic);
  }

  receive(payload: string): void {
    try {
      for (const [topic, key] of JSON.parse(payload) as Hint[]) this.announce(topic, key);
    } catch {
      this.announceEverything();
    }
  }
}
