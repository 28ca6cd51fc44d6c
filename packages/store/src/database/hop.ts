import { sql } from 'kysely';
import type { Qualify } from './sql.js';

/** The distinct values of a table's leading key column, by hopping along its index, as `<table>_names`. */
export const hop = (at: Qualify, table: 'inbox' | 'outbox' | 'delayed', column: string) => sql`
  ${sql.id(`${table}_names`)}(name) as (
    select ''::text collate "C"
    union all
    select (
      select ${sql.id(column)} from ${at(table)} where ${sql.id(column)} > name order by 1 limit 1
    ) from ${sql.id(`${table}_names`)} where name is not null
  )`;
