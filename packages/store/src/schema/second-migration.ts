import { shardCount } from '#durable/storage';

/** Every table of the first migration that this one changes, in the order that a commit locks them. */
const changedTables = 'members, leases, actors, inbox, dead_letters, mailboxes';

/**
 * Running processes lock these tables in many orders, so waiting for one while holding another can
 * deadlock. This lets go of all and tries again, before the second that Postgres takes to call it
 * one. The first lock blocks no process: it only makes autovacuum give way, which takes longer.
 */
const lockTables = `
  lock table ${changedTables} in share update exclusive mode;
  set local lock_timeout to '150ms';
  loop begin
    lock table ${changedTables} in access exclusive mode;
    exit;
  exception when lock_not_available then perform pg_sleep(0.2 + random() / 2);
  end; end loop;
  set local lock_timeout to default;`;

/** Why an actor cannot go on, and when it is tried again. */
const actorFaults = `
  alter table actors add fault jsonb, add failures integer not null default 0, add retry_at bigint;
  update actors set skippable = false, fault = jsonb_build_object('kind', case
    when skippable then 'event' when wake_at <= updated_at and not busy then 'timer' end
  ) where hold is not null and error is not null and (skippable or (wake_at <= updated_at and not busy));
  create index actors_retry on actors (actor, retry_at, key)
    where retry_at is not null and hold is distinct from 'paused';
  create index inbox_reports on inbox (queue, key, seq) where kind in ('input', 'response');
  create index dead_letters_of_actor on dead_letters (place, key, seq) where origin = 'inbox';`;

/** The same for an event whose handler keeps failing. */
const handlerFaults = `
  alter table inbox add failure text, add failures integer, add failing_since bigint, add retry_at bigint,
    add code text;
  create index inbox_failing on inbox (queue, key, seq) where failure is not null;
  create index inbox_retry on inbox (queue, retry_at) where retry_at is not null;`;

/** Apart from the snapshot, so that later commits do not write it again. */
const previousSnapshots = `
  alter table actors add previous_snapshot text, add previous_version integer;`;

const suspects = `
  alter table members add evicted_at bigint, add ending text;
  create table suspects (
    queue text collate "C", key text collate "C", holder text collate "C" not null, ended text,
    strikes integer not null, work jsonb, code text not null,
    began_at bigint not null, lasted_ms bigint not null default 0,
    primary key (queue, key)
  );`;

/** The code that has been deployed, beginning with what was hosted last, whose hash is not known. */
const deployments = `
  create table deployments (
    actor text collate "C", n integer, code text not null, version integer not null,
    fingerprint text not null, structure text not null, host text collate "C",
    primary key (actor, n)
  );
  insert into deployments select actor, 1, '', version, fingerprint, structure, '' from machines;
  create table visits (
    actor text collate "C", shard integer, deployment integer not null,
    earlier integer[] not null default '{}', after_key text not null default '',
    primary key (actor, shard)
  );
  insert into visits select actor, generate_series(0, ${shardCount - 1}), 1 from machines;`;

/**
 * A process of format 1 checks the schema only at its start. If it took over an actor afterwards,
 * it would run that actor's unfinished effects under other idempotency keys.
 */
const shutOutOldHosts = `
  alter table members add format integer not null default 1;
  create function refuse_old_host() returns trigger language plpgsql set search_path from current as $refuse$ begin
    if (select format from members where id = new.holder) < 2 then
      raise exception 'This schema has been migrated, and this process is too old to host its actors. Upgrade xstate-serverconn.';
    end if;
    return new;
  end $refuse$;
  create trigger refuse_old_host before insert on leases
    for each row when (new.resource not like '@%') execute function refuse_old_host();`;

/**
 * Shards that fell to a process of format 1 would now have no host. So its offers rank below any
 * of a newer process, which takes all the work. Among themselves, old offers keep their order.
 */
const outrankOldHosts = `
  create function lower_old_offers() returns trigger language plpgsql as $lower$ begin
    select coalesce(jsonb_object_agg(key, jsonb_set(value, '{rank}', to_jsonb((value->>'rank')::bigint - ${2 ** 32}))), '{}')
    into new.offers from jsonb_each(new.offers);
    return new;
  end $lower$;
  create trigger lower_old_offers before update of offers on members
    for each row when (new.format < 2) execute function lower_old_offers();
  update members set offers = offers, revision = revision + 1;`;

/** The edge's `storage/reconcile.ts` explains these. Each statement of a function sees what its lock waited for. */
const reconciling = `
  alter table mailboxes add epoch bigint, add unread_from bigint;
  create function reconcile(mailbox text, reader bigint) returns void language plpgsql set search_path from current as $reconcile$
  declare counter mailboxes; lowest bigint; shift bigint := 0;
  begin
    select * into counter from mailboxes where address = mailbox for update;
    if counter.unread_from is null and reader <= counter.last_seq + 1 then return; end if;
    select min(seq) into lowest from mail where address = mailbox and seq >= coalesce(counter.unread_from, 0);
    if lowest < reader then
      shift := greatest(reader, counter.last_seq + 1) - lowest;
      update mail set seq = seq + shift where address = mailbox and seq >= lowest;
    end if;
    update mailboxes set last_seq = greatest(last_seq + shift, reader - 1), unread_from = null where address = mailbox;
  end $reconcile$;`;

/** The application version in which each mailbox that polls an edge has last sent. */
const pollers = `
  create table pollers (mailbox text collate "C" primary key, app_version bigint not null);`;

/** Which durable call a correlation id belongs to, where its caller chose it. */
const namedCalls = `
  create table named_calls (
    mailbox text collate "C", correlation_id text collate "C", sealed text not null,
    call_id text collate "C", expires_at bigint not null,
    primary key (mailbox, correlation_id, call_id)
  );
  create index named_calls_expiry on named_calls (expires_at);`;

export const secondMigration = [
  lockTables,
  actorFaults,
  handlerFaults,
  previousSnapshots,
  suspects,
  deployments,
  reconciling,
  pollers,
  namedCalls,
  shutOutOldHosts,
  outrankOldHosts,
].join('');
