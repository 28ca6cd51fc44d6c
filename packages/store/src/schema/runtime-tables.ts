import type { ActorStatus, Fault, Hold, Work } from '#durable/storage';
import type { Generated } from 'kysely';

/** Null, but on an event whose handler has failed. */
interface HandlerFault {
  /** The last error’s message. */
  failure: string | null;
  failures: number | null;
  failing_since: number | null;
  /** On one that kept ending its process: a hash of the handler that did. */
  code: string | null;
  retry_at: number | null;
}

/** Times are milliseconds since 1970. */
export interface RuntimeTables {
  secrets: { name: string; value: string };
  members: {
    id: string;
    lock_key: number;
    /** Rises with each new connection and each eviction. A commit must name the current one. */
    fence: number;
    /** Rises with each eviction, which voids the leases of the term before. */
    term: number;
    commits: number;
    alive: boolean;
    offers: unknown;
    revision: number;
    started_at: number;
    joined_at: number;
    seen_at: number;
    /** A `MemberReport`, as JSON. */
    report: string | null;
    evicted_at: number | null;
    /** Its last word on how it ended, where work was on record at the time. */
    ending: 'crashed' | 'stopped' | null;
    /** The number of migrations that its code knows. */
    format: Generated<number>;
  };
  /** Work that runs soon after a process has died, or that was running when one did. */
  suspects: {
    queue: string;
    key: string;
    /** The process that runs it, or that ran it last. */
    holder: string;
    /** How that process was found to be gone, or that it stopped the work in good order. */
    ended: 'disconnected' | 'silent' | 'released' | null;
    /** For the deaths that it was running at. */
    strikes: number;
    /** What it began last. */
    work: Work | null;
    /** A hash of the code that runs it. */
    code: string;
    /** When it began that. */
    began_at: number;
    /** How long it had been running when its last process was last heard from. */
    lasted_ms: Generated<number>;
  };
  leases: { resource: string; shard: number; holder: string; term: number };
  machines: {
    actor: string;
    version: number;
    fingerprint: string;
    structure: string;
    started_at: number;
  };
  /** Each code of a type of actor, numbered in the order in which it was first seen. */
  deployments: {
    actor: string;
    n: number;
    code: string;
    version: number;
    fingerprint: string;
    structure: string;
    /** The member that last offered to host it. Null if only senders have had it. */
    host: string | null;
  };
  visits: {
    actor: string;
    shard: number;
    /** The deployment that hosts the shard, and those that have since its last finished visit. */
    deployment: number;
    earlier: number[];
    after_key: string;
  };
  /** `routes` is JSON, and `descriptors` a `google.protobuf.FileDescriptorSet`. */
  routes: { mailbox: string; routes: string; descriptors: Uint8Array };
  actors: {
    actor: string;
    key: string;
    shard: number;
    version: number;
    status: ActorStatus;
    hold: Hold | null;
    error: string | null;
    /** While there is one, the actor does nothing but try that again. */
    fault: Fault | null;
    /** Tries in a row that have failed. */
    failures: Generated<number>;
    /** Null for a fault that only an operator or new code releases. */
    retry_at: number | null;
    machine_version: number;
    snapshot: string | null;
    /** The snapshot, and its `machine_version`, from before that last rose. */
    previous_snapshot: string | null;
    previous_version: number | null;
    /** Open requests and watching processes. */
    ledger: string | null;
    state: string | null;
    paths: string[] | null;
    tags: string[] | null;
    wake_at: number | null;
    /** It has effects that must be started again after a crash. */
    busy: boolean;
    history_length: number;
    updated_at: number;
    expires_at: number | null;
  };
  history: {
    actor: string;
    key: string;
    n: number;
    at: number;
    type: string;
    state: string;
    accepted: boolean;
    event: string | null;
  };
  inbox: {
    /** An actor's name, or a name that begins with `@`. */
    queue: string;
    key: string;
    seq: Generated<number>;
    kind: string;
    sender: string;
    /** With an id, it is dropped when consumed if that id already has a receipt. */
    id: string | null;
    /** Names a caller who waits for the result. */
    ticket: string | null;
    body: string;
    meta: string | null;
    created_at: Generated<number>;
  } & HandlerFault;
  delayed: {
    actor: string;
    key: string;
    seq: Generated<number>;
    shard: number;
    id: string | null;
    body: string;
    due_at: number;
  };
  receipts: {
    queue: string;
    key: string;
    sender: string;
    id: string;
    answer: Uint8Array | null;
    expires_at: number;
  };
  named_calls: {
    mailbox: string;
    correlation_id: string;
    call_id: string;
    sealed: string;
    expires_at: number;
  };
  claims: { id: string; holder: string; answer: Uint8Array | null; expires_at: number };
  outbox: {
    mailbox: string;
    recipient: string;
    seq: Generated<number>;
    shard: number;
    sizes: number[] | null;
    envelope: Uint8Array;
    created_at: Generated<number>;
  };
  staged_inbox: Omit<RuntimeTables['inbox'], keyof HandlerFault>;
  staged_outbox: RuntimeTables['outbox'];
  checkpoints: {
    mailbox: string;
    pull: string;
    committed: string;
    ack_target: string;
    confirmed: string;
  };
  dead_letters: {
    id: string;
    seq: Generated<number>;
    /** Where a retry puts it: before the routers, in the inbox, or in the outbox. */
    origin: 'ingress' | 'inbox' | 'outbox';
    reason: string;
    message: string;
    /** The mailbox, or for the inbox its queue. */
    place: string;
    /** The recipient, or for the inbox its key. */
    key: string;
    sender: string;
    route: string | null;
    envelope: Uint8Array | null;
    entry_kind: string | null;
    entry_id: string | null;
    entry_body: string | null;
    entry_meta: string | null;
    retrying: Generated<boolean>;
    created_at: Generated<number>;
  };
}

