import base from '../../jest.config.js';

// `npm run test:upgrade`: the tests that need a build of the released version.
export default {
  ...base,
  rootDir: '../..',
  testMatch: ['<rootDir>/test/**/*.released-test.js'],
  globalSetup: '<rootDir>/test/upgrade/global-setup.js',
  globalTeardown: '<rootDir>/test/upgrade/global-teardown.js',
  testTimeout: 180_000,
  maxWorkers: 1,
};
