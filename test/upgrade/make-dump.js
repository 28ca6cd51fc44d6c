import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { run } from '../package/programs.js';
import { postgresBin, startCluster } from '../support/cluster.js';
import { buildReleased, release } from './released.js';
import { writeWith } from './stored/write-with.js';

// Has the released version write the files in golden/, on a Postgres of its own.

const save = (extension, text) =>
  writeFileSync(new URL(`golden/${release.version}.${extension}`, import.meta.url), text);

const pgDump = (url) =>
  run(
    '.',
    join(postgresBin, 'pg_dump'),
    '--schema=dumped_*',
    '--rows-per-insert=1000',
    '--no-owner',
    // These are hundreds of rows, which lapsed when the program died.
    '--exclude-table-data=*.leases',
    // The embedded database has no lz4.
    '--no-toast-compression',
    url,
  );

/** Leaves out comments, psql's own commands, and settings that would outlast the load. */
const statementsOf = (dump) =>
  dump.replaceAll(/^(--.*|\\.*|SET .*|SELECT pg_catalog\.set_config.*|)\n/gm, '');

const cluster = await startCluster();
let build;
try {
  build = await buildReleased();
  const server = { database: cluster.url, schema: 'dumped_server' };
  const client = { database: cluster.url, schema: 'dumped_client' };
  const calls = await writeWith(build, { server, client, edge: server });
  const heading = `-- Written by version ${release.version}, through make-dump.js. Do not edit.\n`;
  save('sql', heading + statementsOf(await pgDump(cluster.url)));
  save('json', `[\n${calls.map((call) => JSON.stringify(call)).join(',\n')}\n]\n`);
} finally {
  await cluster.destroy();
  if (build) rmSync(build, { recursive: true });
}
