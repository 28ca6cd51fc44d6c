import type { Connection, ConnectionState } from '#connection';
import { messageOf } from '#protocol';
import { measureBacklog, type Backlog, type Store } from '#store';
import { bounded } from '../waiting.js';
import type { Notices } from './notices.js';

/** A runtime's condition. */
export interface Health {
  /** False when something is broken that waiting will not mend. An outage is not that. */
  live: boolean;
  /** True when it is started, and both the database and the edge are reached. */
  ready: boolean;
  /** Why it is not live or not ready. */
  problems: string[];
  /** Undefined without `connection`. */
  connection: ConnectionState | undefined;
  /** Each is counted up to 100,000. Undefined while the database is down. */
  backlog: Record<'inbox' | 'outbox' | 'deadLetters', Backlog> | undefined;
  /** The notices of each type since this process started. */
  notices: Record<keyof Notices, number>;
}

const maxCounted = 100_000;
const probeMs = 2000;

export async function healthOf(
  store: Store,
  connection: Connection | undefined,
  phase: 'new' | 'started' | 'stopped',
  notices: Health['notices'],
): Promise<Health> {
  const broken = [...store.jobs.failing].map(
    ([job, error]) => `Background work (${job}) is failing: ${error}`,
  );
  const waiting: string[] = [];
  if (phase === 'stopped') broken.push('The runtime has stopped.');
  else if (!store.isOpen) waiting.push('The runtime has not started yet.');

  const snapshot = connection?.actor.getSnapshot();
  if (snapshot && phase === 'started' && !snapshot.matches('ready')) {
    const cause = snapshot.context.error ?? snapshot.error;
    const problem = `The connection is ${snapshot.status === 'error' ? 'dead' : snapshot.value}${cause ? `: ${messageOf(cause)}` : '.'}`;
    (snapshot.matches('closed') || snapshot.status === 'error' ? broken : waiting).push(problem);
  }

  let backlog: Health['backlog'];
  if (store.isOpen) {
    try {
      backlog = await bounded(store.clock, { timeoutMs: probeMs }, () => measure(store));
      if (!store.membership.connected)
        waiting.push('The connection to the database is being restored.');
    } catch (error) {
      waiting.push(`The database is unavailable: ${messageOf(error)}`);
    }
  }
  const problems = [...broken, ...waiting];
  return {
    live: broken.length === 0,
    ready: problems.length === 0,
    problems,
    connection: snapshot?.value,
    backlog,
    notices: { ...notices },
  };
}

async function measure({ sql }: Store) {
  const [inbox, outbox, deadLetters] = await Promise.all([
    measureBacklog(sql, 'inbox', maxCounted),
    measureBacklog(sql, 'outbox', maxCounted),
    measureBacklog(sql, 'dead_letters', maxCounted),
  ]);
  return { inbox, outbox, deadLetters };
}
