/** A mailbox that is connected to the edge over the link. */
export interface Presence {
  mailbox: string;
  /** Its connected processes. */
  instances: number;
  /** Those of them that take events and requests. */
  enabledInstances: number;
}
