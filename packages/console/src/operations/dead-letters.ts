import { checkName, quote } from '#base';
import {
  discardDeadLetter,
  inspection,
  listDeadLetters,
  readDeadLetter,
  retryDeadLetter,
  type DeadLetterRow,
} from '#store';
import { mostCounted } from '../text/format.js';
import { notFound, type Context } from './context.js';
import { showEnvelope, type Payload } from './payloads.js';
import { showEntry } from './stored-values.js';

export interface LetterQuery {
  reason?: string | undefined;
  after?: number | undefined;
  limit: number;
}

function summarize(row: DeadLetterRow) {
  const { id, reason, message, sender, origin, place, key } = row;
  const forActor = origin === 'inbox';
  return {
    id,
    reason,
    message,
    createdAt: row.created_at,
    /** Its route, or its event's type. */
    subject: forActor ? showEntry(row.entry_kind!, row.entry_body).type : (row.route ?? ''),
    from: sender,
    to: { inbox: `${place} ${key}`, ingress: place, outbox: key }[origin],
  };
}

export async function letterPage({ sql }: Context, query: LetterQuery) {
  const [now, reasons, { rows, next }] = await Promise.all([
    inspection.readNow(sql),
    inspection.countDeadLetters(sql, mostCounted),
    listDeadLetters(sql, query),
  ]);
  return { now, reasons, items: rows.map(summarize), next: next ?? null };
}

const missing = (id: string) =>
  notFound(`There is no dead letter ${quote(id)}. It may have been retried or discarded.`);

export async function showLetter(context: Context, { id }: { id: string }) {
  checkName('dead letter id', id);
  const row = await readDeadLetter(context.sql, id);
  if (!row) throw missing(id);
  if (row.envelope)
    return { ...summarize(row), ...(await showEnvelope(context, row.place, row.envelope)) };
  const { type, event } = showEntry(row.entry_kind!, row.entry_body);
  const payload: Payload = { form: 'event', type, value: event };
  return { ...summarize(row), envelope: null, payload };
}

const change =
  (apply: typeof retryDeadLetter, done: string) =>
  async ({ sql }: Context, { id }: { id: string }) => {
    checkName('dead letter id', id);
    if (!(await apply(sql, id))) throw missing(id);
    return { message: done };
  };

export const retry = change(retryDeadLetter, 'Sent on again. If it fails, it will be back.');
export const discard = change(discardDeadLetter, 'Discarded.');

/** The ids of the dead letters with a reason. They are fixed first, since a retried one may come back. */
export async function idsWithReason({ sql }: Context, reason: string): Promise<string[]> {
  return (await inspection.deadLetterIds(sql, reason, mostCounted)).map(({ id }) => id);
}
