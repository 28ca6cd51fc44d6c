import { simulate } from './in-own-process.js';

test('every promise holds through a dozen storms, and a seed tells the same story alone', async () => {
  const many = await simulate('--seeds', '12', '--trace');
  expect(many.split('\n').filter((line) => /^seed/i.test(line))).toEqual([
    'seeds: 12 passed, 0 failed',
  ]);
  const [story] = (await simulate('--seed', '12', '--trace')).split('seeds:');
  expect(story).toContain('is killed');
  expect(many).toContain(story);
}, 240_000);

test('a restore of the edge loses only what it accepted since the backup', async () => {
  const story = await simulate('--with', 'restore', '--seeds', '4', '--trace');
  expect(story).toContain('the edge is restored');
  expect(story).toContain('seeds: 4 passed, 0 failed');
}, 240_000);

test('every promise holds while releases are rolled out and back', async () => {
  const story = await simulate('--with', 'deploy', '--trace');
  expect(story).toContain('gets release');
  expect(story).toContain('seeds: 1 passed, 0 failed');
}, 240_000);
