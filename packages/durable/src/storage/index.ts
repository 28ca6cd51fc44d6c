// What a store implements. This entry point loads no XState, so the edge can share the store's code.
export type { TurnResult } from '../turn/result.js';
export * from './actor-storage.js';
export type * from './cluster.js';
export * from '../records.js';
export * from './shard-of.js';
