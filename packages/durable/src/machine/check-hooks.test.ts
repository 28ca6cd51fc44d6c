import { jest } from '@jest/globals';
import * as xstate from 'xstate';

test('an XState that no longer calls a hook is refused at start', async () => {
  jest.unstable_mockModule('xstate', () => ({
    ...xstate,
    createActor(...args) {
      const actor = xstate.createActor(...args);
      Object.defineProperty(actor.system, '_sendInspectionEvent', {
        get: () => () => {},
        set() {},
      });
      return actor;
    },
  }));
  const { checkHooks } = await import('./check-hooks.js');
  expect(checkHooks).toThrow(/Install an xstate in the range/);
});
