export type * from './database/database.js';
export { namedParameters, Sql, type HotQuery, type Qualify } from './database/sql.js';
export { migrate, migrationScript, pendingMigrations } from './migrate.js';
export { connectionLost, isTransient, sqlStateOf } from './database/errors.js';
export {
  databaseOption,
  openDatabase,
  openMemoryDatabase,
  schemaOption,
  type DatabaseSource,
} from './database/open-database.js';
export { holdsEmbeddedDatabase } from './database/embedded/data-path.js';
export { pgArray } from './database/pg-array.js';
export type { PostgresPool } from './database/server/connection.js';
export { deleteActor, isFirstCreate, pauseActor, resumeActor } from './actor-control.js';
export { cancelDelayed } from './actors/delayed.js';
export { listActors, readHistory, type ListedStatus } from './actors/list.js';
export { loadActors } from './actors/load.js';
export { earliestDueAt } from './actors/scan.js';
export { actorStorage, deployStorage } from './actor-storage/actor-storage.js';
export { storedActors } from './actors/stored.js';
export { measureBacklog, type Backlog } from './backlog.js';
export { checkpointRow, loadCheckpoint } from './checkpoints.js';
export { readClaims } from './claims.js';
export type { Changes } from './commit/changes.js';
export { append, appendIn, checkTransaction, type Transaction } from './commit/in-transaction.js';
export * from './dead-letters/control.js';
export { letterFor } from './dead-letters/envelope-letter.js';
export * from './dead-letters/read.js';
export type { DeadLetterWrite } from './dead-letters/writes.js';
export { maxPayloadBytes, topics } from './hints.js';
export * from './inbox/queue-names.js';
export type { QueuedEntry } from './inbox/read.js';
export * from './inbox/fault-control.js';
export { nextRetries, releaseHeldEvents, type HandlerFault } from './inbox/faults.js';
export { mailQueues, waitingKeys } from './inbox/scan.js';
export { measureQueues, type QueueSize } from './inbox/sizes.js';
export { receiptExpiry } from './inbox/writes.js';
export { findNamedCalls } from './named-calls.js';
export type { StoredItem } from './outbox/bundles.js';
export { takeOutbox } from './outbox/take.js';
export { outboxRow, settleItems } from './outbox/writes.js';
export { Store } from './store.js';
export { batched, Batcher } from './work/batcher.js';
export { outageBackoff, Stalls, type Stall } from './work/stalls.js';
export { readSecret } from './secrets.js';
export type { MemberReport } from './members/report.js';
export { recordRoutes, type RouteRecord } from './routes.js';
export * as inspection from './inspection/index.js';
