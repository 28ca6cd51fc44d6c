import { sql } from 'kysely';
import type { Sql } from '../database/sql.js';

export interface ServerFacts {
  version: string;
  versionNumber: number;
  fsync: boolean;
  synchronousCommit: string;
  autovacuum: boolean;
  standby: boolean;
  /** The transaction that has held back vacuum for longest, of those this role may see. */
  oldestTransaction: { pid: number; ageMs: number } | null;
  /** Tables of the schema with more dead rows than live ones, and many of them. */
  bloated: string[] | null;
}

/** Needs no schema. */
export async function readServerFacts({ db, schema }: Sql): Promise<ServerFacts> {
  const { rows } = await sql<ServerFacts>`select
    current_setting('server_version') as version,
    current_setting('server_version_num')::int4 as "versionNumber",
    current_setting('fsync')::bool as fsync,
    current_setting('synchronous_commit') as "synchronousCommit",
    current_setting('autovacuum')::bool as autovacuum,
    pg_is_in_recovery() as standby,
    (
      select json_build_object('pid', pid, 'ageMs', extract(epoch from now() - xact_start) * 1000)
      from pg_stat_activity
      where datname = current_database() and backend_type = 'client backend' and xact_start < now()
        and pid <> pg_backend_pid() and (backend_xid is not null or backend_xmin is not null)
      order by xact_start limit 1
    ) as "oldestTransaction",
    (
      select json_agg(relname order by relname) from pg_stat_user_tables
      where schemaname = ${schema} and n_dead_tup > greatest(n_live_tup, 1000000)
    ) as bloated`.execute(db);
  return rows[0]!;
}
