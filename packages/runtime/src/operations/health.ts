import { messageOf, withWaitOptions, type Notices } from '#base';
import type { ConnectionState } from '#connection';
import { measureBacklog, type Backlog } from '#store';
import type { Core } from '../core.js';
import { readStuckWork } from './stuck-work.js';

/** A runtime's condition. */
export interface Health {
  /** False when something is broken that waiting will not mend. An outage is not that. */
  live: boolean;
  /** True when it is started, both the database and the edge are reached, and commits land. */
  ready: boolean;
  /**
   * Why it is not live or not ready, and then what makes work wait: limits that are reached,
   * suspended actors and failing handlers. Those clear neither `live` nor `ready`.
   */
  problems: string[];
  /** Undefined without `connection`. */
  connection: ConnectionState | undefined;
  /** Each is counted up to 100,000. Undefined while the database is down. */
  backlog: Record<'inbox' | 'outbox' | 'deadLetters', Backlog> | undefined;
  /** Suspended actors, in all processes, counted up to 100,000. Zero while the database is down. */
  suspended: number;
  /** Events whose handlers are failing, counted likewise for each route. */
  failingEvents: number;
  /** The notices of each type since this process started. */
  notices: Record<keyof Notices, number>;
}

const maxCounted = 100_000;
const probeMs = 2000;

export async function healthOf(core: Core): Promise<Health> {
  const { store, phase } = core;
  const broken = [...store.jobs.failing].map(
    ([job, error]) => `Background work (${job}) is failing: ${error}`,
  );
  const waiting: string[] = [];
  if (phase === 'stopped') broken.push('The runtime has stopped.');
  else if (!store.isOpen) waiting.push('The runtime has not started yet.');

  const snapshot = core.storedMail?.connection.actor.getSnapshot();
  if (snapshot && phase === 'started' && !snapshot.matches('ready')) {
    const cause = snapshot.context.error ?? snapshot.error;
    const problem = `The connection is ${snapshot.status === 'error' ? 'dead' : snapshot.value}${cause ? `: ${messageOf(cause)}` : '.'}`;
    (snapshot.matches('closed') || snapshot.status === 'error' ? broken : waiting).push(problem);
  }

  if (store.writer.stall) waiting.push(store.writer.stall);

  let stored: Awaited<ReturnType<typeof measure>> | undefined;
  if (store.isOpen) {
    try {
      stored = await withWaitOptions(store.clock, { timeoutMs: probeMs }, () => measure(core));
      if (!store.membership.connected)
        waiting.push('The connection to the database is being restored.');
    } catch (error) {
      waiting.push(`The database is unavailable: ${messageOf(error)}`);
    }
  }
  return {
    live: broken.length === 0,
    ready: broken.length + waiting.length === 0,
    problems: [...broken, ...waiting, ...core.limitsReached, ...(stored?.problems ?? [])],
    connection: snapshot?.value,
    backlog: stored?.backlog,
    suspended: stored?.suspended ?? 0,
    failingEvents: stored?.failingEvents ?? 0,
    notices: { ...core.notices.counts },
  };
}

async function measure({ store: { sql }, inbox: gauge }: Core) {
  const [inbox, outbox, deadLetters, stuck] = await Promise.all([
    measureBacklog(sql, 'inbox', maxCounted),
    measureBacklog(sql, 'outbox', maxCounted),
    measureBacklog(sql, 'dead_letters', maxCounted),
    readStuckWork(sql, maxCounted),
    gauge.refresh(),
  ]);
  return { backlog: { inbox, outbox, deadLetters }, ...stuck };
}
