import { sql, type RawBuilder } from 'kysely';
import { part } from '../commit/part.js';
import type { Qualify, Sql } from '../database/sql.js';

// Each code that a process has started with is recorded once, with a number that gives the order in
// which it was first seen. Code is newer if it has a higher version, or the same and a higher number.

export interface Deployment {
  n: number;
  version: number;
  /** A `Structure`, as JSON. */
  structure: string;
  /** A process has offered to host it. Otherwise only senders have had it. */
  hosted: boolean;
}

export interface NewDeployment extends Omit<Deployment, 'hosted'> {
  actor: string;
  code: string;
  fingerprint: string;
}

export const deploymentColumns = sql`d.n, d.version, d.structure, d.host is not null as hosted`;

/** The number of this code, or else the next free one. */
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

/** The machines that have been hosted under this name, each once, with its highest version. */
export async function readHosted({ at, db }: Sql, actor: string): Promise<Deployment[]> {
  const { rows } = await sql<Deployment>`
    select distinct on (fingerprint) ${deploymentColumns} from ${at('deployments')} d
    where actor = ${actor} and host is not null order by fingerprint, version desc`.execute(db);
  return rows;
}

/**
 * `host` is the process that offers to host it, if it does. False if other code has taken the number
 * first. A number is only ever given after the one before it, so none is recorded out of order.
 */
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

/** What a host has read of the code that is newer than its own. */
export interface DeploymentsSeen {
  actor: string;
  /** The host's own code. */
  version: number;
  n: number;
  /** The highest number of all. */
  latest: number;
  /** Whether a live process is about to take over with newer code. Null where that does not matter. */
  successor: boolean | null;
}

type Own = Record<'actor' | 'version' | 'n', RawBuilder<unknown> | string | number>;

const newerThan = (at: Qualify, { actor, version, n }: Own) =>
  sql`${at('deployments')} d where d.actor = ${actor} and (d.version, d.n) > (${version}::int4, ${n}::int4)`;

const hasSuccessor = (at: Qualify, own: Own) => sql`exists (
  select from ${newerThan(at, own)} and (select alive from ${at('members')} where id = d.host) offset 0
)`;

/** `newer` is newest first. It ends at the newest that was hosted, which has replaced all before it. */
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

/** The latest machines that came before this code in its version, each once. */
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
 * A turn that ignores an event bets that no code has been deployed that its host has not read of. A
 * sender is recorded before it sends, so the commit always sees the code from which the event came.
 */
export const deploymentsSeen = part<DeploymentsSeen>({
  columns: { actor: 'text', version: 'int4', n: 'int4', latest: 'int4', successor: 'bool' },
  write: (at, rows) => sql`select from ${rows} where not ${outdated(at)}`,
  counted: true,
  stale: outdated,
});
