import type { StatusError } from '#base';
import type { Incoming } from '#wire';

/** The four cursors. In storage they only grow, and `confirmed <= ackTarget <= committed <= pull`. */
export interface Checkpoint {
  /** The next sequence to pull. */
  pull: bigint;
  /** Everything below it has been dispatched and stored. */
  committed: bigint;
  /** The point to ack. */
  ackTarget: bigint;
  /** The point that the edge has confirmed. */
  confirmed: bigint;
}

/** An event or request for a durable actor, adapted by its router. */
export interface ActorDelivery extends Incoming {
  kind: 'actor';
  actor: string;
  key: string;
  create: boolean;
  event: { type: string };
}

/** For a handler or a live actor. It waits in the inbox, and comes back to be served. */
export interface QueuedDelivery extends Incoming {
  kind: 'queued';
}

/** A response that no live call waits for. It may belong to a durable one. */
export interface ResponseDelivery extends Incoming {
  kind: 'response';
}

export type RejectionReason =
  'UNDECODABLE' | 'UNROUTED' | 'NO_KIND' | 'ADAPTER_FAILED' | 'VERSION_MISMATCH' | 'SENDER_REFUSED';

/** Becomes a dead letter. A request is also answered with `status`, in the same commit. */
export interface Rejection extends Incoming {
  kind: 'rejection';
  reason: RejectionReason;
  /** For the operator. The sender sees only `status`. */
  message: string;
  status: StatusError;
}

export type Decision = ActorDelivery | QueuedDelivery | ResponseDelivery | Rejection;

/** All that ingress knows of storage. */
export interface Intake {
  load(): Promise<Checkpoint>;
  /**
   * Stores the decisions, in order, and the checkpoint no earlier than they. After a failure the
   * same batch may be offered again. Without a checkpoint, no cursor moves.
   */
  accept(decisions: readonly Decision[], checkpoint?: Checkpoint): Promise<void>;
  confirmAck(cursor: bigint): Promise<void>;
  /** Undefined while the inbox has room. Otherwise a promise that resolves when it has again. */
  whileFull(): Promise<void> | undefined;
}
