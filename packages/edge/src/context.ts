import type { Monitor } from './monitor.js';
import type { EdgeSettings } from './options.js';
import type { MailboxStore } from './storage/mailbox-store.js';
import type { Mailboxes } from './storage/mailboxes.js';
import type { Switchboard } from './switchboard/switchboard.js';

/** What the two services share. */
export interface EdgeContext {
  settings: EdgeSettings;
  mailboxes: Mailboxes;
  presence: Pick<MailboxStore['presence'], 'set' | 'list'>;
  switchboard: Switchboard;
  monitor: Monitor;
  /** Aborts when the edge stops. */
  signal: AbortSignal;
}
