import type { ActorStorage, DeployStorage } from '#durable/storage';
import { nextDelayedAt, releaseDelayed } from '../actors/delayed.js';
import * as deployments from '../actors/deployments.js';
import { loadActors } from '../actors/load.js';
import { busyKeys, dueKeys, nextDueAt, resumeSuspended } from '../actors/scan.js';
import * as visits from '../actors/visits.js';
import type { Sql } from '../database/sql.js';
import { topics } from '../hints.js';
import { readInboxes, waitingCallers } from '../inbox/read.js';
import { waitingKeys } from '../inbox/scan.js';
import type { Store } from '../store.js';
import { batched } from '../work/batcher.js';
import { changesOf, inboxChanges } from './turn-changes.js';

const on =
  <Args extends unknown[], Result>(sql: Sql, query: (sql: Sql, ...args: Args) => Result) =>
  (...args: Args) =>
    query(sql, ...args);

/** The host's actors in Postgres. Its reads and its commits are each gathered into few statements. */
export function actorStorage(store: Store, receiptWindowMs: number): ActorStorage {
  const { sql, jobs, writer, hints, totals, membership } = store;
  const readReports = batched((places: { queue: string; key: string }[]) =>
    jobs.throughOutages(() => readInboxes(sql, places, 'reports')),
  );
  return {
    load: batched((addresses) =>
      jobs.throughOutages(() => loadActors(sql, addresses, store.migratesTo)),
    ),
    readInbox: ({ actor, key }) => store.readInbox({ queue: actor, key }),
    readReports: ({ actor, key }) => readReports({ queue: actor, key }),
    readCallers: (address) => jobs.throughOutages(() => waitingCallers(sql, address)),
    async commit(result, epoch) {
      await writer.commit(changesOf(result, receiptWindowMs), epoch);
      for (const { kind } of result.taken)
        if (kind === 'stored' || kind === 'unstored') totals.events++;
    },
    append: (entries) => writer.commit(inboxChanges(entries)),
    consume: (consumed) => writer.commit({ consumed }),
    watch(actor, { inbox, row, delayed }) {
      hints.on(actor, inbox);
      hints.on(topics.control(actor), row);
      hints.on(topics.delayed(actor), delayed);
    },
    watchUpdates({ arrived, rejoined }) {
      hints.on(topics.feed, (process = membership.id) => process === membership.id && arrived());
      hints.on(topics.rejoined, rejoined);
    },
    keysWithInbox: on(sql, waitingKeys),
    keysWithEffects: on(sql, busyKeys),
    keysDue: on(sql, dueKeys),
    nextDueAt: on(sql, nextDueAt),
    nextDelayedAt: on(sql, nextDelayedAt),
    releaseDelayed: on(sql, releaseDelayed),
    resumeSuspended: on(sql, resumeSuspended),
  };
}

export const deployStorage = (sql: Sql): DeployStorage => ({
  schema: sql.schema,
  numberFor: on(sql, deployments.numberFor),
  record: on(sql, deployments.recordDeployment),
  publish: on(sql, deployments.recordMachine),
  read: on(sql, deployments.readDeployments),
  readHosted: on(sql, deployments.readHosted),
  readNewer: on(sql, deployments.readNewer),
  readFormer: on(sql, deployments.readFormer),
  takeOver: on(sql, visits.takeOverShards),
  nextVisit: on(sql, visits.nextVisit),
  advanceVisit: on(sql, visits.advanceVisit),
  actorsToVisit: on(sql, visits.actorsToVisit),
});
