import fc from 'fast-check';
import { bundle, itemsOf } from './bundles.js';
import { outboxRow, settleItems } from './writes.js';

const posts = fc.array(
  fc.record({
    mailbox: fc.constantFrom('one', 'two'),
    recipient: fc.constantFrom('a', 'b'),
    size: fc.oneof(fc.integer({ min: 1, max: 300 }), fc.integer({ min: 1, max: 5000 })),
  }),
  { maxLength: 100, size: 'max' },
);

test('bundling keeps each lane’s envelopes and their order', () => {
  const lanes = (rows) =>
    ['one a', 'one b', 'two a', 'two b'].map((lane) =>
      rows
        .filter(({ mailbox, recipient }) => `${mailbox} ${recipient}` === lane)
        .flatMap(itemsOf)
        .map(({ bytes }) => Buffer.from(bytes).toString('hex')),
    );
  const property = fc.property(posts, (given) => {
    const rows = given.map(({ mailbox, recipient, size }, index) =>
      outboxRow({ sender: mailbox, recipient, bytes: Buffer.alloc(size, index) }),
    );
    expect(lanes(bundle(rows))).toEqual(lanes(rows));
  });
  fc.assert(property, { seed: 1 });
});

test('a row keeps what is not settled, and goes with the last of it', () => {
  const rows = ['a', 'bb', 'ccc'].map((text) =>
    outboxRow({ sender: 'm', recipient: 'r', bytes: Buffer.from(text) }),
  );
  const [a, b, c] = bundle(rows).flatMap((row) => itemsOf({ ...row, seq: 5 }));
  const place = { mailbox: 'm', recipient: 'r', seq: 5 };
  const left = { ...place, envelope: Buffer.from('accc'), sizes: '[1,3]' };
  expect(settleItems('m', [b])).toEqual({ sent: [], partlySent: [left] });
  expect(settleItems('m', [a, c])).toEqual({ sent: [place], partlySent: [] });
});
