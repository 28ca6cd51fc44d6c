import { ChurningMap } from './churning-map.js';

test('keeps its entries and their order however many have come and gone', () => {
  const map = new ChurningMap<number, string>();
  map.set(-1, 'stays');
  for (let n = 0; n < 20_000; n++) {
    map.set(n, `value ${n}`);
    expect(map.delete(n - 2 < 0 ? NaN : n - 2)).toBe(n >= 2);
  }
  expect([...map.values()]).toEqual(['stays', 'value 19998', 'value 19999']);
  expect([map.size, map.get(-1), map.get(0)]).toEqual([3, 'stays', undefined]);
});
