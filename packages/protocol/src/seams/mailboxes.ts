/** An encoded envelope, with the little that storage needs to know of it. */
export interface Addressed {
  sender: string;
  /** A mailbox or a reply address. */
  recipient: string;
  /** Zero means never. */
  expiresAtMs: number;
  bytes: Uint8Array;
}

export interface Page {
  /** In order, each with its `event_seq` set. */
  envelopes: Uint8Array[];
  /** The last sequence plus 1, or the cursor that was given. */
  nextCursor: number;
}

export interface PageLimits {
  maxEnvelopes: number;
  /** A page of one envelope may exceed it. */
  maxBytes: number;
}

export interface Waiter {
  /** Resolves when there may be mail. */
  arrived: Promise<void>;
  /** Ends the wait, and resolves `arrived`. */
  cancel: () => void;
}

/** All that the edge's services know of storage. In an outage, its methods reject and do not retry. */
export interface Mailboxes {
  /**
   * Stores the envelopes in one commit, in order. False marks one whose sender's backlog is full;
   * every later one between the same two parties is then false too.
   */
  append(envelopes: readonly Addressed[]): Promise<boolean[]>;
  /** What has not expired, at or above the cursor. */
  read(address: string, cursor: number, limits: PageLimits): Promise<Page>;
  /** Frees what is below the cursor. It has no effect on mail that comes later. */
  ack(address: string, cursor: number): Promise<void>;
  /** Begin it before the read that finds nothing, or an arrival between the two is missed. */
  wait(address: string, cursor: number): Waiter;
}
