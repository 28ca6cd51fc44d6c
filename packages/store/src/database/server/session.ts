import pg from 'pg';
import type { Session, Statement } from '../database.js';
import { commitDurably } from '../durability.js';
import { connectionLost } from '../errors.js';
import { Mutex } from '../mutex.js';
import { pgArray } from '../pg-array.js';
import { indexPlanning, setAll } from '../planner.js';
import type { PooledClient } from './connection.js';

// With the keepalives, the server frees the locks of a host that has vanished.
const setUp = `${setAll({
  ...indexPlanning,
  default_transaction_isolation: 'read committed',
  tcp_keepalives_idle: '10',
  tcp_keepalives_interval: '5',
  tcp_keepalives_count: '3',
})}
select ${commitDurably('session')};
select set_config(name, '0', false) from pg_settings where name = 'idle_session_timeout';
discard plans;`;

export const othersLocks = `
  select pid, (classid::int8 << 32) | objid::int8 as key from pg_locks
  where locktype = 'advisory' and objsubid = 1 and granted and pid <> pg_backend_pid()
    and database = (select oid from pg_database where datname = current_database())`;

const seizeAttempts = 1000;

export async function openSession(connection: PooledClient): Promise<Session> {
  await connection.query({ text: setUp });
  const mutex = new Mutex();
  // A client of the user's pool may take only one statement at a time.
  const query = <Row>(statement: Statement) =>
    connection.client.pipeline
      ? connection.query<Row>(statement)
      : mutex.run(() => connection.query<Row>(statement));
  return {
    query,
    ended: connection.ended,
    close: () => connection.destroy(),

    async listen(channel, listener) {
      connection.client.on('notification', (notice) => {
        if (notice.channel === channel) listener(notice.payload ?? '');
      });
      await query({ text: `listen ${pg.escapeIdentifier(channel)}` });
    },

    // Waiting in pg_advisory_lock could mean waiting for ever behind another session that seized it.
    async seizeLock(key) {
      const values = [key];
      for (let attempt = 0; attempt < seizeAttempts; attempt++) {
        const taken = await query({ text: 'select where pg_try_advisory_lock($1::int8)', values });
        if (taken.length > 0) return;
        await query({
          text: `select pg_terminate_backend(pid), pg_sleep(0.01) from (${othersLocks}) held where key = $1`,
          values,
        });
      }
      await connection.destroy();
      throw connectionLost(`the holder of advisory lock ${key} would not end`);
    },

    async freeLocks(keys) {
      const rows = await query<{ key: number }>({
        text: `select key from (${othersLocks}) held where key = any($1::int8[])`,
        values: [pgArray('int8', keys)],
      });
      const held = new Set(rows.map((row) => row.key));
      return keys.filter((key) => !held.has(key));
    },
  };
}
