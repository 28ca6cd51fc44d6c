/** An encoded envelope, with the little that storage needs to know of it. */
export interface Addressed {
  sender: string;
  /** A mailbox or a reply address. */
  recipient: string;
  /** By the edge's clock. Zero means never. */
  expiresAtMs: number;
  bytes: Uint8Array;
}

export interface Page {
  /** In order, each with its `event_seq` set, and the time that it has left if it expires. */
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

/** Whether an envelope was stored, or else whose limit it met: its sender's in that mailbox, or in all. */
export type Appended = 'stored' | 'backlog full' | 'sender full';

/** All that the edge's services know of storage. In an outage, its methods reject and do not retry. */
export interface Mailboxes {
  /**
   * Stores the envelopes in one commit, in order. Behind one that is refused, every later one
   * between the same two parties is refused too.
   */
  append(envelopes: readonly Addressed[]): Promise<Appended[]>;
  /** What has not expired, at or above the cursor. Mail that nobody has read is first moved above it. */
  read(address: string, cursor: number, limits: PageLimits): Promise<Page>;
  /** Frees what is below the cursor, unless it came later or may have been numbered after a restore. */
  ack(address: string, cursor: number): Promise<void>;
  /** Begin it before the read that finds nothing, or an arrival between the two is missed. */
  wait(address: string, cursor: number): Waiter;
  /** A client that polls says its application version only by sending. These keep it for its pulls. */
  noteVersion(mailbox: string, appVersion: number): Promise<void>;
  versionOf(mailbox: string): Promise<number | undefined>;
}
