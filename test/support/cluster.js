import { execFile } from 'node:child_process';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { freePort } from './free-port.js';
import { until } from './until.js';

const debianRoot = '/usr/lib/postgresql';
const debianBins = existsSync(debianRoot)
  ? readdirSync(debianRoot).map((version) => join(debianRoot, version, 'bin'))
  : [];

/** Where this machine keeps Postgres's server programs, if it has them. */
export const postgresBin = [...debianBins.reverse(), ...process.env.PATH.split(delimiter)].find(
  (directory) => existsSync(join(directory, 'initdb')),
);

/** Postgres refuses to run as root. */
export const unprivileged = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : {};

/** Starts a throw-away Postgres on loopback, with its default durability. */
export async function startCluster() {
  const directory = mkdtempSync(join(tmpdir(), 'serverconn-pg-'));
  if (unprivileged.uid) chownSync(directory, unprivileged.uid, unprivileged.gid);
  const run = (program, ...args) =>
    promisify(execFile)(join(postgresBin, program), args, { ...unprivileged, cwd: directory });
  let data = join(directory, 'data');
  const standby = join(directory, 'standby');
  const port = await freePort();
  const settings = `-p ${port} -h 127.0.0.1 -k ${directory} -c max_connections=300`;
  const start = (path, options) =>
    run('pg_ctl', 'start', '-w', '-D', path, '-l', 'log', '-o', options);
  const crash = (path) => run('pg_ctl', 'stop', '-w', '-D', path, '-m', 'immediate');
  const cluster = {
    url: `postgres://postgres@127.0.0.1:${port}/postgres`,
    port,
    directory,
    start: () => start(data, settings),
    /** As a crash would: the next start replays the log. */
    crash: () => crash(data),
    async addSynchronousStandby() {
      const server = ['-h', '127.0.0.1', '-p', `${port}`, '-U', 'postgres'];
      const psql = async (command) => (await run('psql', ...server, '-Atc', command)).stdout.trim();
      await run('pg_basebackup', ...server, '-D', standby, '-R', '-N', '-c', 'fast');
      await start(standby, `${settings} -p ${await freePort()}`);
      await psql(`alter system set synchronous_standby_names = '*'`);
      await psql('select pg_reload_conf()');
      await until(
        async () => (await psql('select sync_state from pg_stat_replication')) === 'sync',
      );
      return {
        /** The primary dies, and the standby is promoted and takes its address. */
        async takeOver() {
          await cluster.crash();
          data = standby;
          await run('pg_ctl', 'promote', '-w', '-D', data);
          await cluster.crash();
          await cluster.start();
        },
      };
    },
    async destroy() {
      for (const path of [data, standby])
        if (existsSync(join(path, 'postmaster.pid'))) await crash(path);
      rmSync(directory, { recursive: true, force: true });
    },
  };
  await run(
    'initdb',
    '-D',
    data,
    '-U',
    'postgres',
    '-A',
    'trust',
    '-E',
    'UTF8',
    '--no-locale',
    '-N',
  );
  await cluster.start();
  return cluster;
}
