import { sql } from 'kysely';
import { hop } from '../database/hop.js';
import type { Sql } from '../database/sql.js';
import { faultOfRow, type HandlerFault } from '../inbox/faults.js';

/** An event whose handler has failed. Its sender's later events wait behind it. */
export interface FailingEvent {
  seq: number;
  queue: string;
  sender: string;
  fault: HandlerFault;
}

const columns = sql`i.seq, i.queue, i.sender, ${faultOfRow} as fault`;

/** The first `shown` failing events of each queue, held ones first, with its count up to `most`. */
export async function readFailingQueues(
  { at, db }: Sql,
  { most, shown }: { most: number; shown: number },
) {
  const { rows } = await sql<FailingEvent & { count: number }>`
    with recursive ${hop(at, 'inbox', 'queue')}
    select ${columns}, i.count from inbox_names cross join lateral (
      select *, count(*) over () as count from (
        select seq, queue, sender, created_at, failure, failures, failing_since, retry_at
        from ${at('inbox')} where queue = name and failure is not null order by key, seq limit ${most}
      ) some_rows order by retry_at is not null, seq limit ${shown}
    ) i`.execute(db);
  return rows;
}

/** Oldest first. It reads the index of failing events, which has an entry for each sender. */
export async function listFailingEvents({ at, db }: Sql, after: number, limit: number) {
  const { rows } = await sql<FailingEvent>`
    select ${columns} from ${at('inbox')} i
    where failure is not null and seq > ${after} order by seq limit ${limit}`.execute(db);
  return rows;
}
