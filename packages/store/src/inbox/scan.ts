import { sql } from 'kysely';
import { hop } from '../database/hop.js';
import type { HotQuery, Sql } from '../database/sql.js';
import { hasFault } from './faults.js';
import { mailboxOfQueue, parseQueueName } from './queue-names.js';

const pageSize = 1000;

/** Hops from key to key, so that its cost does not depend on how much waits for each. */
const keysAfter: HotQuery<{ key: string; held: boolean }> = (at) => sql`
  with recursive keys(key, n) as (
    select $2::text collate "C", 0
    union all
    select (
      select i.key from ${at('inbox')} i where i.queue = $1 and i.key > keys.key order by i.key limit 1
    ), n + 1 from keys where key is not null and n < ${sql.lit(pageSize)}
  )
  select key, exists (
    select from ${at('actors')} a where a.actor = $1 and a.key = keys.key and a.hold is not null offset 0
  ) or ${hasFault(at, sql`$1`, sql`keys.key`)} as held
  from keys where n > 0 and key is not null order by n`;

/** Pages of the keys for which something waits. Only with `held` does that cover paused and suspended actors and failing events. */
export async function* waitingKeys(
  queries: Sql,
  queue: string,
  { held = false } = {},
): AsyncGenerator<string[]> {
  for (let after = ''; ;) {
    const rows = await queries.run(keysAfter, [queue, after]);
    yield rows.filter((row) => held || !row.held).map(({ key }) => key);
    if (rows.length < pageSize) return;
    after = rows.at(-1)!.key;
  }
}

const queueNames: HotQuery<{ name: string }> = (at) => sql`
  with recursive ${hop(at, 'inbox', 'queue')} select name from inbox_names where name > ''`;

/** The queues in which a mailbox's mail waits for handlers and live actors. */
export async function mailQueues(queries: Sql, mailbox: string): Promise<string[]> {
  return (await queries.run(queueNames, []))
    .map(({ name }) => name)
    .filter((name) => parseQueueName(name).kind !== 'actor' && mailboxOfQueue(name) === mailbox);
}
