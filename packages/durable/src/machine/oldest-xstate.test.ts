import { jest } from '@jest/globals';
import * as oldest from 'xstate-oldest';

// The trees, the live actors and the machines of these suites all get the oldest supported XState.
jest.unstable_mockModule('xstate', () => oldest);

test('the oldest XState is the one in use', async () => {
  const { createRoot } = await import('./internals.js');
  expect(createRoot({ schedule() {}, cancel() {}, ended() {} })).toBeInstanceOf(oldest.Actor);
});

await import('./differential.test.js');
await import('./tree.test.js');
await import('./definition.test.js');
await import('./calls.test.js');
await import('./deploy.test.js');
await import('./saved.test.js');
await import('../effects/actions.test.js');
await import('../effects/invocation.test.js');
