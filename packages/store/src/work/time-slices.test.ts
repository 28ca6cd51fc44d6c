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
