import type { Answer } from '#wire';

/** A handler runs once for each of these. */
export interface ClaimKey {
  sender: string;
  /** `<service>/<method>`. */
  route: string;
  idempotencyKey: string;
}

/** All that request handlers know of storage. */
export interface Claims {
  /**
   * Resolves with undefined when this process is to run the handler, or else with the answer that
   * was given. While another live process holds the key, it waits, and rejects on the signal.
   */
  claim(key: ClaimKey, signal: AbortSignal): Promise<Answer | undefined>;
  /** Stores the answer. Without one, gives the claim up so that the handler may run again. */
  finish(key: ClaimKey, answer: Answer | undefined): Promise<void>;
}
