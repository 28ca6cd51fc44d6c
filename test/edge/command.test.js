import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import {
  databaseUrl,
  describeOnPostgres,
  freshDirectory,
  freshStorage,
} from '../support/database.js';
import { until } from '../support/until.js';
import { afterTest, event, linkAs, pollClient, startEdge } from './harness.js';

const main = fileURLToPath(new URL('../../packages/cli/dist/main.js', import.meta.url));
const env = { SERVERCONN_JWT_SECRET: 'a secret that is only for these tests' };
const run = (...args) => promisify(execFile)(process.execPath, [main, ...args], { env });

async function spawnEdge(args, variables = {}) {
  const child = spawn(process.execPath, [main, 'edge', '--listen', '127.0.0.1:0', ...args], {
    env: variables,
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  afterTest(() => child.kill('SIGKILL'));
  const [line] = await once(child.stdout, 'data');
  const kill = (signal) => (child.kill(signal), once(child, 'exit'));
  return { kill, address: /^listening on (127\.0\.0\.1:\d+)\n$/.exec(line)[1] };
}

test('an edge on a directory takes its tokens, keeps mail through kill -9, and stops', async () => {
  const args = ['--data-dir', freshDirectory()];
  const [first, { stdout }] = await Promise.all([
    spawnEdge(args, env),
    run('token', '--mailbox', 'a', '--ttl', '5m'),
  ]);
  const token = stdout.trim();
  await expect(linkAs(first, 'a')).rejects.toThrow('UNAUTHENTICATED');
  await pollClient(first, { token }).send(event('a', 'a'));
  await first.kill('SIGKILL');

  const second = await spawnEdge(args, env);
  expect(await pollClient(second, { token }).ids('a')).toEqual(['m']);
  expect(await second.kill('SIGTERM')).toEqual([0, null]);
});

test('a mistake is one line, and a failing exit code', async () => {
  const stderr = expect.stringMatching(/^error: Name a database[^\n]*\n$/);
  await expect(run('edge')).rejects.toMatchObject({ code: 1, stderr });
});

describeOnPostgres('an edge with --server', () => {
  test('gives each one the mail for <server>:<client>', async () => {
    const storage = ['--database', databaseUrl, '--schema', freshStorage().schema];
    const client = pollClient(await spawnEdge([...storage, '--server', 'op', '--server', 'bank']));
    for (const name of ['op', 'bank']) {
      await client.send(event('a', `${name}:a`, name));
      expect(await client.ids(name)).toEqual([name]);
    }
  });
});

describeOnPostgres('an edge that is killed', () => {
  test('takes its presence with it', async () => {
    const shared = freshStorage();
    const watcher = await startEdge(shared);
    const doomed = await spawnEdge(['--database', databaseUrl, '--schema', shared.schema]);
    await linkAs(doomed, 'a');
    expect(await watcher.presence()).toHaveLength(1);
    await doomed.kill('SIGKILL');
    await until(async () => (await watcher.presence()).length === 0);
  });
});
