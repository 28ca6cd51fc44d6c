export default {
  testMatch: ['**/*.test.{js,ts}'],
  modulePathIgnorePatterns: ['<rootDir>/bench/'],
  extensionsToTreatAsEsm: ['.ts'],
  transform: { '\\.ts$': ['@swc/jest', { jsc: { target: 'es2023' } }] },
  moduleNameMapper: {
    '^#(protocol|store|durable|connection|edge|runtime|analysis|testing)$':
      '<rootDir>/packages/$1/src/index.ts',
    '^#durable-storage$': '<rootDir>/packages/durable/src/storage/index.ts',
    '^#(edge|runtime)-internal$': '<rootDir>/packages/$1/src/internal.ts',
    '^xstate-serverconn/console$': '<rootDir>/packages/cli/src/index.ts',
    '^xstate-serverconn$': '<rootDir>/packages/runtime/src/index.ts',
    '^xstate-serverconn/(edge|testing|analysis)$': '<rootDir>/packages/$1/src/index.ts',
    '^(\\.{1,2}/.*)\\.js$': ['$1.js', '$1.ts'],
  },
  globalSetup: '<rootDir>/test/support/global-setup.js',
  globalTeardown: '<rootDir>/test/support/global-teardown.js',
  testTimeout: 60_000,
  maxWorkers: 2,
};
