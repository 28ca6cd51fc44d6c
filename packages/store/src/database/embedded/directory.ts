import fs from 'node:fs';
import { join, resolve } from 'node:path';
import { messageOf, quote, ServerConnError } from '#base';
import { PGlite } from '@electric-sql/pglite';
import { NodeFS } from '@electric-sql/pglite/nodefs';
import { tryLock } from 'fs-native-extensions';
import { dataPathIn } from './data-path.js';

interface Emscripten {
  NODEFS: { stream_ops: { fsync?: (stream: { nfd?: number }) => number } };
}

/** `EIO`, as Emscripten numbers it. */
const ioError = 29;

/** PGlite's own file system ignores `fsync`. */
class SyncedFS extends NodeFS {
  /** Crash recovery syncs every one of a thousand files. The sync is skipped for those unchanged since this time. */
  syncedAt = 0;

  override async init(...args: Parameters<NodeFS['init']>) {
    const { emscriptenOpts } = await super.init(...args);
    const addFsync = (module: unknown) => {
      (module as Emscripten).NODEFS.stream_ops.fsync = ({ nfd }) => {
        try {
          if (nfd === undefined) return 0;
          if (!(this.syncedAt > 0 && fs.fstatSync(nfd).ctimeMs < this.syncedAt)) fs.fsyncSync(nfd);
          return 0;
        } catch {
          return ioError;
        }
      };
    };
    const preRun = [...(emscriptenOpts.preRun ?? []), addFsync];
    return { emscriptenOpts: { ...emscriptenOpts, preRun } };
  }
}

const startParams = [
  ...PGlite.defaultStartParams.filter((param) => param !== '-F'),
  '-c',
  'wal_sync_method=fsync',
];

/** Two processes on one directory would lose data without an error. A killed one frees its lock. */
function lock(directory: string): number {
  fs.mkdirSync(directory, { recursive: true, mode: 0o700 });
  const fd = fs.openSync(join(directory, 'lock'), 'a');
  if (tryLock(fd)) return fd;
  fs.closeSync(fd);
  throw new ServerConnError(
    'DATABASE_LOCKED',
    `The directory ${quote(directory)} is in use by another runtime or edge. Stop that one, give each its own directory, or share a Postgres server.`,
  );
}

function syncFiles(directory: string) {
  for (const name of fs.readdirSync(directory, { recursive: true, encoding: 'utf8' })) {
    const path = join(directory, name);
    if (!fs.statSync(path).isFile()) continue;
    const fd = fs.openSync(path, 'r+');
    fs.fsyncSync(fd);
    fs.closeSync(fd);
  }
}

async function start(directory: string): Promise<PGlite> {
  const data = dataPathIn(directory);
  // A first start that was killed leaves half a database, which has never held any data.
  const unfinished = join(directory, 'unfinished');
  const isNew = fs.existsSync(unfinished) || !fs.existsSync(data);
  if (isNew) {
    fs.writeFileSync(unfinished, '');
    fs.rmSync(data, { recursive: true, force: true });
  }
  const created = join(directory, 'created');
  const files = new SyncedFS(data);
  if (!isNew && fs.existsSync(created))
    files.syncedAt = Date.parse(fs.readFileSync(created, 'utf8'));
  const pglite = await PGlite.create({ fs: files, startParams });
  files.syncedAt = 0;
  if (isNew) {
    syncFiles(data);
    // Renamed and then synced, so that no power cut brings the marker back.
    fs.renameSync(unfinished, created);
    fs.writeFileSync(created, new Date().toISOString(), { flush: true });
  }
  return pglite;
}

/** Starts PGlite on a directory that is locked and really synced. */
export async function openDirectory(path: string) {
  const directory = resolve(path);
  let fd: number | undefined;
  const unlock = () => {
    if (fd !== undefined) fs.closeSync(fd);
  };
  try {
    fd = lock(directory);
    return { pglite: await start(directory), unlock };
  } catch (cause) {
    unlock();
    if (cause instanceof ServerConnError) throw cause;
    throw new ServerConnError(
      'DATABASE_DIRECTORY_UNUSABLE',
      `The embedded database cannot start in ${quote(directory)}: ${messageOf(cause)}. Name a directory that this user can write to.`,
      { cause },
    );
  }
}
