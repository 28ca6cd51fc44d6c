import type { ActorRow } from '#durable/storage';
import { sql, type Expression } from 'kysely';
import { pgArray } from '../database/pg-array.js';
import type { HotQuery, Sql } from '../database/sql.js';
import { waitingRows } from '../inbox/writes.js';

export interface LoadedActor {
  row: ActorRow | undefined;
  hasInbox: boolean;
}

/** The `previous` of a row of `actors`, for code that has this version of its machine. */
export const previousFor = (version: Expression<number>) => sql`
  case when machine_version < ${version} and previous_snapshot is not null
    then json_build_object('snapshot', previous_snapshot, 'machineVersion', previous_version) end`;

const actorsByKey: HotQuery<ActorRow & { n: number; hasInbox: boolean }> = (at) => sql`
  select u.n, a.*, exists (${waitingRows(at, sql`u.actor`)}) as "hasInbox"
  from unnest($1::text[], $2::text[], $3::int4[]) with ordinality as u(actor, key, migrates_to, n)
  left join lateral (
    select version, status, hold, error, fault, failures, retry_at as "retryAt", snapshot, ledger, state,
      machine_version as "machineVersion", wake_at as "wakeAt", busy, history_length as "historyLength",
      ${previousFor(sql`u.migrates_to`)} as previous
    from ${at('actors')} where actor = u.actor and key = u.key limit 1
  ) a on true`;

export async function loadActors(
  queries: Sql,
  addresses: readonly { actor: string; key: string }[],
  migratesTo: ReadonlyMap<string, number>,
): Promise<LoadedActor[]> {
  const rows = await queries.run(actorsByKey, [
    pgArray(
      'text',
      addresses.map(({ actor }) => actor),
    ),
    pgArray(
      'text',
      addresses.map(({ key }) => key),
    ),
    pgArray(
      'int4',
      addresses.map(({ actor }) => migratesTo.get(actor) ?? 0),
    ),
  ]);
  const loaded: LoadedActor[] = [];
  for (const row of rows)
    loaded[row.n - 1] = { row: row.version === null ? undefined : row, hasInbox: row.hasInbox };
  return loaded;
}
