import { deferred } from '#base';
import { Batcher } from './batcher.js';

test.each([
  [Infinity, 1, [[1, 2, 3, 4, 5]], 1],
  [2, 1, [[1, 2], [3, 4], [5]], 1],
  [2, 2, [[1, 2], [3, 4], [5]], 2],
  [5, 2, [[1, 2, 3, 4, 5]], 1],
])('batches of up to %d, %d at once', async (maxWeight, maxAtOnce, expected, expectedAtOnce) => {
  const batches = [];
  const gate = deferred();
  const run = async (items) => {
    batches.push(items);
    await gate.promise;
    return items.map((item) => -item);
  };
  const batcher = new Batcher(maxWeight, run, maxAtOnce);
  const results = Promise.all([1, 2, 3, 4, 5].map((item) => batcher.add(item)));
  await new Promise(setImmediate);
  expect(batches).toHaveLength(expectedAtOnce);
  gate.resolve();
  await batcher.settled();
  expect([batches, await results]).toEqual([expected, [-1, -2, -3, -4, -5]]);
});

test('a batch that fails rejects its own items alone', async () => {
  const batcher = new Batcher(1, async ([item]) =>
    item ? [item] : Promise.reject(new Error('no')),
  );
  const results = await Promise.allSettled([batcher.add(0), batcher.add(1)]);
  expect(results.map(({ status }) => status)).toEqual(['rejected', 'fulfilled']);
});
