import { LimitWatch } from './limit-watch.js';

test('a limit is logged once while work keeps running into it, and again after a quiet minute', () => {
  let [now, sentences] = [0, ['Full.']];
  const logged = [];
  const watch = new LimitWatch({ now: () => now }, { warn: () => logged.push(now) });
  const reached = watch.add(() => sentences);
  for (now of [0, 1, 50_000, 100_000, 170_000]) reached();
  expect([logged, watch.reached]).toEqual([[0, 170_000], ['Full.']]);
  sentences = [];
  expect(watch.reached).toEqual([]);
});
