import type { Incoming, Outgoing, Presence, Refusal } from '#wire';

interface SendLimits {
  /** What one send should hold. A larger one works, but takes several round trips. */
  maxEnvelopes: number;
  maxBytes: number;
  /** Sends that one sender should have in flight. */
  maxSends: number;
}

export interface RegisteredRoute {
  /** `<service>/<method>`. */
  name: string;
  /** Live calls may be passed to this process without being stored. */
  direct: boolean;
}

/**
 * One attempt at talking to one edge. It retries nothing: a reconnect makes a new one. Connect,
 * handshake and register come first, in that order, and their caller times them. After them, every
 * send and ack ends by a deadline of the transport's own.
 */
export interface Transport {
  readonly kind: 'link' | 'poll';
  /** Known after the handshake. */
  readonly limits: SendLimits;
  connect(): Promise<void>;
  /** Sends the first heartbeat too. Resolves with the capabilities that both sides have. */
  handshake(): Promise<readonly string[]>;
  register(routes: readonly RegisteredRoute[]): Promise<void>;
  setEnabled(enabled: boolean): Promise<void>;
  /**
   * Resolves with what was not confirmed, by index. Behind a refusal that is not permanent, nothing
   * of this batch is stored for that recipient. A rejection leaves the whole batch in doubt.
   */
  send(batch: readonly Outgoing[]): Promise<Map<number, Refusal>>;
  /**
   * Waits for sequences at or above the cursor, and gives each once, rising. It may give none, and
   * when polling does so after `waitMs`. Their deadlines are by our own clock.
   */
  pull(address: string, cursor: bigint, signal: AbortSignal, waitMs?: number): Promise<Incoming[]>;
  ack(address: string, cursor: bigint): Promise<void>;
  presence(mailboxes: readonly string[]): Promise<Presence[]>;
  /** Rejects whatever is pending. */
  close(): void;
}

export interface TransportListener {
  /** Envelopes for this process alone, which need no ack. */
  direct(incoming: Incoming[]): void;
  /** The transport is of no more use, and is to be closed. One that was `usedUp` had been working well. */
  lost(error: unknown, usedUp?: boolean): void;
}
