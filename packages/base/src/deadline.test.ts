import { waitAtMost } from './deadline.js';
import { deferred } from './deferred.js';

const impatient = {
  setTimeout: (wake) => setImmediate(() => wake()),
  clearTimeout: clearImmediate,
};
const frozen = { setTimeout() {}, clearTimeout() {} };

test('waits that time out leave nothing more on work that goes on', async () => {
  const { promise, resolve } = deferred();
  let reactions = 0;
  const then = (...handlers) => (reactions++, Promise.prototype.then.apply(promise, handlers));
  Reflect.set(promise, 'then', then);
  for (let wait = 0; wait < 50; wait++) await waitAtMost(impatient, 10, promise);
  expect(reactions).toBe(1);
  const waits = [waitAtMost(frozen, 10, promise), waitAtMost(frozen, 10, promise)];
  resolve();
  await Promise.all(waits);
});

test('a wait ends for work that is absent or has settled, however often it is asked', async () => {
  for (const work of [Promise.reject(new Error('failed')), Promise.resolve(), undefined]) {
    await expect(waitAtMost(frozen, 10, work)).resolves.toBeUndefined();
    await expect(waitAtMost(frozen, 10, work)).resolves.toBeUndefined();
  }
});

test('work that fails is handled, though the signal had already ended the wait', async () => {
  const work = deferred().promise;
  let isHandled = false;
  Reflect.set(work, 'then', (_, onRejected) => (isHandled = typeof onRejected === 'function'));
  await waitAtMost(frozen, 10, work, AbortSignal.abort());
  expect(isHandled).toBe(true);
});
