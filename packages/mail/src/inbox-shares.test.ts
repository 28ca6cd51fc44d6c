import { divideInbox } from './inbox-shares.js';

const queue = (name, counts, inOtherKeys = 0) => ({
  queue: name,
  count: counts.reduce((sum, count) => sum + count, inOtherKeys),
  keys: counts.map((count, n) => ({ key: `k${n}`, count })),
});

const fullOf = (...sizes) =>
  divideInbox(1600, sizes).full.map(({ queue: name, key = '*' }) => `${name} ${key}`);

test('a key has half of the room that larger ones leave in its queue', () => {
  expect(fullOf(queue('a', [599]))).toEqual([]);
  expect(fullOf(queue('a', [600, 299]))).toEqual(['a k0']);
  expect(fullOf(queue('a', [600, 300, 149]))).toEqual(['a k0', 'a k1']);
});

test('a queue has three quarters of the room that larger ones leave', () => {
  expect(fullOf(queue('a', [], 1199))).toEqual([]);
  expect(fullOf(queue('a', [], 1200), queue('b', [], 300), queue('c', [], 74))).toEqual([
    'a *',
    'b *',
  ]);
});

test('what is held beyond a share takes no room from the others', () => {
  expect(fullOf(queue('a', [1e6, 299]), queue('b', [200]))).toEqual(['a k0']);
  expect(fullOf(queue('a', [], 1e6), queue('b', [149]))).toEqual(['a *']);
});

test('a live actor has the share of a queue, though it has one key', () => {
  expect(fullOf(queue('@live:m#app', [1199]))).toEqual([]);
  expect(fullOf(queue('@live:m#app', [1200]))).toEqual(['@live:m#app *']);
});
