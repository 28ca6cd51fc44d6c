import { TimeSlices } from './time-slices.js';

test('after a long step, the event loop goes all the way round before the next', async () => {
  let now = 0;
  const slices = new TimeSlices({ now: () => now, setTimeout, clearTimeout });
  const order: string[] = [];
  const step = () => {
    now += 400;
    order.push('step');
  };
  const steps = [step, step].map(async (work) => slices.run(work));
  // An immediate that is set now runs before the loop looks at its sockets again.
  setImmediate(() => order.push('end of the round'));
  await Promise.all(steps);
  expect(order).toEqual(['step', 'end of the round', 'step']);
});

test.each([0, 1, 2, 3])(
  'work that has waited is not overtaken by what comes %i microtasks later',
  async (hops) => {
    let now = 0;
    const slices = new TimeSlices({ now: () => now, setTimeout, clearTimeout });
    const order: string[] = [];
    const step = (name) => () => {
      now += 400;
      order.push(name);
    };
    const newer = async () => {
      for (let hop = 0; hop < hops; hop++) await Promise.resolve();
      await slices.run(step('newer'));
    };
    void slices.run(step('first'));
    const quick = slices.run(async () => Promise.resolve().then(newer));
    await Promise.all([quick, slices.run(step('waiting'))]);
    expect(order).toEqual(['first', 'waiting', 'newer']);
  },
);
