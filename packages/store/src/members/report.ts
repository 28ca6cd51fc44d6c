/** What a process says of itself with each heartbeat, for operators. */
export interface MemberReport {
  host: string;
  pid: number;
  /** False for a process that only sends to actors and reads them. */
  hosts: boolean;
  connection?: { mailbox: string; state: string; enabled: boolean } | undefined;
  /** Why its connection is not ready, and which of its background work is failing. */
  problems: string[];
  /** The limits that it has reached, each as a sentence. */
  limits?: string[];
  /** Since it started. */
  totals: Record<'events' | 'received' | 'sent' | 'commits' | 'errors', number>;
}
