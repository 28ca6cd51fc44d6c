import type { Alarm } from '#durable/storage';
import { sql } from 'kysely';
import { alarms } from './actors/scan.js';
import { hop } from './database/hop.js';
import type { HotQuery, Qualify, Sql } from './database/sql.js';
import { topics } from './hints.js';

const overdue = (at: Qualify, { time, set }: (typeof alarms)[Alarm]) => sql`
  union all select ${sql.lit(topics.control(''))} || m.actor from ${at('machines')} m cross join lateral (
    select ${time} from ${at('actors')} where actor = m.actor and ${set} order by 1 limit 1
  ) earliest where ${time} < $1`;

const waiting: HotQuery<{ topic: string }> = (at) => sql`
  with recursive ${hop(at, 'inbox', 'queue')}, ${hop(at, 'outbox', 'mailbox')}, ${hop(at, 'delayed', 'actor')}
  select name as topic from inbox_names where name > ''
  union all select ${sql.lit(topics.outbox(''))} || name from outbox_names where name > ''
  union all select ${sql.lit(topics.delayed(''))} || name from delayed_names where name > ''
  ${sql.join(
    Object.values(alarms).map((alarm) => overdue(at, alarm)),
    sql` `,
  )}
  union select ${sql.lit(topics.redelivery(''))} || place from (
    select place from ${at('dead_letters')}
    where origin = 'ingress' and (retrying or reason = 'UNROUTED') limit 1000
  ) letters`;

/** The topics under which something waits. It finds what a lost hint missed. */
export async function topicsWithWork(queries: Sql, now: number): Promise<string[]> {
  return (await queries.run(waiting, [now])).map(({ topic }) => topic);
}
