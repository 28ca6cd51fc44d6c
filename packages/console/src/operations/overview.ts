import { inspection, listActors, parseQueueName, topics, type MemberReport } from '#store';
import { mostCounted } from '../text/format.js';
import type { Context } from './context.js';
import { failingByRoute } from './failing-events.js';
import { listMachines } from './machines.js';

/** A lone process beats every 30 s. */
const silenceMs = 45_000;
const maxSuspendedShown = 10;

export interface Process extends Partial<MemberReport> {
  id: string;
  startedAt: number;
  seenAt: number;
  /** It is connected and has stopped reporting: it may be frozen. */
  silent: boolean;
}

export async function liveProcesses({ sql, self }: Context) {
  const [now, rows] = await Promise.all([
    inspection.readNow(sql),
    inspection.readProcesses(sql, self),
  ]);
  const processes = rows.map(({ id, startedAt, seenAt, report }): Process => {
    return { id, startedAt, seenAt, silent: now - seenAt > silenceMs, ...report };
  });
  /** The processes that offer to serve an actor type, a queue or an outbox. */
  const serving = (resource: string) =>
    rows.filter(({ offers }, i) => Object.hasOwn(offers, resource) && !processes[i]!.silent).length;
  return { now, processes, serving };
}

const describeQueue = ({ table, name }: inspection.QueueBacklog) =>
  table === 'outbox' ? { kind: 'outbox' as const, name } : parseQueueName(name);

export async function overview(context: Context) {
  const { sql } = context;
  const [machines, queues, deadLetters, failing, { now, processes, serving }] = await Promise.all([
    listMachines(context),
    inspection.readBacklogs(sql, mostCounted),
    inspection.countDeadLetters(sql, mostCounted),
    failingByRoute(context),
    liveProcesses(context),
  ]);
  const actors = await Promise.all(
    machines.map(async ({ type, version }) => ({
      type,
      version,
      hosts: serving(type),
      ...(await inspection.countActors(sql, type, mostCounted)),
    })),
  );
  const suspended = await Promise.all(
    actors
      .filter((each) => each.suspended > 0)
      .map(async ({ type }) => {
        const filter = { actor: type, status: 'suspended', limit: maxSuspendedShown } as const;
        const rows = await listActors(sql, filter);
        return rows.map(({ key, error, updatedAt }) => ({ type, key, error, since: updatedAt }));
      }),
  );
  const backlogs = queues.map((queue) => ({
    ...describeQueue(queue),
    count: queue.count,
    oldestAgeMs: Math.max(0, now - queue.oldestAt),
    oldestKey: queue.oldestKey,
    served: serving(queue.table === 'outbox' ? topics.outbox(queue.name) : queue.name) > 0,
  }));
  const { schema } = sql;
  return {
    now,
    schema,
    processes,
    actors,
    suspended: suspended.flat(),
    failing,
    backlogs,
    deadLetters,
  };
}

export type Overview = Awaited<ReturnType<typeof overview>>;
