import { spawn } from 'node:child_process';
import { chmodSync, existsSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import pg from 'pg';
import { unprivileged } from './cluster.js';
import { databaseUrl, freshDirectory, sqlAt } from './database.js';
import { freePort } from './free-port.js';
import { until } from './until.js';

/** Where this machine keeps PgBouncer, if it has it. */
export const pgbouncer = [...process.env.PATH.split(delimiter), '/usr/sbin']
  .map((directory) => join(directory, 'pgbouncer'))
  .find(existsSync);

/** Starts a PgBouncer on loopback, before the test server. `settings` are lines of its configuration. */
export async function startPgBouncer(settings) {
  const { host, port, user, password, database: name } = new pg.Client(databaseUrl);
  const [directory, listenPort] = [freshDirectory(), await freePort()];
  chmodSync(directory, 0o755);
  writeFileSync(join(directory, 'users'), '"me" "right"');
  writeFileSync(
    join(directory, 'ini'),
    `[databases]
db = host=${host} port=${port} dbname=${name} user=${user} ${password ? `password=${password}` : ''}
[pgbouncer]
listen_addr = 127.0.0.1\nlisten_port = ${listenPort}\nunix_socket_dir =
auth_type = scram-sha-256\nauth_file = users\n${settings}`,
  );
  const child = spawn(pgbouncer, ['ini'], { ...unprivileged, cwd: directory, stdio: 'ignore' });
  const url = `postgres://me:right@127.0.0.1:${listenPort}/db`;
  await until(() => sqlAt(url, 'select').catch(() => false));
  return { url, stop: () => void child.kill('SIGKILL') };
}
