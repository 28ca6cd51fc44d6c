export { Sql } from './database/sql.js';
export { migrate, migrationScript, pendingMigrations } from './schema/migrate.js';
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
export {
  deleteActor,
  firstVersion,
  isFirstCreate,
  pauseActor,
  resumeActor,
} from './actors/control.js';
export { cancelDelayed, nextDelayedAt, releaseDelayed } from './actors/delayed.js';
export { describeWork, workAsJson, type Fault, type Work } from './actors/fault.js';
export { historyLimit, listActors, readHistory, type ListedStatus } from './actors/list.js';
export { loadActors, type ActorRow } from './actors/load.js';
export { recordMachine } from './actors/machines.js';
export {
  numberFor,
  readDeployments,
  readFormer,
  readHosted,
  readNewer,
  recordDeployment,
  type DeploymentsSeen,
} from './actors/deployments.js';
export * from './actors/visits.js';
export {
  busyKeys,
  dueKeys,
  earliestDueAt,
  nextDueAt,
  resumeSuspended,
  type Alarm,
  type Share,
} from './actors/scan.js';
export { storedActors, type StoredActor } from './actors/stored.js';
export type { ActorAddress, ActorWrite, HistoryRow } from './actors/writes.js';
export { measureBacklog, type Backlog } from './backlog.js';
export { checkpointRow, loadCheckpoint } from './checkpoints.js';
export { readClaims } from './claims.js';
export type { Changes } from './commit/changes.js';
export { append, appendIn, checkTransaction, type Transaction } from './commit/in-transaction.js';
export { Conflict } from './commit/committer.js';
export * from './dead-letters/control.js';
export { letterFor } from './dead-letters/envelope-letter.js';
export * from './dead-letters/read.js';
export { storable, type DeadLetterWrite } from './dead-letters/writes.js';
export { topics } from './hints.js';
export { hasMore, waitingCallers, type InboxPage, type WaitingEntry } from './inbox/read.js';
export * from './inbox/fault-control.js';
export { nextRetries, releaseHeldEvents, type HandlerFault } from './inbox/faults.js';
export { mailQueues, waitingKeys } from './inbox/scan.js';
export { measureQueues, type QueueSize } from './inbox/sizes.js';
export {
  digest,
  firstSeq,
  receiptExpiry,
  receiptId,
  scopedId,
  unscopedId,
  type Entry,
  type Receipt,
} from './inbox/writes.js';
export type { Offer } from './members/assignment.js';
export type { Resource } from './members/leases.js';
export { findNamedCalls, type NamedCall } from './named-calls.js';
export type { StoredItem } from './outbox/bundles.js';
export { takeOutbox } from './outbox/take.js';
export { outboxRow, settleItems, type OutboxRow } from './outbox/writes.js';
export { shardCount, shardOf } from './shards.js';
export { Store } from './store.js';
export type { Probation } from './suspects/probation.js';
export { sliceMs } from './work/time-slices.js';
export { batched } from './work/batcher.js';
export type { Job } from './work/jobs.js';
export { totalBacklog } from './mailboxes/backlogs.js';
export { MailboxStore } from './mailboxes/mailbox-store.js';
export { readSecret } from './secrets.js';
export type { MemberReport } from './members/report.js';
export { recordRoutes, type RouteRecord } from './routes.js';
export * as inspection from './inspection/index.js';
export type { ActorStatus, Hold } from './schema/runtime-tables.js';
