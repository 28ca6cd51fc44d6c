import { sql } from 'kysely';
import type { Sql } from '../database/sql.js';

/**
 * Keeps the structure of a deployment as its type's, so that tools can draw it without the
 * application's code. Code that is not the newest is drawn only once it hosts, as after a roll-back.
 */
export async function recordMachine(
  { at, db }: Sql,
  { actor, n, hosting }: { actor: string; n: number; hosting: boolean },
): Promise<void> {
  await sql`
    insert into ${at('machines')} as m (actor, version, fingerprint, structure)
    select actor, version, fingerprint, structure from ${at('deployments')} d
    where actor = ${actor} and n = ${n} and (${hosting} or not exists (
      select from ${at('deployments')} where actor = d.actor and host is not null and (version, n) > (d.version, d.n)
    ))
    on conflict (actor) do update set version = excluded.version, fingerprint = excluded.fingerprint,
      structure = excluded.structure, started_at = excluded.started_at
    where (m.version, m.fingerprint) <> (excluded.version, excluded.fingerprint)`.execute(db);
}
