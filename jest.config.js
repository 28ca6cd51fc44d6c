export default {
  testMatch: ['**/*.test.{js,ts}'],
  modulePathIgnorePatterns: ['<rootDir>/bench/'],
  extensionsToTreatAsEsm: ['.ts'],
  transform: { '\\.ts$': ['@swc/jest', { jsc: { target: 'es2023' } }] },
  moduleNameMapper: {
    '^#(base|wire|durable|store|connection|mail|edge|analysis|runtime|console|testing)$':
      '<rootDir>/packages/$1/src/index.ts',
    '^#(console|durable)/(\\w+)$': '<rootDir>/packages/$1/src/$2/index.ts',
    '^#(edge|runtime)-internal$': '<rootDir>/packages/$1/src/internal.ts',
    '^xstate-serverconn$': '<rootDir>/packages/runtime/src/index.ts',
    '^xstate-serverconn/(edge|testing|analysis|console)$': '<rootDir>/packages/$1/src/index.ts',
    '^(\\.{1,2}/.*)\\.js$': ['$1.js', '$1.ts'],
  },
  globalSetup: '<rootDir>/test/support/global-setup.js',
  globalTeardown: '<rootDir>/test/support/global-teardown.js',
  testTimeout: 60_000,
  maxWorkers: 2,
};
