import { setMaxListeners } from 'node:events';
import { checkName, mailboxProblem, systemClock, waitAtMost } from '#base';
import { migrate, openDatabase, Sql } from '#store';
import type { Presence } from '#wire';
import type { EdgeContext } from './context.js';
import { LinkService } from './link/link-service.js';
import { MailboxService } from './mailbox-service.js';
import { Monitor } from './monitor.js';
import type { EdgeSettings } from './options.js';
import { temporary } from './refusals.js';
import { totalBacklog } from './storage/backlogs.js';
import { MailboxStore } from './storage/mailbox-store.js';
import { Switchboard } from './switchboard/switchboard.js';

/** An edge without its sockets. */
export interface Services {
  mailbox: MailboxService;
  link: LinkService;
  monitor: Monitor;
  backlog(): ReturnType<typeof totalBacklog>;
  presence(mailboxes?: readonly string[]): Promise<Presence[]>;
  /** Ends the links and the waiting pulls, lets `drain` finish, and closes the database. */
  stop(drain?: () => Promise<void>, timeoutMs?: number): Promise<void>;
}

const lastCommitTimeoutMs = 2000;

// Not permanent: news from another edge can be older than the stream that it meets here.
const moved = temporary('MOVED', 'The same mailbox and instance have linked to another edge.');

export async function startServices(
  settings: EdgeSettings,
  onAvailable: (available: boolean) => void = () => {},
): Promise<Services> {
  const { clock, logger, limits } = settings;
  const stopped = new AbortController();
  const { signal } = stopped;
  setMaxListeners(0, signal);

  const database = openDatabase(settings.database, { logger });
  const sql = new Sql(database, settings.schema);
  const onMoved = (address: string) => switchboard.lineAt(address)?.end(moved);
  const onConnected = () => {
    for (const line of switchboard.lines) line.repeatAck();
  };
  const hooks = { onMoved, onConnected, onAvailable };
  const mailboxes = new MailboxStore(sql, { clock, logger, limits, ...hooks });
  const monitor = new Monitor(settings);
  const switchboard: Switchboard = new Switchboard(settings, mailboxes, monitor, signal);
  try {
    await migrate(sql);
    await mailboxes.start();
  } catch (error) {
    await database.close();
    throw error;
  }

  const { presence } = mailboxes;
  const context: EdgeContext = { settings, mailboxes, presence, switchboard, monitor, signal };
  return {
    mailbox: new MailboxService(context),
    link: new LinkService(context),
    monitor,
    backlog: () => totalBacklog(sql),
    async presence(names) {
      for (const name of names ?? []) checkName('mailbox', name, mailboxProblem);
      return presence.list(names);
    },
    async stop(drain, timeoutMs = Infinity) {
      const deadline = systemClock.now() + timeoutMs;
      stopped.abort();
      await drain?.();
      const leftMs = Math.max(0, deadline - systemClock.now());
      await waitAtMost(systemClock, Math.min(lastCommitTimeoutMs, leftMs), mailboxes.stop());
      await database.close();
    },
  };
}