const name = 'text collate "C"';
const serial = 'bigint generated always as identity';
const now = 'bigint not null default now_ms()';

/** Equal for actors with the same active states and tags, and small enough to index. */
export const stateHash = 'jsonb_hash_extended(paths, jsonb_hash_extended(tags, 0))';

/** Rows come and go quickly, so vacuum by count; truncating would stall the writer behind a lock. */
const churning = `with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000,
    autovacuum_vacuum_cost_delay = 0, vacuum_truncate = false)`;

/**
 * A row from the user's transaction waits here, and moves on as that commits. So it is numbered
 * behind everything that was stored while the transaction was open.
 */
const staged = (table: string, columns: string) => `
  create table staged_${table} (like ${table} including identity including defaults, primary key (seq)) ${churning};
  create function unstage_${table}() returns trigger language plpgsql set search_path from current as $move$ begin
    with moved as (delete from staged_${table} where seq = new.seq returning *)
    insert into ${table} (${columns}) select ${columns} from moved;
    return null;
  end $move$;
  create constraint trigger unstage after insert on staged_${table} deferrable initially deferred
    for each row execute function unstage_${table}();
`;

/** Postgres's own compression is most of the cost of a large snapshot. Not every build has lz4. */
const compressQuickly = `begin execute 'alter table actors alter snapshot set compression lz4';
  exception when feature_not_supported or syntax_error then null; end;`;

