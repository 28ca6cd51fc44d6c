import type { NamedCall } from '#durable/storage';
import { sql } from 'kysely';
import { part } from './database/part.js';
import type { Sql } from './database/sql.js';

export const namedCalls = part<NamedCall>({
  columns: {
    mailbox: 'text',
    correlationId: 'text',
    callId: 'text',
    sealed: 'text',
    expiresAt: 'int8',
  },
  write: (at, rows) => sql`
    insert into ${at('named_calls')} (mailbox, correlation_id, call_id, sealed, expires_at)
    select distinct on (mailbox, "correlationId", "callId") mailbox, "correlationId", "callId", sealed, "expiresAt" from ${rows}
    on conflict (mailbox, correlation_id, call_id) do update set expires_at = excluded.expires_at`,
});

/** The calls that use these correlation ids, and have not timed out. */
export function findNamedCalls({ db }: Sql, mailbox: string, ids: string[], now: number) {
  return db
    .selectFrom('named_calls')
    .select(['correlation_id as correlationId', 'sealed'])
    .where('mailbox', '=', mailbox)
    .where('correlation_id', 'in', ids)
    .where('expires_at', '>', now)
    .execute();
}
