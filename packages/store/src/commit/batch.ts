import { sql } from 'kysely';
import type { Queryable, Statement } from '../database/database.js';
import { unnest, type Part } from '../database/part.js';
import { pgArray } from '../database/pg-array.js';
import type { HotQuery, Sql } from '../database/sql.js';
import type { Hint } from '../hints.js';
import { parts, type Changes, type PartName } from './changes.js';

/** The SQLSTATEs with which a commit aborts itself. */
export const fenced = 'SC001';
export const overtaken = 'SC002';

type Row = Record<string, unknown>;

const partNamed = (name: PartName) => parts[name] as unknown as Part<Row>;
const partNames = Object.keys(parts) as PartName[];

/** Who commits, under which fence, and the number that this commit will have. */
export type Signature = [member: string, fence: number, commit: number];

/**
 * One statement for a combination of parts. It first advances its writer's row, which fails once
 * the writer has been fenced off or its previous commit has not landed. That row later tells whether
 * a commit in doubt has landed.
 */
function commitQuery(names: readonly PartName[]): HotQuery<unknown> {
  return (at) => {
    let parameter = 6;
    const writes = [];
    const checks = [];
    for (const name of names) {
      const part = partNamed(name);
      const alias = sql.id(`part_${name}`);
      writes.push(sql`, ${alias} as (${part.write(at, unnest(part.columns, parameter))})`);
      if (part.counted) {
        checks.push(sql`
          when (select count(*) from ${alias}) <> cardinality(${sql.raw(`$${parameter}`)})
          then ${at('abort_commit')}(${sql.lit(overtaken)})`);
      }
      parameter += Object.keys(part.columns).length;
    }
    return sql`
      with writer as (
        update ${at('members')} set commits = $3, seen_at = ${at('now_ms')}()
        where id = $1 and fence = $2 and commits = $3::int8 - 1 returning 1
      ) ${sql.join(writes, sql``)}
      select case
        when not exists (select from writer) then ${at('abort_commit')}(${sql.lit(fenced)})
        ${sql.join(checks, sql``)}
        when $5::text is not null then pg_notify($4, $5) is null
      end`;
  };
}

const commitQueries = new Map<string, HotQuery<unknown>>();

/** The changes of many units, gathered part by part. */
export class Batch {
  readonly #gathered: { [Name in PartName]?: { rows: Row[]; units: number[] } } = {};

  constructor(units: readonly { changes: Changes }[]) {
    units.forEach(({ changes }, unit) => {
      for (const name in changes) {
        for (const row of changes[name as PartName] ?? []) {
          const gathered = (this.#gathered[name as PartName] ??= { rows: [], units: [] });
          gathered.rows.push(row as Row);
          gathered.units.push(unit);
        }
      }
    });
  }

  get #names(): PartName[] {
    return partNames.filter((name) => this.#gathered[name]);
  }

  /** It makes the same statement, on the same tables, and writes nothing to them. */
  withoutRows(): Batch {
    const empty = new Batch([]);
    for (const name of this.#names) empty.#gathered[name] = { rows: [], units: [] };
    return empty;
  }

  count(name: PartName): number {
    return this.#gathered[name]?.rows.length ?? 0;
  }

  hints(): Hint[] {
    const hints: Hint[] = [];
    for (const name of this.#names) {
      const part = partNamed(name);
      if (!part.hint) continue;
      const seen = new Set<string>();
      for (const row of this.#gathered[name]!.rows) {
        const hint = part.hint(row);
        const name = hint.join('\0');
        if (!seen.has(name)) hints.push(hint);
        seen.add(name);
      }
    }
    return hints;
  }

  statement(
    queries: Sql,
    signature: Signature,
    channel: string,
    payload: string | null,
  ): Statement {
    const names = this.#names;
    const shape = names.join();
    if (!commitQueries.has(shape)) commitQueries.set(shape, commitQuery(names));
    const arrays = names.flatMap((name) => arraysOf(name, this.#gathered[name]!.rows));
    return queries.statement(commitQueries.get(shape)!, [
      ...signature,
      channel,
      payload,
      ...arrays,
    ]);
  }

  /** After an abort: the positions of the units that caused it. */
  async staleUnits(queries: Sql, on: Queryable): Promise<Set<number>> {
    const stale = new Set<number>();
    for (const name of this.#names) {
      const query = staleQueries[name];
      if (!query) continue;
      const { rows, units } = this.#gathered[name]!;
      for (const { n_ } of await queries.run(query, arraysOf(name, rows), on))
        stale.add(units[n_ - 1]!);
    }
    return stale;
  }
}

const staleQueries: Partial<Record<PartName, HotQuery<{ n_: number }>>> = {};
for (const name of partNames) {
  const part = partNamed(name);
  if (!part.stale) continue;
  staleQueries[name] = (at) =>
    sql`select n_ from ${unnest(part.columns, 1)} where ${part.stale!(at)}`;
}

function arraysOf(name: PartName, gathered: readonly Row[]): unknown[] {
  const part = partNamed(name);
  const rows = part.merge?.(gathered) ?? gathered;
  return Object.entries(part.columns).map(([column, type]) =>
    pgArray(type, rows.map((row) => row[column]) as never[]),
  );
}

/** Roughly how many bytes the changes add to a statement. */
export function sizeOf(changes: Changes): number {
  let bytes = 0;
  for (const name in changes) {
    for (const row of changes[name as PartName] ?? []) {
      const { snapshot, body, envelope, answer, event } = row as Record<
        string,
        { length: number } | undefined
      >;
      bytes += 100 + ((snapshot ?? body ?? envelope ?? answer ?? event)?.length ?? 0);
    }
  }
  return bytes;
}
