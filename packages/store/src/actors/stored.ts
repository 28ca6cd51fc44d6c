import type { ActorRow } from '#durable/storage';
import { sql } from 'kysely';
import type { Sql } from '../database/sql.js';
import { pendingMigrations, schemaVersion } from '../migrate.js';
import { previousFor } from './load.js';

const pageRows = 200;
const pageBytes = 4 * 1024 * 1024;

export interface StoredActor extends Pick<ActorRow, 'machineVersion' | 'previous'> {
  key: string;
  snapshot: string;
}

/**
 * Every actor of a type that has a snapshot, a page at a time, as code with this version of its
 * machine would load it. It only reads, so the schema may be an older one, or missing.
 */
export async function* storedActors(
  queries: Sql,
  actor: string,
  version: number,
): AsyncGenerator<StoredActor> {
  const applied = schemaVersion - (await pendingMigrations(queries));
  if (applied === 0) return;
  const previous =
    applied > 1
      ? sql`previous_snapshot, previous_version`
      : sql`null::text as previous_snapshot, null::int4 as previous_version`;
  for (let after = ''; ;) {
    // A page ends with the row that takes it past its size, so it always has one.
    const { rows } = await sql<StoredActor>`
      with next as (
        select key, snapshot, machine_version, ${previous} from ${queries.at('actors')}
        where actor = ${actor} and key > ${after} and snapshot is not null order by key limit ${pageRows}
      ), sized as (
        select *, sum(octet_length(snapshot) + coalesce(octet_length(previous_snapshot), 0))
          over (order by key rows between unbounded preceding and 1 preceding) as bytes_before
        from next
      )
      select key, snapshot, machine_version as "machineVersion", ${previousFor(sql.val(version))} as previous
      from sized where coalesce(bytes_before, 0) < ${pageBytes} order by key`.execute(queries.db);
    if (rows.length === 0) return;
    yield* rows;
    after = rows.at(-1)!.key;
  }
}
