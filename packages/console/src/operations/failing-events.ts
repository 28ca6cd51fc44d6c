import {
  inspection,
  parseQueueName,
  retryFailingEvent,
  retryFailingEvents,
  skipFailingEvent,
} from '#store';
import { counted, mostCounted } from '../text/format.js';
import { notFound, type Context } from './context.js';

const shownForEachRoute = 10;

function summarize({ seq, queue, sender, fault }: inspection.FailingEvent) {
  const { failure: error, failures, failingSince: since, retryAt } = fault;
  return { id: seq, route: parseQueueName(queue).name, sender, error, failures, since, retryAt };
}

export type FailingEvent = ReturnType<typeof summarize>;

/** The first few failing events of each route. `count` is how many that route has. */
export async function failingByRoute({ sql }: Context) {
  const bounds = { most: mostCounted, shown: shownForEachRoute };
  const rows = await inspection.readFailingQueues(sql, bounds);
  return rows.map((row) => ({ ...summarize(row), count: row.count }));
}

export async function failingPage(
  { sql }: Context,
  { after = 0, limit }: { after?: number | undefined; limit: number },
) {
  const [now, rows] = await Promise.all([
    inspection.readNow(sql),
    inspection.listFailingEvents(sql, after, limit + 1),
  ]);
  const items = rows.slice(0, limit).map(summarize);
  return { now, items, next: rows.length > limit ? items.at(-1)!.id : null };
}

const missing = (id: number) =>
  notFound(`There is no failing event ${id}. It may have been handled or skipped.`);

export async function retryEvent({ sql }: Context, { id }: { id: number }) {
  if (!(await retryFailingEvent(sql, id))) throw missing(id);
  return { message: 'It is tried again now.' };
}

export async function retryAllEvents({ sql }: Context) {
  const count = await retryFailingEvents(sql);
  return { count, message: `Trying ${counted(count, 'event')} again now.` };
}

export async function skipEvent({ sql }: Context, { id }: { id: number }) {
  const deadLetter = await skipFailingEvent(sql, id);
  if (deadLetter === undefined) throw missing(id);
  return { deadLetter, message: `Skipped. It is now the dead letter ${deadLetter}.` };
}
