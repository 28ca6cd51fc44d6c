import type { Outgoing, Refusal } from '#wire';

export interface OutboxItem extends Outgoing {
  seq: number;
}

export interface TakeLimits {
  /** Recipients to leave out: those with a batch in flight, or in backoff. */
  skip: readonly string[];
  /** What is stored first is returned whole, whatever these two say. */
  maxEnvelopes: number;
  maxBytes: number;
}

/** All that egress knows of storage. A lane is the items for one recipient. */
export interface Outbox {
  /**
   * The oldest items of each lane, in order, without waiting for any. An item is returned again
   * and again until `done` or `reject` has resolved for it.
   */
  take(limits: TakeLimits): Promise<OutboxItem[]>;
  /** False saves a `take`, where that can be known without one. */
  mayHold?(isOpen: (recipient: string) => boolean): boolean;
  done(items: readonly OutboxItem[]): Promise<void>;
  /** Makes it a dead letter. */
  reject(item: OutboxItem, refusal: Refusal): Promise<void>;
  /** Calls the listener whenever `take` may have something new. Returns its removal. */
  watch(listener: () => void): () => void;
}
