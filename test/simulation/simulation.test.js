import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';

const script = fileURLToPath(new URL('run.js', import.meta.url));

/** In a process of its own, since a seed takes over the process's randomness. */
const simulate = (...flags) =>
  new Promise((resolve) =>
    execFile(process.execPath, [script, ...flags], (_, stdout, stderr) => resolve(stdout + stderr)),
  );

test('every promise holds through a dozen storms, and a seed tells the same story alone', async () => {
  const many = await simulate('--seeds', '12', '--trace');
  expect(many.split('\n').filter((line) => /^seed/i.test(line))).toEqual([
    'seeds: 12 passed, 0 failed',
  ]);
  const [story] = (await simulate('--seed', '12', '--trace')).split('seeds:');
  expect(story).toContain('is killed');
  expect(many).toContain(story);
}, 240_000);

test('every promise holds while releases are rolled out and back', async () => {
  const story = await simulate('--with', 'deploy', '--trace');
  expect(story).toContain('gets release');
  expect(story).toContain('seeds: 1 passed, 0 failed');
}, 240_000);

test.each([
  ['version-check', /a paused actor takes no step/],
  ['receipts', /applied \d+ twice|differs from/],
  ['ack-before-commit', /lost \d+|differs from/],
  ['time-slices', /did not yield/],
  ['suspects', /it caused \d+ deaths/],
  ['isolation', /for a bystander/],
  ['deployment-check', /(ignored|turned down) the tip/],
])(
  'without the %s, a check fails',
  async (protection, complaint) => {
    expect(await simulate('--without', protection, '--seeds', '100')).toMatch(complaint);
  },
  240_000,
);
