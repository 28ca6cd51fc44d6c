import fc from 'fast-check';
import { applyPatch, makePatch } from './patch.js';

const stored = (base, text) => JSON.stringify(makePatch(base, text));

test('a patch gives its text back, whatever was edited', () => {
  const piece = fc.oneof(
    fc.string({ unit: 'binary', maxLength: 60, size: 'max' }),
    fc.nat(3000).map((length) => 'x'.repeat(length)),
  );
  const edit = fc.tuple(piece, fc.option(piece, { freq: 2 }));
  const property = fc.property(fc.array(edit, { maxLength: 200, size: 'max' }), (edits) => {
    const base = edits.map(([before]) => before).join('');
    const text = edits.map(([before, after]) => after ?? before).join('');
    expect(applyPatch(base, JSON.parse(stored(base, text)))).toBe(text);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

const lines = (from, to) =>
  Array.from({ length: to - from }, (_, n) => ({ sku: `item ${from + n}`, cents: from + n }));
const doc = 'x'.repeat(100_000);

test.each([
  ['a counter', { n: 10, doc }, { n: 9, doc }],
  ['both ends', { n: 10, doc, at: 'now' }, { n: 9, doc, at: 'then' }],
  ['three places', [1, lines(0, 900), 2, doc, 3], [4, lines(0, 900), 55, doc, 666]],
  ['a list that grows', { lines: lines(0, 901), doc }, { lines: lines(0, 900), doc }],
  ['a window that slides', lines(1, 901), lines(0, 900)],
])('a change to %s makes a small patch', (_, base, text) => {
  expect(stored(JSON.stringify(base), JSON.stringify(text)).length).toBeLessThan(250);
});
