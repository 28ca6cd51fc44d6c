import type { Work } from '#durable/storage';
import { sql, type RawBuilder } from 'kysely';
import type { Session } from '../database/database.js';
import { byKeyLookup, part } from '../database/part.js';
import type { HotQuery, Qualify, Sql } from '../database/sql.js';

/** An actor, one key of a handler's queue, or a request. */
export interface Place {
  queue: string;
  key: string;
}

export const nameOf = ({ queue, key }: Place) => `${queue}\0${key}`;

/**
 * What a death counts against the work that was running. A process that is killed long after the
 * work began was most likely killed from outside, so that counts a third as much.
 */
export const strikesPerDeath = 3;
const soonMs = 1000;

const place = { queue: 'text', key: 'text', holder: 'text' } as const;
const stillRunning = (at: Qualify, rows: RawBuilder<unknown>) => sql`
  ${byKeyLookup(at('suspects'), rows, sql`t.queue = u.queue and t.key = u.key`)}
  and t.holder = u.holder and t.ended is null`;

/** `work` is JSON. */
export const suspected = part<
  Place & { holder: string; strikes: number; work: string | null; code: string }
>({
  columns: { ...place, strikes: 'int4', work: 'text', code: 'text' },
  write: (at, rows) => sql`
    insert into ${at('suspects')} (queue, key, holder, strikes, work, code, began_at)
    select queue, key, holder, strikes, work::jsonb, code, ${at('now_ms')}() from ${rows}
    on conflict (queue, key) do update set holder = excluded.holder, ended = null, strikes = excluded.strikes,
      work = excluded.work, code = excluded.code, began_at = excluded.began_at`,
});

export const clearedSuspects = part<Place & { holder: string }>({
  columns: place,
  write: (at, rows) => sql`delete from ${at('suspects')} t using ${stillRunning(at, rows)}`,
});

export const releasedSuspects = part<Place & { holder: string }>({
  columns: place,
  write: (at, rows) =>
    sql`update ${at('suspects')} t set ended = 'released' from ${stillRunning(at, rows)}`,
});

/** The statement that counts an eviction against the work of `member`, a row from before it. */
export const strike = (at: Qualify, member: RawBuilder<unknown>, silent: boolean) => sql`
  update ${at('suspects')} s set ended = ${silent ? 'silent' : 'disconnected'},
    lasted_ms = greatest(0, m.seen_at - s.began_at),
    strikes = s.strikes + case when m.ending = 'stopped' then 0
      when ${silent} or m.ending = 'crashed' or m.seen_at - s.began_at < ${soonMs} then ${strikesPerDeath}
      else 1 end
  from ${member} m where s.holder = m.id and s.ended is null`;

/** For a process that was taken for dead when it had only lost its connection. */
export function withdrawStrikes(queries: Sql, session: Session, holder: string) {
  const withdraw = queries.db
    .updateTable('suspects')
    .set({ ended: 'released', strikes: sql`greatest(0, strikes - ${strikesPerDeath})` })
    .where((eb) => eb.and({ holder, ended: 'disconnected' }));
  return queries.runOn(session, withdraw);
}

export const reportEnding: HotQuery<unknown> = (at) =>
  sql`update ${at('members')} set ending = $2 where id = $1`;

export interface Suspect extends Place {
  strikes: number;
  work: Work | null;
  code: string;
  lastedMs: number;
}

const suspects: HotQuery<{ sinceDeathMs: number | null; suspects: Suspect[] | null }> = (at) => sql`
  select (
    select ${at('now_ms')}() - max(evicted_at) from ${at('members')} where offers <> '{}'
  ) as "sinceDeathMs", (
    select json_agg(s) from (
      select queue, key, strikes, work, code, lasted_ms as "lastedMs" from ${at('suspects')} where strikes > 0
    ) s
  ) as suspects`;

export async function readSuspects(queries: Sql, session: Session) {
  const [row] = await queries.run(suspects, [], session);
  return { sinceDeathMs: row!.sinceDeathMs ?? Infinity, suspects: row!.suspects ?? [] };
}
