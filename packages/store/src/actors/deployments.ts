import type { Deployment, DeploymentsSeen, NewDeployment } from '#durable/storage';
import { sql, type RawBuilder } from 'kysely';
import { part } from '../database/part.js';
import type { Qualify, Sql } from '../database/sql.js';

export const deploymentColumns = sql`d.n, d.version, d.structure, d.host is not null as hosted`;

export async function numberFor({ at, db }: Sql, actor: string, code: string) {
  const { rows } = await sql<{ n: number; recorded: boolean }>`
    select coalesce(max(n) filter (where code = ${code}), max(n) + 1, 1) as n,
      coalesce(bool_or(code = ${code}), false) as recorded
    from ${at('deployments')} where actor = ${actor}`.execute(db);
  return rows[0]!;
}

export async function readDeployments({ at, db }: Sql, actor: string, numbers: number[]) {
  if (numbers.length === 0) return [];
  const { rows } = await sql<Deployment>`
    select ${deploymentColumns} from ${at('deployments')} d
    where actor = ${actor} and n = any(${numbers}::int4[])`.execute(db);
  return rows;
}

export async function readHosted({ at, db }: Sql, actor: string): Promise<Deployment[]> {
  const { rows } = await sql<Deployment>`
    select distinct on (fingerprint) ${deploymentColumns} from ${at('deployments')} d
    where actor = ${actor} and host is not null order by fingerprint, version desc`.execute(db);
  return rows;
}

/** A number is only ever given after the one before it, so none is recorded out of order. */
export async function recordDeployment(
  { db }: Sql,
  deployment: NewDeployment,
  host: string | null,
): Promise<boolean> {
  const rows = await db
    .insertInto('deployments')
    .values({ ...deployment, host })
    .onConflict((conflict) =>
      conflict
        .columns(['actor', 'n'])
        .doUpdateSet({ host: sql`coalesce(excluded.host, deployments.host)` })
        .where('deployments.code', '=', deployment.code),
    )
    .returning('n')
    .execute();
  return rows.length > 0;
}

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

type Own = Record<'actor' | 'version' | 'n', RawBuilder<unknown> | string | number>;

const newerThan = (at: Qualify, { actor, version, n }: Own) =>
  sql`${at('deployments')} d where d.actor = ${actor} and (d.version, d.n) > (${version}::int4, ${n}::int4)`;

const hasSuccessor = (at: Qualify, own: Own) => sql`exists (
  select from ${newerThan(at, own)} and (select alive from ${at('members')} where id = d.host) offset 0
)`;

export async function readNewer({ at, db }: Sql, own: Own) {
  const { rows } = await sql<{ latest: number; successor: boolean; newer: Deployment[] }>`
    with newer as (select ${deploymentColumns} from ${newerThan(at, own)})
    select max(n) as latest, ${hasSuccessor(at, own)} as successor, (
      select coalesce(json_agg(a order by version desc, n desc), '[]') from newer a
      where not exists (select from newer b where b.hosted and (b.version, b.n) > (a.version, a.n))
    ) as newer
    from ${at('deployments')} where actor = ${own.actor}`.execute(db);
  return rows[0]!;
}

export async function readFormer({ at, db }: Sql, { actor, version, n }: Own) {
  const { rows } = await sql<Pick<Deployment, 'structure'>>`
    select structure from ${at('deployments')} where actor = ${actor} and n in (
      select max(n) from ${at('deployments')} where actor = ${actor} and version = ${version} and n < ${n}
      group by fingerprint order by 1 desc limit 50
    )`.execute(db);
  return rows;
}

const outdated = (at: Qualify) => sql`(
  exists (select from ${at('deployments')} d where d.actor = u.actor and d.n > u.latest offset 0)
  or u.successor is not null
    and u.successor <> ${hasSuccessor(at, { actor: sql`u.actor`, version: sql`u.version`, n: sql`u.n` })}
)`;

/**
 * A turn that ignores an event assumes that no code has been deployed that its host has not read of. A
 * sender is recorded before it sends, so the commit always sees the code from which the event came.
 */
export const deploymentsSeen = part<DeploymentsSeen>({
  columns: { actor: 'text', version: 'int4', n: 'int4', latest: 'int4', successor: 'bool' },
  write: (at, rows) => sql`select from ${rows} where not ${outdated(at)}`,
  counted: true,
  stale: outdated,
});
