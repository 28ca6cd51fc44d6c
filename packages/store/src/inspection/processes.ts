import type { Offer } from '#durable/storage';
import { sql } from 'kysely';
import { othersLocks } from '../database/server/session.js';
import type { Sql } from '../database/sql.js';
import { notify, topics } from '../hints.js';
import type { MemberReport } from '../members/report.js';

export interface ProcessRow {
  id: string;
  startedAt: number;
  seenAt: number;
  offers: Record<string, Offer>;
  report: MemberReport | null;
}

/** The locks that live runtimes and edges hold. One that was killed keeps its row, but not these. */
export const heldLocks = sql`select key from (${sql.raw(othersLocks)}) held`;

/** `self` is the reader's own member, whose lock the embedded database does not show. */
export async function readProcesses({ at, db }: Sql, self = ''): Promise<ProcessRow[]> {
  const { rows } = await sql<Omit<ProcessRow, 'report'> & { report: string | null }>`
    select id, started_at as "startedAt", seen_at as "seenAt", offers, report from ${at('members')}
    where alive and (id = ${self} or lock_key in (${heldLocks}))
    order by started_at, id limit 1000`.execute(db);
  return rows.map((row) => ({
    ...row,
    report: JSON.parse(row.report ?? 'null') as MemberReport | null,
  }));
}

/** Asks every process for a heartbeat now. */
export async function promptReports({ db, schema }: Sql): Promise<void> {
  await sql`select ${notify(schema, [topics.members])}`.execute(db);
}

/** The database's clock, against which ages are measured. */
export async function readNow({ at, db }: Sql): Promise<number> {
  const { rows } = await sql<{ now: number }>`select ${at('now_ms')}() as now`.execute(db);
  return rows[0]!.now;
}
