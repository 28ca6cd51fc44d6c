import { sql, type RawBuilder } from 'kysely';
import { byKeyLookup, part } from '../database/part.js';
import type { HotQuery, Qualify, Sql } from '../database/sql.js';

// An event whose handler has thrown stays first in its key's line, with the fault on its row.

export interface HandlerFault {
  /** The last error's message. */
  failure: string;
  failures: number;
  failingSince: number;
  /** Null while the event is held: it is then neither tried nor expired, until it is released. */
  retryAt: number | null;
}

/** The `HandlerFault` of the inbox row `i`, or null. */
export const faultOfRow = sql`case when i.failure is not null then json_build_object(
  'failure', i.failure, 'failures', coalesce(i.failures, 0),
  'failingSince', coalesce(i.failing_since, i.created_at), 'retryAt', i.retry_at) end`;

/** Whether a failing event stops this key's line. Actors' queues have none, and are spared the probe. */
export const hasFault = (at: Qualify, queue: RawBuilder<unknown>, key: RawBuilder<unknown>) => sql`
  (${queue} like '@%' and exists (
    select from ${at('inbox')} f where f.queue = ${queue} and f.key = ${key} and f.failure is not null offset 0
  ))`;

/** A try that was already under way does not release an event that has been held since. */
export const handlerFaults = part<
  { queue: string; key: string; seq: number; code?: string | undefined } & HandlerFault
>({
  columns: {
    queue: 'text',
    key: 'text',
    seq: 'int8',
    failure: 'text',
    failures: 'int4',
    failingSince: 'int8',
    retryAt: 'int8',
    code: 'text',
  },
  write: (at, rows) => sql`
    update ${at('inbox')} t set failure = u.failure, failures = u.failures,
      failing_since = u."failingSince", retry_at = u."retryAt", code = u.code
    from ${byKeyLookup(at('inbox'), rows, sql`t.queue = u.queue and t.key = u.key and t.seq = u.seq`)}
      and (t.failure is null or t.retry_at is not null)`,
});

const release: HotQuery<unknown> = (at) => sql`
  update ${at('inbox')} set retry_at = 0, failing_since = $3
  where queue = $1 and failure is not null and retry_at is null and code <> $2`;

/** Makes due the events that are held for ending their process under other code than this. */
export const releaseHeldEvents = (queries: Sql, queue: string, code: string, now: number) =>
  queries.run(release, [queue, code, now]);

const soonest: HotQuery<{ key: string; retryAt: number }> = (at) => sql`
  select key, retry_at as "retryAt" from ${at('inbox')}
  where queue = $1 and retry_at is not null order by retry_at limit $2`;

/** The keys of a queue whose failing events are to be tried next, soonest first. */
export const nextRetries = (queries: Sql, queue: string, most: number) =>
  queries.run(soonest, [queue, most]);
