import { sql } from 'kysely';
import { byKeyLookup, part } from '../database/part.js';
import { topics } from '../hints.js';
import type { RuntimeTables } from '../schema/runtime-tables.js';

export interface DeadLetterWrite {
  /** The same for every copy of one message, so that a duplicate adds no second dead letter. */
  id: string;
  origin: RuntimeTables['dead_letters']['origin'];
  reason: string;
  message: string;
  place: string;
  key: string;
  sender: string;
  route?: string | undefined;
  envelope?: Uint8Array;
  entryKind?: string;
  entryId?: string | null;
  body?: string;
  entryMeta?: string | null;
}

export const deadLetters = part<DeadLetterWrite>({
  columns: {
    id: 'text',
    origin: 'text',
    reason: 'text',
    message: 'text',
    place: 'text',
    key: 'text',
    sender: 'text',
    route: 'text',
    envelope: 'bytea',
    entryKind: 'text',
    entryId: 'text',
    body: 'text',
    entryMeta: 'text',
  },
  write: (at, rows) => sql`
    insert into ${at('dead_letters')} (id, origin, reason, message, place, key, sender, route,
      envelope, entry_kind, entry_id, entry_body, entry_meta)
    select id, origin, reason, message, place, key, sender, route, envelope, "entryKind", "entryId",
      body, "entryMeta"
    from (select distinct on (id) * from ${rows} order by id, n_) firsts order by n_
    on conflict (id) do update set retrying = false, reason = excluded.reason, message = excluded.message`,
  // Another process may have the route that this one lacks.
  hint: ({ place }) => [topics.redelivery(place)],
});

export const redelivered = part<{ id: string }>({
  columns: { id: 'text' },
  write: (at, rows) =>
    sql`delete from ${at('dead_letters')} t using ${byKeyLookup(at('dead_letters'), rows, sql`t.id = u.id`)}`,
});
