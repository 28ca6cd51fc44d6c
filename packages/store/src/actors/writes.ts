import type { ActorAddress, ActorRow, Work } from '#durable/storage';
import { sql } from 'kysely';
import { byKeyLookup, part } from '../database/part.js';
import type { Qualify } from '../database/sql.js';
import { topics } from '../hints.js';
import { waitingRows } from '../inbox/writes.js';
import type { RuntimeTables } from '../schema/runtime-tables.js';

/** `jsonb` refuses NUL and lone surrogates, which a name may hold. */
export const workAsJson = (work: Work | null) =>
  work &&
  JSON.stringify({ ...work, name: work.name?.slice(0, 200).replace(/[\0\p{Cs}]/gu, '\ufffd') });

/** `fault`, `paths` and `tags` are JSON. The last two and `state` stay as they are where null. */
export type ActorWrite = ActorAddress &
  Omit<ActorRow, 'fault' | 'previous'> & {
    fault: string | null;
    shard: number;
    paths: string | null;
    tags: string | null;
    updatedAt: number;
    expiresAt: number | null;
  };

const columns = {
  actor: 'text',
  key: 'text',
  shard: 'int4',
  version: 'int8',
  status: 'text',
  hold: 'text',
  error: 'text',
  fault: 'text',
  failures: 'int4',
  retryAt: 'int8',
  machineVersion: 'int4',
  snapshot: 'text',
  ledger: 'text',
  state: 'text',
  paths: 'text',
  tags: 'text',
  wakeAt: 'int8',
  busy: 'bool',
  historyLength: 'int8',
  updatedAt: 'int8',
  expiresAt: 'int8',
} as const;

const sameActor = sql`t.actor = u.actor and t.key = u.key`;
const versionRead = sql`t.version = u.version - 1`;
const overtaken = (at: Qualify) =>
  sql`not exists (select from ${at('actors')} t where ${sameActor} and ${versionRead} offset 0)`;

export const newActors = part<ActorWrite>({
  columns,
  write: (at, rows) => sql`
    insert into ${at('actors')} (actor, key, shard, version, status, hold, error, fault, failures, retry_at,
      machine_version, snapshot, ledger, state, paths, tags, wake_at, busy, history_length, updated_at, expires_at)
    select actor, key, shard, version, status, hold, error, fault::jsonb, failures, "retryAt",
      "machineVersion", snapshot, ledger, state, paths::jsonb, tags::jsonb, "wakeAt", busy, "historyLength", "updatedAt", "expiresAt"
    from ${rows}`,
  stale: (at) => sql`exists (select from ${at('actors')} t where ${sameActor} offset 0)`,
});

/** A write that migrates an actor keeps what it replaces, for as long as the actor has a snapshot. */
const previous = (column: string, replaced: string) =>
  sql.raw(`${column} = case when u.snapshot is null then null
    when u."machineVersion" = t.machine_version then t.${column} else t.${replaced} end`);

/** Each write names its new version, and holds only if the row has the one before. */
export const changedActors = part<ActorWrite>({
  columns,
  write: (at, rows) => sql`
    update ${at('actors')} t set version = u.version, status = u.status, hold = u.hold,
      error = u.error, fault = u.fault::jsonb, failures = u.failures, retry_at = u."retryAt",
      machine_version = u."machineVersion", snapshot = u.snapshot,
      ${previous('previous_snapshot', 'snapshot')}, ${previous('previous_version', 'machine_version')},
      ledger = u.ledger, state = coalesce(u.state, t.state),
      paths = coalesce(u.paths::jsonb, t.paths), tags = coalesce(u.tags::jsonb, t.tags),
      wake_at = u."wakeAt", busy = u.busy, history_length = u."historyLength",
      updated_at = u."updatedAt", expires_at = u."expiresAt"
    from ${byKeyLookup(at('actors'), rows, sameActor)} and ${versionRead} returning 1`,
  counted: true,
  stale: overtaken,
});

const inboxIsEmpty = (at: Qualify) => sql`not exists (${waitingRows(at, sql`u.actor`)})`;

/** The commonest write: only the snapshot has changed, by events that skipped an empty inbox. */
export const snapshots = part<
  ActorAddress & { version: number; snapshot: string; updatedAt: number }
>({
  columns: { actor: 'text', key: 'text', version: 'int8', snapshot: 'text', updatedAt: 'int8' },
  write: (at, rows) => sql`
    update ${at('actors')} t set version = u.version, snapshot = u.snapshot, updated_at = u."updatedAt"
    from ${byKeyLookup(at('actors'), rows, sameActor)} and ${versionRead} and ${inboxIsEmpty(at)} returning 1`,
  counted: true,
  stale: (at) => sql`${overtaken(at)} or not ${inboxIsEmpty(at)}`,
});

export const history = part<RuntimeTables['history']>({
  columns: {
    actor: 'text',
    key: 'text',
    n: 'int8',
    at: 'int8',
    type: 'text',
    state: 'text',
    accepted: 'bool',
    event: 'text',
  },
  write: (at, rows) => sql`
    insert into ${at('history')} select actor, key, n, at, type, state, accepted, event from ${rows}
    on conflict (actor, key, n) do update set at = excluded.at, type = excluded.type,
      state = excluded.state, accepted = excluded.accepted, event = excluded.event`,
});

export const trimmedHistory = part<ActorAddress & { upTo: number }>({
  columns: { actor: 'text', key: 'text', upTo: 'int8' },
  write: (at, rows) => sql`
    delete from ${at('history')} t
    using ${byKeyLookup(at('history'), rows, sql`${sameActor} and t.n <= u."upTo"`)}`,
});

export const delayed = part<
  ActorAddress & { shard: number; id: string | null; body: string; dueAt: number }
>({
  columns: { actor: 'text', key: 'text', shard: 'int4', id: 'text', body: 'text', dueAt: 'int8' },
  write: (at, rows) => sql`
    insert into ${at('delayed')} (actor, key, shard, id, body, due_at)
    select actor, key, shard, id, body, "dueAt" from ${rows} order by n_`,
  hint: ({ actor }) => [topics.delayed(actor)],
});
