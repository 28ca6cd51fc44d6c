import fc from 'fast-check';
import { printableJson } from './format.js';

const tricky = fc.constantFrom(...'[]{}", \\\n\u001b\u007f\u009b\u202e\u2066\u2028a'.split(''));

test('printed JSON keeps its value, and holds nothing that steers a terminal', () => {
  fc.assert(
    fc.property(fc.jsonValue({ stringUnit: tricky }), (value) => {
      const printed = printableJson(value);
      expect(JSON.stringify(JSON.parse(printed))).toBe(JSON.stringify(value));
      expect(printed.replaceAll('\n', '')).toMatch(/^[ -~]+$/);
    }),
    { seed: 1, numRuns: 500 },
  );
});
