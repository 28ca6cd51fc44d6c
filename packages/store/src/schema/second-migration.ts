/** Why an actor cannot go on, and when it is tried again. */
const actorFaults = `
  alter table actors add fault jsonb, add failures integer not null default 0, add retry_at bigint;
  update actors set fault = '{"kind":"event"}' where hold is not null and error is not null and skippable;
  create index actors_retry on actors (actor, retry_at, key)
    where retry_at is not null and hold is distinct from 'paused';
  create index inbox_reports on inbox (queue, key, seq) where kind in ('input', 'response');
  create index dead_letters_of_actor on dead_letters (place, key, seq) where origin = 'inbox';`;

/** The same for an event whose handler keeps failing. */
const handlerFaults = `
  alter table inbox add failure text, add failures integer, add failing_since bigint, add retry_at bigint;
  create index inbox_failing on inbox (queue, key, seq) where failure is not null;
  create index inbox_retry on inbox (queue, retry_at) where retry_at is not null;`;

const suspects = `
  alter table members add evicted_at bigint, add ending text;
  create table suspects (
    queue text collate "C", key text collate "C", holder text collate "C" not null, ended text,
    strikes integer not null, work jsonb, code text not null,
    began_at bigint not null, lasted_ms bigint not null default 0,
    primary key (queue, key)
  );`;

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

export const secondMigration = [actorFaults, handlerFaults, suspects, shutOutOldHosts].join('');
