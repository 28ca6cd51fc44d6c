import { sql } from 'kysely';
import { hop } from './database/hop.js';
import type { HotQuery, Sql } from './database/sql.js';
import { topics } from './hints.js';

const waiting: HotQuery<{ topic: string }> = (at) => sql`
  with recursive ${hop(at, 'inbox', 'queue')}, ${hop(at, 'outbox', 'mailbox')}, ${hop(at, 'delayed', 'actor')}
  select name as topic from inbox_names where name > ''
  union all select ${sql.lit(topics.outbox(''))} || name from outbox_names where name > ''
  union all select ${sql.lit(topics.delayed(''))} || name from delayed_names where name > ''
  union all select ${sql.lit(topics.control(''))} || m.actor from ${at('machines')} m cross join lateral (
    select wake_at from ${at('actors')}
    where actor = m.actor and wake_at is not null and hold is null order by wake_at limit 1
  ) earliest where wake_at < $1
  union select ${sql.lit(topics.redelivery(''))} || place from (
    select place from ${at('dead_letters')}
    where origin = 'ingress' and (retrying or reason = 'UNROUTED') limit 1000
  ) letters`;

/** The topics under which something waits. It finds what a lost hint missed. */
export async function topicsWithWork(queries: Sql, now: number): Promise<string[]> {
  return (await queries.run(waiting, [Math.floor(now)])).map(({ topic }) => topic);
}