export const createRuntimeTables = `
  create function abort_commit(state text) returns boolean language plpgsql as $abort$ begin
    raise exception 'another writer came first; the commit will be tried again' using errcode = state;
  end $abort$;

  create table secrets (name text primary key, value text not null);
  insert into secrets values ('calls', gen_random_uuid()::text || gen_random_uuid()::text);

  create table members (
    id ${name} primary key, lock_key bigint not null, fence integer not null, term integer not null,
    commits bigint not null, alive boolean not null, offers jsonb not null, revision integer not null,
    started_at ${now}, joined_at ${now}, seen_at ${now}, report text
  ) with (fillfactor = 20);

  create table leases (
    resource ${name}, shard integer, holder ${name} not null, term integer not null,
    primary key (resource, shard)
  );

  create table machines (
    actor ${name} primary key, version integer not null, fingerprint text not null,
    structure text not null, started_at ${now}
  );

  create table routes (mailbox ${name} primary key, routes text not null, descriptors bytea not null);

  create table actors (
    actor ${name}, key ${name}, shard integer not null, version bigint not null,
    status text not null, hold text, error text, skippable boolean not null default false,
    machine_version integer not null default 0,
    snapshot text, ledger text, state text, paths jsonb, tags jsonb,
    wake_at bigint, busy boolean not null default false, history_length bigint not null default 0,
    updated_at ${now}, expires_at bigint,
    primary key (actor, key)
  ) with (fillfactor = 60);
  ${compressQuickly}
  create index actors_due on actors (actor, wake_at, key) where wake_at is not null and hold is null;
  create index actors_busy on actors (actor, key) where busy and hold is null;
  create index actors_held on actors (actor, key) where hold is not null;
  -- Its columns change only with the state, so other steps stay heap-only updates.
  create index actors_by_state on actors (actor, status, ${stateHash}, key) where status in ('active', 'done');
  create index actors_expiry on actors (expires_at) where expires_at is not null;

  create table history (
    actor ${name}, key ${name}, n bigint, at bigint not null, type text not null,
    state text not null, accepted boolean not null, event text,
    primary key (actor, key, n)
  );

  create table inbox (
    queue ${name}, key ${name}, seq ${serial}, kind text not null, sender ${name} not null,
    id ${name}, ticket text, body text not null, meta text, created_at ${now},
    primary key (queue, key, seq)
  ) ${churning};

  create index inbox_callers on inbox (queue, key, seq) where ticket is not null;

  create table delayed (
    actor ${name}, key ${name}, seq ${serial}, shard integer not null, id ${name},
    body text not null, due_at bigint not null,
    primary key (actor, key, seq)
  );
  create index delayed_due on delayed (actor, due_at, seq);

  -- The id leads, so that rising ids share a few pages of the index however many actors take them.
  create table receipts (
    queue ${name}, key ${name}, sender ${name}, id ${name}, answer bytea, expires_at bigint not null,
    primary key (id, key, queue, sender)
  );
  create index receipts_expiry on receipts (expires_at);

  -- The room in each page is for the answers, which then need no new index entries.
  create table claims (
    id ${name} primary key, holder ${name} not null, answer bytea, expires_at bigint not null
  ) with (fillfactor = 30);
  create index claims_expiry on claims (expires_at);

  -- With sizes, envelope holds several end to end. Such a row is not worth compressing.
  create table outbox (
    mailbox ${name}, recipient ${name}, seq ${serial}, shard integer not null,
    sizes json, envelope bytea not null, created_at ${now},
    primary key (mailbox, recipient, seq)
  ) ${churning};
  alter table outbox set (toast_tuple_target = 8160);

${staged('inbox', 'queue, key, kind, sender, id, ticket, body, meta')}
${staged('outbox', 'mailbox, recipient, shard, sizes, envelope')}
  create table checkpoints (
    mailbox ${name} primary key, pull numeric not null, committed numeric not null,
    ack_target numeric not null, confirmed numeric not null
  ) with (fillfactor = 20);

  create table dead_letters (
    id ${name} primary key, seq ${serial} unique, origin text not null, reason text not null,
    message text not null, place ${name} not null, key ${name} not null, sender text not null,
    route text, envelope bytea, entry_kind text, entry_id text, entry_body text, entry_meta text,
    retrying boolean not null default false, created_at ${now}
  );
  create index dead_letters_waiting on dead_letters (place, seq)
    where origin = 'ingress' and (retrying or reason = 'UNROUTED');
  create index dead_letters_refused on dead_letters (place, seq) where reason = 'SENDER_REFUSED';
`;
