export { createConsole, type ConsoleHandler } from './server/create-console.js';
export type { ConsoleAuth, ConsoleOptions, ConsoleSource } from './server/options.js';
