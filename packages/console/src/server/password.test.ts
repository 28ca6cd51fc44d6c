import { passwordCheck } from './password.js';

const right = 'only for these tests';
const range = (length) => Array.from({ length }, (_, n) => String(n));

let now, check;
beforeEach(() => {
  now = 0;
  check = passwordCheck(right, { now: () => now });
});

function give(password, remoteAddress = 'a') {
  const authorization = password && `Basic ${btoa(`me:${password}`)}`;
  try {
    check({ headers: { authorization }, socket: { remoteAddress } });
    return 'admitted';
  } catch (error) {
    return error.code;
  }
}

test('ten wrong passwords shut out their address, and no other, until the minute is over', () => {
  for (const guess of range(10)) {
    expect([give(right), give(guess)]).toEqual(['admitted', 'UNAUTHENTICATED']);
  }
  now = 59_999;
  expect([give('x'), give(right)]).toEqual(['TOO_MANY_GUESSES', 'TOO_MANY_GUESSES']);
  expect(give(right, 'b')).toBe('admitted');
  now = 60_000;
  expect(give(right)).toBe('admitted');
});

test('no password, or the same wrong one again, is no further guess', () => {
  for (let n = 0; n < 50; n++) {
    expect([give(undefined), give('stale')]).toEqual(['UNAUTHENTICATED', 'UNAUTHENTICATED']);
  }
  expect(give(right)).toBe('admitted');
});

test('only a hundred addresses may guess in a minute', () => {
  for (const address of range(100)) expect(give('x', address)).toBe('UNAUTHENTICATED');
  expect(give('x', 'one more')).toBe('TOO_MANY_GUESSES');
  now = 60_000;
  expect(give('x', 'one more')).toBe('UNAUTHENTICATED');
});
