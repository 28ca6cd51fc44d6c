-- Written by version 0.1.0, through make-dump.js. Do not edit.
CREATE SCHEMA dumped_client;
CREATE SCHEMA dumped_server;
CREATE FUNCTION dumped_client.abort_commit(state text) RETURNS boolean
    LANGUAGE plpgsql
    AS $$ begin
    raise exception 'another writer came first; the commit will be tried again' using errcode = state;
  end $$;
CREATE FUNCTION dumped_client.now_ms() RETURNS bigint
    LANGUAGE sql STABLE
    AS $$select (extract(epoch from statement_timestamp()) * 1000)::bigint$$;
CREATE FUNCTION dumped_client.unstage_inbox() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO 'dumped_client'
    AS $$ begin
    with moved as (delete from staged_inbox where seq = new.seq returning *)
    insert into inbox (queue, key, kind, sender, id, ticket, body, meta) select queue, key, kind, sender, id, ticket, body, meta from moved;
    return null;
  end $$;
CREATE FUNCTION dumped_client.unstage_outbox() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO 'dumped_client'
    AS $$ begin
    with moved as (delete from staged_outbox where seq = new.seq returning *)
    insert into outbox (mailbox, recipient, shard, sizes, envelope) select mailbox, recipient, shard, sizes, envelope from moved;
    return null;
  end $$;
CREATE FUNCTION dumped_server.abort_commit(state text) RETURNS boolean
    LANGUAGE plpgsql
    AS $$ begin
    raise exception 'another writer came first; the commit will be tried again' using errcode = state;
  end $$;
CREATE FUNCTION dumped_server.now_ms() RETURNS bigint
    LANGUAGE sql STABLE
    AS $$select (extract(epoch from statement_timestamp()) * 1000)::bigint$$;
CREATE FUNCTION dumped_server.unstage_inbox() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO 'dumped_server'
    AS $$ begin
    with moved as (delete from staged_inbox where seq = new.seq returning *)
    insert into inbox (queue, key, kind, sender, id, ticket, body, meta) select queue, key, kind, sender, id, ticket, body, meta from moved;
    return null;
  end $$;
CREATE FUNCTION dumped_server.unstage_outbox() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO 'dumped_server'
    AS $$ begin
    with moved as (delete from staged_outbox where seq = new.seq returning *)
    insert into outbox (mailbox, recipient, shard, sizes, envelope) select mailbox, recipient, shard, sizes, envelope from moved;
    return null;
  end $$;
CREATE TABLE dumped_client.actors (
    actor text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    shard integer NOT NULL,
    version bigint NOT NULL,
    status text NOT NULL,
    hold text,
    error text,
    skippable boolean DEFAULT false NOT NULL,
    machine_version integer DEFAULT 0 NOT NULL,
    snapshot text,
    ledger text,
    state text,
    paths jsonb,
    tags jsonb,
    wake_at bigint,
    busy boolean DEFAULT false NOT NULL,
    history_length bigint DEFAULT 0 NOT NULL,
    updated_at bigint DEFAULT dumped_client.now_ms() NOT NULL,
    expires_at bigint
)
WITH (fillfactor='60');
CREATE TABLE dumped_client.backlogs (
    mailbox text NOT NULL COLLATE pg_catalog."C",
    replies boolean NOT NULL,
    sender text NOT NULL COLLATE pg_catalog."C",
    envelopes bigint NOT NULL,
    bytes bigint NOT NULL
)
WITH (fillfactor='50');
CREATE TABLE dumped_client.checkpoints (
    mailbox text NOT NULL COLLATE pg_catalog."C",
    pull numeric NOT NULL,
    committed numeric NOT NULL,
    ack_target numeric NOT NULL,
    confirmed numeric NOT NULL
)
WITH (fillfactor='20');
CREATE TABLE dumped_client.claims (
    id text NOT NULL COLLATE pg_catalog."C",
    holder text NOT NULL COLLATE pg_catalog."C",
    answer bytea,
    expires_at bigint NOT NULL
)
WITH (fillfactor='30');
CREATE TABLE dumped_client.dead_letters (
    id text NOT NULL COLLATE pg_catalog."C",
    seq bigint NOT NULL,
    origin text NOT NULL,
    reason text NOT NULL,
    message text NOT NULL,
    place text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    sender text NOT NULL,
    route text,
    envelope bytea,
    entry_kind text,
    entry_id text,
    entry_body text,
    entry_meta text,
    retrying boolean DEFAULT false NOT NULL,
    created_at bigint DEFAULT dumped_client.now_ms() NOT NULL
);
ALTER TABLE dumped_client.dead_letters ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME dumped_client.dead_letters_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE dumped_client.delayed (
    actor text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    seq bigint NOT NULL,
    shard integer NOT NULL,
    id text COLLATE pg_catalog."C",
    body text NOT NULL,
    due_at bigint NOT NULL
);
ALTER TABLE dumped_client.delayed ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME dumped_client.delayed_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE dumped_client.edges (
    id bigint NOT NULL,
    seen_at bigint NOT NULL
);
CREATE TABLE dumped_client.history (
    actor text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    n bigint NOT NULL,
    at bigint NOT NULL,
    type text NOT NULL,
    state text NOT NULL,
    accepted boolean NOT NULL,
    event text
);
CREATE TABLE dumped_client.inbox (
    queue text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    seq bigint NOT NULL,
    kind text NOT NULL,
    sender text NOT NULL COLLATE pg_catalog."C",
    id text COLLATE pg_catalog."C",
    ticket text,
    body text NOT NULL,
    meta text,
    created_at bigint DEFAULT dumped_client.now_ms() NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='10000', autovacuum_vacuum_cost_delay='0', vacuum_truncate='false');
ALTER TABLE dumped_client.inbox ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME dumped_client.inbox_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE dumped_client.leases (
    resource text NOT NULL COLLATE pg_catalog."C",
    shard integer NOT NULL,
    holder text NOT NULL COLLATE pg_catalog."C",
    term integer NOT NULL
);
CREATE TABLE dumped_client.links (
    mailbox text NOT NULL COLLATE pg_catalog."C",
    address text NOT NULL COLLATE pg_catalog."C",
    edge bigint NOT NULL,
    enabled boolean NOT NULL
);
CREATE TABLE dumped_client.machines (
    actor text NOT NULL COLLATE pg_catalog."C",
    version integer NOT NULL,
    fingerprint text NOT NULL,
    structure text NOT NULL,
    started_at bigint DEFAULT dumped_client.now_ms() NOT NULL
);
CREATE TABLE dumped_client.mail (
    address text NOT NULL COLLATE pg_catalog."C",
    seq bigint NOT NULL,
    expires_at bigint,
    sender text NOT NULL COLLATE pg_catalog."C",
    bytes bytea NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.02', vacuum_truncate=off);
CREATE TABLE dumped_client.mailboxes (
    address text NOT NULL COLLATE pg_catalog."C",
    last_seq bigint NOT NULL,
    previous_seq bigint DEFAULT 0 NOT NULL,
    freed_to bigint NOT NULL
)
WITH (fillfactor='50');
CREATE TABLE dumped_client.members (
    id text NOT NULL COLLATE pg_catalog."C",
    lock_key bigint NOT NULL,
    fence integer NOT NULL,
    term integer NOT NULL,
    commits bigint NOT NULL,
    alive boolean NOT NULL,
    offers jsonb NOT NULL,
    revision integer NOT NULL,
    started_at bigint DEFAULT dumped_client.now_ms() NOT NULL,
    joined_at bigint DEFAULT dumped_client.now_ms() NOT NULL,
    seen_at bigint DEFAULT dumped_client.now_ms() NOT NULL,
    report text
)
WITH (fillfactor='20');
CREATE TABLE dumped_client.migrations (
    version integer NOT NULL,
    oldest_reader integer NOT NULL
);
CREATE TABLE dumped_client.outbox (
    mailbox text NOT NULL COLLATE pg_catalog."C",
    recipient text NOT NULL COLLATE pg_catalog."C",
    seq bigint NOT NULL,
    shard integer NOT NULL,
    sizes json,
    envelope bytea NOT NULL,
    created_at bigint DEFAULT dumped_client.now_ms() NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='10000', autovacuum_vacuum_cost_delay='0', vacuum_truncate='false', toast_tuple_target='8160');
ALTER TABLE dumped_client.outbox ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME dumped_client.outbox_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE dumped_client.receipts (
    queue text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    sender text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    answer bytea,
    expires_at bigint NOT NULL
);
CREATE TABLE dumped_client.routes (
    mailbox text NOT NULL COLLATE pg_catalog."C",
    routes text NOT NULL,
    descriptors bytea NOT NULL
);
CREATE TABLE dumped_client.secrets (
    name text NOT NULL,
    value text NOT NULL
);
CREATE TABLE dumped_client.staged_inbox (
    queue text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    seq bigint NOT NULL,
    kind text NOT NULL,
    sender text NOT NULL COLLATE pg_catalog."C",
    id text COLLATE pg_catalog."C",
    ticket text,
    body text NOT NULL,
    meta text,
    created_at bigint DEFAULT dumped_client.now_ms() NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='10000', autovacuum_vacuum_cost_delay='0', vacuum_truncate='false');
ALTER TABLE dumped_client.staged_inbox ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME dumped_client.staged_inbox_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE dumped_client.staged_outbox (
    mailbox text NOT NULL COLLATE pg_catalog."C",
    recipient text NOT NULL COLLATE pg_catalog."C",
    seq bigint NOT NULL,
    shard integer NOT NULL,
    sizes json,
    envelope bytea NOT NULL,
    created_at bigint DEFAULT dumped_client.now_ms() NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='10000', autovacuum_vacuum_cost_delay='0', vacuum_truncate='false');
ALTER TABLE dumped_client.staged_outbox ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME dumped_client.staged_outbox_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE dumped_server.actors (
    actor text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    shard integer NOT NULL,
    version bigint NOT NULL,
    status text NOT NULL,
    hold text,
    error text,
    skippable boolean DEFAULT false NOT NULL,
    machine_version integer DEFAULT 0 NOT NULL,
    snapshot text,
    ledger text,
    state text,
    paths jsonb,
    tags jsonb,
    wake_at bigint,
    busy boolean DEFAULT false NOT NULL,
    history_length bigint DEFAULT 0 NOT NULL,
    updated_at bigint DEFAULT dumped_server.now_ms() NOT NULL,
    expires_at bigint
)
WITH (fillfactor='60');
CREATE TABLE dumped_server.backlogs (
    mailbox text NOT NULL COLLATE pg_catalog."C",
    replies boolean NOT NULL,
    sender text NOT NULL COLLATE pg_catalog."C",
    envelopes bigint NOT NULL,
    bytes bigint NOT NULL
)
WITH (fillfactor='50');
CREATE TABLE dumped_server.checkpoints (
    mailbox text NOT NULL COLLATE pg_catalog."C",
    pull numeric NOT NULL,
    committed numeric NOT NULL,
    ack_target numeric NOT NULL,
    confirmed numeric NOT NULL
)
WITH (fillfactor='20');
CREATE TABLE dumped_server.claims (
    id text NOT NULL COLLATE pg_catalog."C",
    holder text NOT NULL COLLATE pg_catalog."C",
    answer bytea,
    expires_at bigint NOT NULL
)
WITH (fillfactor='30');
CREATE TABLE dumped_server.dead_letters (
    id text NOT NULL COLLATE pg_catalog."C",
    seq bigint NOT NULL,
    origin text NOT NULL,
    reason text NOT NULL,
    message text NOT NULL,
    place text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    sender text NOT NULL,
    route text,
    envelope bytea,
    entry_kind text,
    entry_id text,
    entry_body text,
    entry_meta text,
    retrying boolean DEFAULT false NOT NULL,
    created_at bigint DEFAULT dumped_server.now_ms() NOT NULL
);
ALTER TABLE dumped_server.dead_letters ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME dumped_server.dead_letters_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE dumped_server.delayed (
    actor text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    seq bigint NOT NULL,
    shard integer NOT NULL,
    id text COLLATE pg_catalog."C",
    body text NOT NULL,
    due_at bigint NOT NULL
);
ALTER TABLE dumped_server.delayed ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME dumped_server.delayed_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE dumped_server.edges (
    id bigint NOT NULL,
    seen_at bigint NOT NULL
);
CREATE TABLE dumped_server.history (
    actor text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    n bigint NOT NULL,
    at bigint NOT NULL,
    type text NOT NULL,
    state text NOT NULL,
    accepted boolean NOT NULL,
    event text
);
CREATE TABLE dumped_server.inbox (
    queue text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    seq bigint NOT NULL,
    kind text NOT NULL,
    sender text NOT NULL COLLATE pg_catalog."C",
    id text COLLATE pg_catalog."C",
    ticket text,
    body text NOT NULL,
    meta text,
    created_at bigint DEFAULT dumped_server.now_ms() NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='10000', autovacuum_vacuum_cost_delay='0', vacuum_truncate='false');
ALTER TABLE dumped_server.inbox ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME dumped_server.inbox_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE dumped_server.leases (
    resource text NOT NULL COLLATE pg_catalog."C",
    shard integer NOT NULL,
    holder text NOT NULL COLLATE pg_catalog."C",
    term integer NOT NULL
);
CREATE TABLE dumped_server.links (
    mailbox text NOT NULL COLLATE pg_catalog."C",
    address text NOT NULL COLLATE pg_catalog."C",
    edge bigint NOT NULL,
    enabled boolean NOT NULL
);
CREATE TABLE dumped_server.machines (
    actor text NOT NULL COLLATE pg_catalog."C",
    version integer NOT NULL,
    fingerprint text NOT NULL,
    structure text NOT NULL,
    started_at bigint DEFAULT dumped_server.now_ms() NOT NULL
);
CREATE TABLE dumped_server.mail (
    address text NOT NULL COLLATE pg_catalog."C",
    seq bigint NOT NULL,
    expires_at bigint,
    sender text NOT NULL COLLATE pg_catalog."C",
    bytes bytea NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.02', vacuum_truncate=off);
CREATE TABLE dumped_server.mailboxes (
    address text NOT NULL COLLATE pg_catalog."C",
    last_seq bigint NOT NULL,
    previous_seq bigint DEFAULT 0 NOT NULL,
    freed_to bigint NOT NULL
)
WITH (fillfactor='50');
CREATE TABLE dumped_server.members (
    id text NOT NULL COLLATE pg_catalog."C",
    lock_key bigint NOT NULL,
    fence integer NOT NULL,
    term integer NOT NULL,
    commits bigint NOT NULL,
    alive boolean NOT NULL,
    offers jsonb NOT NULL,
    revision integer NOT NULL,
    started_at bigint DEFAULT dumped_server.now_ms() NOT NULL,
    joined_at bigint DEFAULT dumped_server.now_ms() NOT NULL,
    seen_at bigint DEFAULT dumped_server.now_ms() NOT NULL,
    report text
)
WITH (fillfactor='20');
CREATE TABLE dumped_server.migrations (
    version integer NOT NULL,
    oldest_reader integer NOT NULL
);
CREATE TABLE dumped_server.outbox (
    mailbox text NOT NULL COLLATE pg_catalog."C",
    recipient text NOT NULL COLLATE pg_catalog."C",
    seq bigint NOT NULL,
    shard integer NOT NULL,
    sizes json,
    envelope bytea NOT NULL,
    created_at bigint DEFAULT dumped_server.now_ms() NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='10000', autovacuum_vacuum_cost_delay='0', vacuum_truncate='false', toast_tuple_target='8160');
ALTER TABLE dumped_server.outbox ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME dumped_server.outbox_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE dumped_server.receipts (
    queue text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    sender text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    answer bytea,
    expires_at bigint NOT NULL
);
CREATE TABLE dumped_server.routes (
    mailbox text NOT NULL COLLATE pg_catalog."C",
    routes text NOT NULL,
    descriptors bytea NOT NULL
);
CREATE TABLE dumped_server.secrets (
    name text NOT NULL,
    value text NOT NULL
);
CREATE TABLE dumped_server.staged_inbox (
    queue text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    seq bigint NOT NULL,
    kind text NOT NULL,
    sender text NOT NULL COLLATE pg_catalog."C",
    id text COLLATE pg_catalog."C",
    ticket text,
    body text NOT NULL,
    meta text,
    created_at bigint DEFAULT dumped_server.now_ms() NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='10000', autovacuum_vacuum_cost_delay='0', vacuum_truncate='false');
ALTER TABLE dumped_server.staged_inbox ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME dumped_server.staged_inbox_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE dumped_server.staged_outbox (
    mailbox text NOT NULL COLLATE pg_catalog."C",
    recipient text NOT NULL COLLATE pg_catalog."C",
    seq bigint NOT NULL,
    shard integer NOT NULL,
    sizes json,
    envelope bytea NOT NULL,
    created_at bigint DEFAULT dumped_server.now_ms() NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='10000', autovacuum_vacuum_cost_delay='0', vacuum_truncate='false');
ALTER TABLE dumped_server.staged_outbox ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME dumped_server.staged_outbox_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
INSERT INTO dumped_client.actors VALUES
	('journal', 'open call', 42, 1735689600478001, 'active', NULL, NULL, false, 1, 't{"value":"asking","children":{"0.(machine).asking":1},"invokes":[{"state":"asking","id":"0.(machine).asking","src":"total","kind":"call"}],"count":1,"members":[{"n":1,"id":"0.(machine).asking","parent":0,"src":"total","kind":"call","call":{"id":"293973eb-5f5d-42da-b9cc-bd1fa7bb2938","recipient":"server","request":"CAESdmR1cmFibGU6OE9ieFFsZDNmTXFWM2wxd3RpU05jc2FXWWRhaVl3OUYtMGswc0RXSDZWOGNTUTQxNU8tSWxoS3dRS0pPNFozdkc4aVhyNWloMF9TOHZEd2NHZVRfR1dDYUtLVnhBYWhaV0JocDJxV0dZTWNJNEEaIHNnZHlnWW00YVRIZGFCbmRJclhrR1VCcFhRV3BhZnNwIgZjbGllbnQqBnNlcnZlcjDe+6X5wTI43rO/osIyUjgKKXR5cGUuZ29vZ2xlYXBpcy5jb20vY291bnRlci52MS5BZGRSZXF1ZXN0EgsKCW9wZW4gY2FsbFqoAQgBEhljb3VudGVyLnYxLkNvdW50ZXJTZXJ2aWNlGglBZGRBbmRHZXQidmR1cmFibGU6OE9ieFFsZDNmTXFWM2wxd3RpU05jc2FXWWRhaVl3OUYtMGswc0RXSDZWOGNTUTQxNU8tSWxoS3dRS0pPNFozdkc4aVhyNWloMF9TOHZEd2NHZVRfR1dDYUtLVnhBYWhaV0JocDJxV0dZTWNJNEEqBmNsaWVudGgB","expiresAt":1735776000478,"resendAt":1735689605478,"posts":1,"reads":0},"data":"j{}"}]}
j{"key":"open call","entries":[]}', NULL, '"asking"', '["asking"]', '[]', 1735689605478, false, 1, 1735689600478, NULL),
	('journal', 'mailed', 24, 1735689600564001, 'active', NULL, NULL, false, 1, 't{"value":"idle"}
j{"key":"mailed","entries":[1]}', NULL, '"idle"', '["idle"]', '[]', NULL, false, 0, 1735689600564, NULL);
INSERT INTO dumped_client.checkpoints VALUES
	('client', 1735689600561002, 1735689600561002, 1735689600561002, 1735689600561002);
INSERT INTO dumped_client.history VALUES
	('journal', 'open call', 1, 1735689600478, 'ask', '"asking"', true, NULL);
INSERT INTO dumped_client.machines VALUES
	('journal', 1, 'ilQpZDvxij2NeDg1N63V9j', '{"key":"(machine)","path":"","type":"compound","initial":"idle","tags":[],"entry":[],"exit":[],"transitions":[{"event":"note","targets":[],"actions":["assign"]},{"event":"publish","targets":[],"actions":["assign","publish"]},{"event":"publishInline","targets":[],"actions":["assign","inline"]},{"event":"remind","targets":[],"actions":["raise"]},{"event":"introduce","targets":[],"actions":["send journal"]},{"event":"mail","targets":[],"actions":["send Add"]},{"event":"spawn","targets":[],"actions":["assign"]},{"event":"poke","targets":[],"actions":["sendTo"]},{"event":"xstate.done.actor.spawned","targets":[],"actions":["assign"]},{"event":"asked","targets":[],"actions":["assign"]},{"event":"answer","targets":[],"actions":["inline"]}],"delays":[],"invokes":[],"states":[{"key":"idle","path":"idle","type":"atomic","tags":[],"entry":[],"exit":[],"transitions":[{"event":"fetch","targets":["fetching"],"actions":[]},{"event":"listen","targets":["listening"],"actions":[]},{"event":"sleep","targets":["sleeping"],"actions":[]},{"event":"nap","targets":["napping"],"actions":[]},{"event":"delegate","targets":["delegating"],"actions":[]},{"event":"ask","targets":["asking"],"actions":[]},{"event":"close","targets":["closed"],"actions":[]}],"delays":[],"invokes":[],"states":[]},{"key":"fetching","path":"fetching","type":"atomic","tags":[],"entry":[],"exit":[],"transitions":[{"event":"xstate.done.actor.0.(machine).fetching","targets":["idle"],"actions":["assign"]}],"delays":[],"invokes":[{"id":"0.(machine).fetching","src":"fetch","kind":"promise"}],"states":[]},{"key":"listening","path":"listening","type":"atomic","tags":[],"entry":[],"exit":[],"transitions":[{"event":"heard","targets":["idle"],"actions":["assign"]}],"delays":[],"invokes":[{"id":"0.(machine).listening","src":"listen","kind":"process"}],"states":[]},{"key":"sleeping","path":"sleeping","type":"atomic","tags":["asleep"],"entry":[],"exit":[],"transitions":[{"event":"xstate.after.3600000.(machine).sleeping","delay":3600000,"targets":["idle"],"actions":["assign"]}],"delays":["3600000"],"invokes":[],"states":[]},{"key":"napping","path":"napping","type":"atomic","tags":[],"entry":[],"exit":[],"transitions":[{"event":"xstate.after.1.(machine).napping","delay":1,"targets":["idle"],"actions":["assign"]}],"delays":["1"],"invokes":[],"states":[]},{"key":"delegating","path":"delegating","type":"atomic","tags":[],"entry":[],"exit":[],"transitions":[{"event":"xstate.done.actor.invoked","targets":["idle"],"actions":["assign"]}],"delays":[],"invokes":[{"id":"invoked","src":"child","kind":"machine"}],"states":[]},{"key":"asking","path":"asking","type":"atomic","tags":[],"entry":[],"exit":[],"transitions":[{"event":"xstate.done.actor.0.(machine).asking","targets":["idle"],"actions":["assign"]}],"delays":[],"invokes":[{"id":"0.(machine).asking","src":"total","kind":"call"}],"states":[]},{"key":"closed","path":"closed","type":"final","tags":[],"entry":[],"exit":[],"transitions":[],"delays":[],"invokes":[],"states":[]}],"childMachines":{"child":"child"},"machines":{"child":{"key":"(machine)","path":"","type":"compound","initial":"counting","tags":[],"entry":[],"exit":[],"transitions":[{"event":"poke","targets":[],"actions":["assign"]}],"delays":[],"invokes":[],"states":[{"key":"counting","path":"counting","type":"atomic","tags":[],"entry":[],"exit":[],"transitions":[{"event":"xstate.after.3600000.(machine).counting","delay":3600000,"targets":["done"],"actions":[]}],"delays":["3600000"],"invokes":[],"states":[]},{"key":"done","path":"done","type":"final","tags":[],"entry":[],"exit":[],"transitions":[],"delays":[],"invokes":[],"states":[]}]}},"traffic":[{"kind":"sendToActor","to":"journal"},{"kind":"sends","to":"counter.v1.CounterService/Add"},{"kind":"calls","to":"counter.v1.CounterService/AddAndGet"}]}', 1735689600227);
INSERT INTO dumped_client.migrations VALUES
	(1, 1);
INSERT INTO dumped_client.receipts VALUES
	('journal', 'mailed', 'server', 'delivery-v1:01a2d636-e069-72da-96e0-f263cb3b76cf', NULL, 1738285200000);
INSERT INTO dumped_client.routes VALUES
	('client', '[{"name":"counter.v1.CounterService/Add","kind":"actor","target":"journal","input":"counter.v1.AddRequest"}]', '\x0abe010a1b676f6f676c652f70726f746f6275662f656d7074792e70726f746f120f676f6f676c652e70726f746f62756622070a05456d707479427d0a13636f6d2e676f6f676c652e70726f746f627566420a456d70747950726f746f50015a2e676f6f676c652e676f6c616e672e6f72672f70726f746f6275662f74797065732f6b6e6f776e2f656d7074797062f80101a20203475042aa021e476f6f676c652e50726f746f6275662e57656c6c4b6e6f776e5479706573620670726f746f330ae3030a18636f756e7465722f76312f636f756e7465722e70726f746f120a636f756e7465722e76311a1b676f6f676c652f70726f746f6275662f656d7074792e70726f746f22460a0a4164645265717565737412100a036b657918012001280952036b6579120c0a016e18022001280d52016e12180a0770616464696e6718032001280c520770616464696e67221d0a05546f74616c12140a05636f756e7418012001280d5205636f756e74221a0a04426c6f6212120a046461746118012001280c5204646174613292020a0e436f756e7465725365727669636512350a0341646412162e636f756e7465722e76312e416464526571756573741a162e676f6f676c652e70726f746f6275662e456d70747912360a09416464416e6447657412162e636f756e7465722e76312e416464526571756573741a112e636f756e7465722e76312e546f74616c122a0a044563686f12102e636f756e7465722e76312e426c6f621a102e636f756e7465722e76312e426c6f62122f0a045065656b12102e636f756e7465722e76312e426c6f621a102e636f756e7465722e76312e426c6f62220390020112340a05576174636812162e636f756e7465722e76312e416464526571756573741a112e636f756e7465722e76312e546f74616c3001620670726f746f33');
INSERT INTO dumped_client.secrets VALUES
	('calls', '401c1901-00a6-4ec6-bc3f-65780519be3aa53ecc27-4d87-4ccb-9143-99db587f179d');
INSERT INTO dumped_server.actors VALUES
	('journal', 'active', 25, 1735689600263001, 'active', NULL, NULL, false, 1, 't{"value":"idle"}
j{"key":"active","entries":[1]}', NULL, '"idle"', '["idle"]', '[]', NULL, false, 0, 1735689600263, NULL),
	('journal', 'rich', 38, 1735689600270001, 'active', NULL, NULL, false, 1, 't{"value":"idle"}
d[{"key":1,"entries":2},"rich",[3],{"json":4,"missing":-1,"notANumber":-3,"big":11,"date":12,"bytes":13,"map":19,"error":24,"message":33,"money":36},[5,6,7,8,9],null,true,-1.5,"it''s \"quoted\" \\ \u0000 é 🦉",{"nested":10},[],["BigInt","1180591620717411303424"],["Date","1970-01-02T00:00:00.000Z"],["x",14],[15,16],"bytes",[17,18],"Uint8Array","AH//",["Map",20,21],["BigInt","1"],["Set",22,23],"a","b",["x",25],[26,27],"error",{"class":28,"hidden":29,"fields":32},"RangeError",{"name":28,"message":30,"stack":31},"out of range","RangeError: out of range",{},{"$typeName":34,"count":35},"counter.v1.Total",7,["x",37],[38,39],"class:money",["BigInt","250"]]', NULL, '"idle"', '["idle"]', '[]', NULL, false, 0, 1735689600270, NULL),
	('journal', 'done', 15, 1735689600273002, 'done', NULL, NULL, false, 1, 't{"status":"done","value":"closed","data":"j{\"output\":[1]}"}
j{"key":"done","entries":[1]}', NULL, '"closed"', '["closed"]', '[]', NULL, false, 1, 1735689600275, NULL),
	('journal', 'sender', 61, 1735689600314002, 'active', NULL, NULL, false, 1, 't{"value":"idle"}
j{"key":"sender","entries":[]}', NULL, '"idle"', '["idle"]', '[]', NULL, false, 0, 1735689600588, NULL),
	('audited', 'history', 36, 1735689600279003, 'active', NULL, NULL, false, 1, 't{"value":"sleeping","afters":[{"state":"sleeping","delay":"3600000","event":"xstate.after.3600000.(machine).sleeping","goal":"idle;"}],"timers":[{"due":1735693200282,"from":0,"to":0,"id":"xstate.after.3600000.(machine).sleeping"}]}
d[{"key":1,"entries":2},"history",[3],["BigInt","1"]]', NULL, '"sleeping"', '["sleeping"]', '["asleep"]', 1735693200282, false, 3, 1735689600282, NULL),
	('brief', 'retired', 62, 1735689600284003, 'retired', NULL, NULL, false, 0, NULL, NULL, '"closed"', '["closed"]', '[]', NULL, false, 1, 1735689600286, 1738281600286),
	('journal', 'deleted', 40, 1735689600300003, 'absent', NULL, NULL, false, 0, NULL, NULL, NULL, NULL, NULL, NULL, false, 0, 1735689600303, 1738281600303),
	('journal', 'paused', 42, 1735689600305002, 'active', 'paused', NULL, false, 1, 't{"value":"idle"}
j{"key":"paused","entries":[1]}', NULL, '"idle"', '["idle"]', '[]', NULL, false, 0, 1735689600305, NULL),
	('journal', 'paused unborn', 31, 1735689600311001, 'absent', 'paused', NULL, false, 0, NULL, NULL, NULL, NULL, NULL, NULL, false, 0, 1735689600311, NULL),
	('journal', 'invoked child', 4, 1735689600316002, 'active', NULL, NULL, false, 1, 't{"value":"delegating","children":{"invoked":1},"invokes":[{"state":"delegating","id":"invoked","src":"child","kind":"machine"}],"count":1,"members":[{"n":1,"id":"invoked","parent":0,"src":"child","kind":"machine","value":"counting","context":"j{\"count\":1}","afters":[{"state":"counting","delay":"3600000","event":"xstate.after.3600000.(machine).counting","goal":"done;"}]}],"timers":[{"due":1735693200316,"from":1,"to":1,"id":"xstate.after.3600000.(machine).counting"}]}
j{"key":"invoked child","entries":[]}', NULL, '"delegating"', '["delegating"]', '[]', 1735693200316, false, 1, 1735689600318, NULL),
	('journal', 'spawned child', 58, 1735689600319002, 'active', NULL, NULL, false, 1, 't{"value":"idle","children":{"spawned":1},"count":1,"members":[{"n":1,"id":"spawned","parent":0,"src":"child","kind":"machine","value":"counting","context":"j{\"count\":1}","afters":[{"state":"counting","delay":"3600000","event":"xstate.after.3600000.(machine).counting","goal":"done;"}]}],"timers":[{"due":1735693200319,"from":1,"to":1,"id":"xstate.after.3600000.(machine).counting"}]}
d[{"key":1,"entries":2,"spawned":3},"spawned child",[],["x",4],[5,6],"link",{"ref":7,"id":8},1,"spawned"]', NULL, '"idle"', '["idle"]', '[]', 1735693200319, false, 0, 1735689600321, NULL),
	('journal', 'timer', 53, 1735689600322001, 'active', NULL, NULL, false, 1, 't{"value":"sleeping","afters":[{"state":"sleeping","delay":"3600000","event":"xstate.after.3600000.(machine).sleeping","goal":"idle;"}],"timers":[{"due":1735693200322,"from":0,"to":0,"id":"xstate.after.3600000.(machine).sleeping"}]}
j{"key":"timer","entries":[]}', NULL, '"sleeping"', '["sleeping"]', '["asleep"]', 1735693200322, false, 1, 1735689600322, NULL),
	('journal', 'reminder', 13, 1735689600324001, 'active', NULL, NULL, false, 1, 't{"value":"idle","timers":[{"due":1735693200324,"from":0,"to":0,"event":"j{\"type\":\"note\",\"entry\":\"reminded\"}"}]}
j{"key":"reminder","entries":[]}', NULL, '"idle"', '["idle"]', '[]', 1735693200324, false, 0, 1735689600324, NULL),
	('journal', 'promise', 10, 1735689600331002, 'active', NULL, NULL, false, 1, 't{"value":"fetching","children":{"0.(machine).fetching":1},"invokes":[{"state":"fetching","id":"0.(machine).fetching","src":"fetch","kind":"promise"}],"life":"4ea2463e-2e34-475a-9ad3-6f425e2e5bf7","count":1,"members":[{"n":1,"id":"0.(machine).fetching","parent":0,"src":"fetch","kind":"promise","attempt":1,"data":"j{\"input\":{\"key\":\"promise\",\"entries\":[1]}}"}]}
j{"key":"promise","entries":[1]}', NULL, '"fetching"', '["fetching"]', '[]', NULL, true, 1, 1735689600332, NULL),
	('journal', 'callback', 28, 1735689600334002, 'active', NULL, NULL, false, 1, 't{"value":"listening","children":{"0.(machine).listening":1},"invokes":[{"state":"listening","id":"0.(machine).listening","src":"listen","kind":"process"}],"life":"f93efafe-1ca0-462f-80f3-ff9e0dd10e6d","count":1,"members":[{"n":1,"id":"0.(machine).listening","parent":0,"src":"listen","kind":"process","attempt":1,"data":"j{\"input\":{\"key\":\"callback\",\"entries\":[1]}}"}]}
j{"key":"callback","entries":[1]}', NULL, '"listening"', '["listening"]', '[]', NULL, true, 1, 1735689600335, NULL),
	('journal', 'failed event', 36, 1735689600337003, 'active', 'suspended', 'cannot take bad', true, 1, 't{"value":"idle"}
j{"key":"failed event","entries":[1]}', NULL, '"idle"', '["idle"]', '[]', NULL, false, 0, 1735689600348, NULL),
	('journal', 'failed action', 28, 1735689600368002, 'active', 'suspended', 'it is down', false, 1, 't{"value":"idle","life":"78b496a3-0f2a-4296-86a5-8bd3291a815f","count":1,"actions":[{"machine":[],"action":"publish","n":1,"attempt":1,"self":{"n":0,"id":"x:0"},"event":"j{\"type\":\"publish\",\"entry\":1}","params":"j{\"topic\":1}"}]}
j{"key":"failed action","entries":[1]}', NULL, '"idle"', '["idle"]', '[]', NULL, true, 0, 1735689600370, NULL),
	('journal', 'failed timer', 22, 1735689600384004, 'active', 'suspended', 'cannot take woke', false, 1, 't{"value":"napping","afters":[{"state":"napping","delay":"1","event":"xstate.after.1.(machine).napping","goal":"idle;"}],"timers":[{"due":1735689600386,"from":0,"to":0,"id":"xstate.after.1.(machine).napping"}]}
j{"key":"failed timer","entries":[1]}', NULL, '"napping"', '["napping"]', '[]', 1735689600386, false, 1, 1735689600389, NULL),
	('journal', 'failed promise', 42, 1735689600400004, 'active', 'suspended', 'it is down', true, 1, 't{"value":"fetching","children":{"0.(machine).fetching":1},"invokes":[{"state":"fetching","id":"0.(machine).fetching","src":"fetch","kind":"promise"}],"life":"dcc91279-8c9d-42dc-aaad-8d14cf1b6484","count":1,"members":[{"n":1,"id":"0.(machine).fetching","parent":0,"src":"fetch","kind":"promise","attempt":1,"data":"j{\"input\":{\"key\":\"failed promise\",\"entries\":[1]}}"}]}
j{"key":"failed promise","entries":[1]}', NULL, '"fetching"', '["fetching"]', '[]', NULL, true, 1, 1735689600406, NULL),
	('journal', 'failed and paused', 40, 1735689600418004, 'active', 'paused', 'cannot take bad', true, 1, 't{"value":"idle"}
j{"key":"failed and paused","entries":[1]}', NULL, '"idle"', '["idle"]', '[]', NULL, false, 0, 1735689600422, NULL),
	('journal', 'to skip', 31, 1735689600436003, 'active', 'suspended', 'cannot take unmendable', true, 1, 't{"value":"idle"}
j{"key":"to skip","entries":[1]}', NULL, '"idle"', '["idle"]', '[]', NULL, false, 0, 1735689600440, NULL),
	('journal', 'answered', 2, 1735689600470002, 'active', NULL, NULL, false, 1, 't{"value":"idle"}
j{"key":"answered","entries":[],"request":{"sender":"client","route":"counter.v1.CounterService/AddAndGet","idempotencyKey":"total","expiresAtMs":1735689630462,"owner":{"actor":"journal","key":"answered"}}}', NULL, '"idle"', '["idle"]', '[]', NULL, false, 0, 1735689600472, NULL),
	('journal', 'open call', 42, 1735689600487001, 'active', NULL, NULL, false, 1, 't{"value":"idle"}
j{"key":"open call","entries":[],"request":{"sender":"client","route":"counter.v1.CounterService/AddAndGet","idempotencyKey":"sgdygYm4aTHdaBndIrXkGUBpXQWpafsp","expiresAtMs":1735776000478,"owner":{"actor":"journal","key":"open call"}}}', '{"requests":[["[\"client\",\"counter.v1.CounterService/AddAndGet sgdygYm4aTHdaBndIrXkGUBpXQWpafsp\"]",[{"asker":"{\"service\":\"counter.v1.CounterService\",\"method\":\"AddAndGet\",\"replyTo\":\"client\",\"correlationId\":\"durable:8ObxQld3fMqV3l1wtiSNcsaWYdaiYw9F-0k0sDWH6V8cSQ415O-IlhKwQKJO4Z3vG8iXr5ih0_S8vDwcGeT_GWCaKKVxAahZWBhp2qWGYMcI4A\"}","expiresAt":1735776000478,"acknowledge":false}]]],"watchers":[]}', '"idle"', '["idle"]', '[]', NULL, false, 0, 1735689600487, NULL),
	('journal', 'skipped', 1, 1735689600490005, 'active', NULL, NULL, false, 1, 't{"value":"idle"}
j{"key":"skipped","entries":[1,2,3]}', NULL, '"idle"', '["idle"]', '[]', NULL, false, 0, 1735689600508, NULL),
	('journal', 'mailed', 24, 1735689600557001, 'active', NULL, NULL, false, 1, 't{"value":"idle"}
j{"key":"mailed","entries":[1]}', NULL, '"idle"', '["idle"]', '[]', NULL, false, 0, 1735689600557, NULL),
	('journal', 'actions', 33, 1735689600605003, 'active', NULL, NULL, false, 1, 't{"value":"idle","life":"b67253fa-2498-4c86-ac5e-9d4ae5e54c49","count":3,"actions":[{"machine":[],"action":"publish","n":1,"attempt":1,"self":{"n":0,"id":"x:0"},"context":"j{\"key\":\"actions\",\"entries\":[\"a\"]}","event":"j{\"type\":\"publish\",\"entry\":\"a\"}","params":"j{\"topic\":\"a\"}"},{"machine":[],"action":{"place":"/on publishInline","prints":["vgYKsv1S"],"index":0,"unique":true},"n":2,"attempt":1,"self":{"n":0,"id":"x:0"},"context":"j{\"key\":\"actions\",\"entries\":[\"a\",\"b\"]}","event":"j{\"type\":\"publishInline\",\"entry\":\"b\"}"},{"machine":[],"action":"publish","n":3,"attempt":1,"self":{"n":0,"id":"x:0"},"event":"j{\"type\":\"publish\",\"entry\":\"c\"}","params":"j{\"topic\":\"c\"}"}]}
j{"key":"actions","entries":["a","b","c"]}', NULL, '"idle"', '["idle"]', '[]', NULL, true, 0, 1735689600609, NULL);
INSERT INTO dumped_server.backlogs VALUES
	('server', false, 'client', 0, 0),
	('client', false, 'server', 3, 684);
INSERT INTO dumped_server.checkpoints VALUES
	('server', 1735689600553002, 1735689600553002, 1735689600553002, 1735689600553002);
INSERT INTO dumped_server.claims VALUES
	('3whfP0IjYbiOdT8JUpG1LqG_jzp55mZN', 'd1a592e5-c71c-487c-9b1d-13b7baae7003', '\x522a0a23747970652e676f6f676c65617069732e636f6d2f636f756e7465722e76312e426c6f6212030a0101', 1738285200000);
INSERT INTO dumped_server.dead_letters OVERRIDING SYSTEM VALUE VALUES
	('249724d3-e218-4ea7-b090-06bda3ce3aae', 1, 'inbox', 'SKIPPED', 'cannot take bad', 'journal', 'skipped', '', NULL, NULL, 'event', NULL, 'j{"type":"note","entry":"bad"}', NULL, false, 1798890250294),
	('IkLQ63emKmEbOxPThMldV7UVevQ02auj', 2, 'ingress', 'ADAPTER_FAILED', 'The route for counter.v1.CounterService/Add failed: cannot take 99', 'server', '', 'client', 'counter.v1.CounterService/Add', '\x0801123064656c69766572792d76313a30316132643633362d653033392d373435642d616636312d6536666461333132626565311a3064656c69766572792d76313a30316132643633362d653033392d373435642d616636312d6536666461333132626565312206636c69656e742a0673657276657230fefba5f9c132523a0a29747970652e676f6f676c65617069732e636f6d2f636f756e7465722e76312e41646452657175657374120d0a096d6973726f7574656410635a2a08031219636f756e7465722e76312e436f756e746572536572766963651a034164642a06636c69656e74680160e9e7d0d09bd38a03', NULL, NULL, NULL, NULL, false, 1798890250304),
	('cBa6074Krg3Q9j0WrDtmp87t3u0OXFw1', 3, 'outbox', 'ENVELOPE_TOO_LARGE', 'The envelope is 832 bytes, over the edge''s limit of 600.', 'server', 'client', 'server', 'counter.v1.CounterService/Add', '\x0801123064656c69766572792d76313a30316132643633362d653034302d373263632d393236372d3434373735633830353435631a3064656c69766572792d76313a30316132643633362d653034302d373263632d393236372d34343737356338303534356322067365727665722a06636c69656e743085fca5f9c1325292050a29747970652e676f6f676c65617069732e636f6d2f636f756e7465722e76312e4164645265717565737412e4040a056c6172676510011ad8040000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000005a2a08031219636f756e7465722e76312e436f756e746572536572766963651a034164642a067365727665726801', NULL, NULL, NULL, NULL, false, 1798890250311),
	('EYKnUoTfF6Wj4FgdNl39zyXJHIr0UIFI', 4, 'ingress', 'UNROUTED', 'There is no route for "counter.v1.CounterService/Peek". Add one.', 'server', '', 'client', 'counter.v1.CounterService/Peek', '\x0801123064656c69766572792d76313a30316132643633362d653033622d373734612d383830632d6632383763386661313933331a3064656c69766572792d76313a30316132643633362d653033622d373734612d383830632d6632383763386661313933332206636c69656e742a067365727665723080fca5f9c132522a0a23747970652e676f6f676c65617069732e636f6d2f636f756e7465722e76312e426c6f6212030a01025a2b08031219636f756e7465722e76312e436f756e746572536572766963651a045065656b2a06636c69656e7468016091aed1d09bd38a03', NULL, NULL, NULL, NULL, false, 1798890250314),
	('mDOqzINh-Kx6bHK5e8tuXcirB_rMOgwy', 5, 'ingress', 'HANDLER_FAILED', 'it is down', 'server', '', 'client', 'hellotest.v1.HelloService/SayHello', '\x0801123064656c69766572792d76313a30316132643633362d653033632d373031622d623362332d6437373436386462643364331a3064656c69766572792d76313a30316132643633362d653033632d373031622d623362332d6437373436386462643364332206636c69656e742a067365727665723081fca5f9c13252390a2d747970652e676f6f676c65617069732e636f6d2f68656c6c6f746573742e76312e48656c6c6f5265717565737412080a066661696c65645a2f0803121968656c6c6f746573742e76312e48656c6c6f536572766963651a0853617948656c6c6f2a06636c69656e7468016092aed1d09bd38a03', NULL, NULL, NULL, NULL, false, 1798890250318);
INSERT INTO dumped_server.delayed OVERRIDING SYSTEM VALUE VALUES
	('journal', 'delayed', 1, 10, NULL, 'j{"type":"note","entry":"due"}', 1735693200324),
	('journal', 'delayed', 2, 10, 'withdrawn', 'j{"type":"note","entry":"withdrawn"}', 1735693200325);
INSERT INTO dumped_server.edges VALUES
	(104676159569825, 1798890249903);
INSERT INTO dumped_server.history VALUES
	('journal', 'done', 1, 1735689600275, 'close', '"closed"', true, NULL),
	('audited', 'history', 1, 1735689600279, 'note', '"idle"', true, 'd[{"type":1,"entry":2},"note",["BigInt","1"]]'),
	('audited', 'history', 2, 1735689600281, 'ignored', '"idle"', false, 'j{"type":"ignored"}'),
	('audited', 'history', 3, 1735689600282, 'sleep', '"sleeping"', true, 'j{"type":"sleep"}'),
	('journal', 'invoked child', 1, 1735689600316, 'delegate', '"delegating"', true, NULL),
	('journal', 'timer', 1, 1735689600322, 'sleep', '"sleeping"', true, NULL),
	('journal', 'promise', 1, 1735689600332, 'fetch', '"fetching"', true, NULL),
	('journal', 'callback', 1, 1735689600335, 'listen', '"listening"', true, NULL),
	('journal', 'failed timer', 1, 1735689600385, 'nap', '"napping"', true, NULL),
	('journal', 'failed promise', 1, 1735689600401, 'fetch', '"fetching"', true, NULL);
INSERT INTO dumped_server.inbox OVERRIDING SYSTEM VALUE VALUES
	('journal', 'paused', 1, 'event', '', NULL, NULL, 'j{"type":"note","entry":2}', NULL, 1798890250097),
	('journal', 'paused', 2, 'event', '', NULL, NULL, 'd[{"type":1,"entry":2},"note",{"json":3,"missing":-1,"notANumber":-3,"big":10,"date":11,"bytes":12,"map":18,"error":23,"message":32,"money":35},[4,5,6,7,8],null,true,-1.5,"it''s \"quoted\" \\ \u0000 é 🦉",{"nested":9},[],["BigInt","1180591620717411303424"],["Date","1970-01-02T00:00:00.000Z"],["x",13],[14,15],"bytes",[16,17],"Uint8Array","AH//",["Map",19,20],["BigInt","1"],["Set",21,22],"a","b",["x",24],[25,26],"error",{"class":27,"hidden":28,"fields":31},"RangeError",{"name":27,"message":29,"stack":30},"out of range","RangeError: out of range",{},{"$typeName":33,"count":34},"counter.v1.Total",7,["x",36],[37,38],"class:money",["BigInt","250"]]', NULL, 1798890250098),
	('journal', 'paused unborn', 3, 'event', '', NULL, NULL, 'j{"type":"note","entry":2}', '{"input":"j{\"entries\":[1]}"}', 1798890250102),
	('journal', 'failed event', 4, 'event', '', NULL, NULL, 'j{"type":"note","entry":"bad"}', NULL, 1798890250128),
	('journal', 'failed event', 5, 'event', '', NULL, NULL, 'j{"type":"note","entry":2}', NULL, 1798890250147),
	('journal', 'failed event', 6, 'event', '', NULL, NULL, 'j{"type":"note","entry":3}', NULL, 1798890250155),
	('journal', 'failed action', 7, 'event', '', NULL, NULL, 'j{"type":"note","entry":2}', NULL, 1798890250169),
	('journal', 'failed action', 8, 'event', '', NULL, NULL, 'j{"type":"note","entry":3}', NULL, 1798890250171),
	('journal', 'failed timer', 9, 'event', '', NULL, NULL, 'j{"type":"note","entry":2}', NULL, 1798890250186),
	('journal', 'failed timer', 10, 'event', '', NULL, NULL, 'j{"type":"note","entry":3}', NULL, 1798890250187),
	('journal', 'failed promise', 11, 'input', '', NULL, NULL, 'j{"kind":"report","life":"dcc91279-8c9d-42dc-aaad-8d14cf1b6484","type":"snapshot","of":1,"status":"error","data":"d[{\"error\":1,\"input\":-1},[\"x\",2],[3,4],\"error\",{\"class\":5,\"hidden\":6,\"fields\":9},\"Error\",{\"name\":5,\"message\":7,\"stack\":8},\"it is down\",\"Error: it is down\",{}]"}', NULL, 1798890250191),
	('journal', 'failed promise', 12, 'event', '', NULL, NULL, 'j{"type":"note","entry":2}', NULL, 1798890250204),
	('journal', 'failed promise', 13, 'event', '', NULL, NULL, 'j{"type":"note","entry":3}', NULL, 1798890250205),
	('journal', 'failed and paused', 14, 'event', '', NULL, NULL, 'j{"type":"note","entry":"bad"}', NULL, 1798890250207),
	('journal', 'failed and paused', 15, 'event', '', NULL, NULL, 'j{"type":"note","entry":2}', NULL, 1798890250219),
	('journal', 'failed and paused', 16, 'event', '', NULL, NULL, 'j{"type":"note","entry":3}', NULL, 1798890250220),
	('journal', 'to skip', 17, 'event', '', NULL, NULL, 'j{"type":"note","entry":"unmendable"}', NULL, 1798890250225),
	('journal', 'to skip', 18, 'event', '', NULL, NULL, 'j{"type":"note","entry":2}', NULL, 1798890250239),
	('journal', 'to skip', 19, 'event', '', NULL, NULL, 'j{"type":"note","entry":3}', NULL, 1798890250240),
	('@route:server#hellotest.v1.HelloService/SayHello', 'client', 24, 'event', 'client', 'delivery-v1:01a2d636-e051-76cc-89a3-44181ac96969', NULL, 'CAESMGRlbGl2ZXJ5LXYxOjAxYTJkNjM2LWUwNTEtNzZjYy04OWEzLTQ0MTgxYWM5Njk2ORowZGVsaXZlcnktdjE6MDFhMmQ2MzYtZTA1MS03NmNjLTg5YTMtNDQxODFhYzk2OTY5IgZjbGllbnQqBnNlcnZlcjCW/KX5wTJSNAotdHlwZS5nb29nbGVhcGlzLmNvbS9oZWxsb3Rlc3QudjEuSGVsbG9SZXF1ZXN0EgMKAWFaLwgDEhloZWxsb3Rlc3QudjEuSGVsbG9TZXJ2aWNlGghTYXlIZWxsbyoGY2xpZW50aAFg2ZPS0JvTigM=', NULL, 1798890250326),
	('@route:server#hellotest.v1.HelloService/SayHello', 'client', 25, 'event', 'client', 'delivery-v1:01a2d636-e051-76cc-89a3-48ddc123fffd', NULL, 'CAESMGRlbGl2ZXJ5LXYxOjAxYTJkNjM2LWUwNTEtNzZjYy04OWEzLTQ4ZGRjMTIzZmZmZBowZGVsaXZlcnktdjE6MDFhMmQ2MzYtZTA1MS03NmNjLTg5YTMtNDhkZGMxMjNmZmZkIgZjbGllbnQqBnNlcnZlcjCW/KX5wTJSNAotdHlwZS5nb29nbGVhcGlzLmNvbS9oZWxsb3Rlc3QudjEuSGVsbG9SZXF1ZXN0EgMKAWJaLwgDEhloZWxsb3Rlc3QudjEuSGVsbG9TZXJ2aWNlGghTYXlIZWxsbyoGY2xpZW50aAFg4brS0JvTigM=', NULL, 1798890250331),
	('@route:server#hellotest.v1.HelloService/SayHello', 'client', 26, 'event', 'client', 'delivery-v1:01a2d636-e053-723c-ae11-30076a28422f', NULL, 'CAESMGRlbGl2ZXJ5LXYxOjAxYTJkNjM2LWUwNTMtNzIzYy1hZTExLTMwMDc2YTI4NDIyZhowZGVsaXZlcnktdjE6MDFhMmQ2MzYtZTA1My03MjNjLWFlMTEtMzAwNzZhMjg0MjJmIgZjbGllbnQqBnNlcnZlcjCY/KX5wTJSNAotdHlwZS5nb29nbGVhcGlzLmNvbS9oZWxsb3Rlc3QudjEuSGVsbG9SZXF1ZXN0EgMKAWNaLwgDEhloZWxsb3Rlc3QudjEuSGVsbG9TZXJ2aWNlGghTYXlIZWxsbyoGY2xpZW50aAFg4rrS0JvTigM=', NULL, 1798890250331);
INSERT INTO dumped_server.links VALUES
	('server', 'server#2be56c1e-0aa4-4529-b135-45a1b9efc169', 104676159569825, true);
INSERT INTO dumped_server.machines VALUES
	('audited', 1, 'ilQpZDvxij2NeDg1N63V9j', '{"key":"(machine)","path":"","type":"compound","initial":"idle","tags":[],"entry":[],"exit":[],"transitions":[{"event":"note","targets":[],"actions":["assign"]},{"event":"publish","targets":[],"actions":["assign","publish"]},{"event":"publishInline","targets":[],"actions":["assign","inline"]},{"event":"remind","targets":[],"actions":["raise"]},{"event":"introduce","targets":[],"actions":["send journal"]},{"event":"mail","targets":[],"actions":["send Add"]},{"event":"spawn","targets":[],"actions":["assign"]},{"event":"poke","targets":[],"actions":["sendTo"]},{"event":"xstate.done.actor.spawned","targets":[],"actions":["assign"]},{"event":"asked","targets":[],"actions":["assign"]},{"event":"answer","targets":[],"actions":["inline"]}],"delays":[],"invokes":[],"states":[{"key":"idle","path":"idle","type":"atomic","tags":[],"entry":[],"exit":[],"transitions":[{"event":"fetch","targets":["fetching"],"actions":[]},{"event":"listen","targets":["listening"],"actions":[]},{"event":"sleep","targets":["sleeping"],"actions":[]},{"event":"nap","targets":["napping"],"actions":[]},{"event":"delegate","targets":["delegating"],"actions":[]},{"event":"ask","targets":["asking"],"actions":[]},{"event":"close","targets":["closed"],"actions":[]}],"delays":[],"invokes":[],"states":[]},{"key":"fetching","path":"fetching","type":"atomic","tags":[],"entry":[],"exit":[],"transitions":[{"event":"xstate.done.actor.0.(machine).fetching","targets":["idle"],"actions":["assign"]}],"delays":[],"invokes":[{"id":"0.(machine).fetching","src":"fetch","kind":"promise"}],"states":[]},{"key":"listening","path":"listening","type":"atomic","tags":[],"entry":[],"exit":[],"transitions":[{"event":"heard","targets":["idle"],"actions":["assign"]}],"delays":[],"invokes":[{"id":"0.(machine).listening","src":"listen","kind":"process"}],"states":[]},{"key":"sleeping","path":"sleeping","type":"atomic","tags":["asleep"],"entry":[],"exit":[],"transitions":[{"event":"xstate.after.3600000.(machine).sleeping","delay":3600000,"targets":["idle"],"actions":["assign"]}],"delays":["3600000"],"invokes":[],"states":[]},{"key":"napping","path":"napping","type":"atomic","tags":[],"entry":[],"exit":[],"transitions":[{"event":"xstate.after.1.(machine).napping","delay":1,"targets":["idle"],"actions":["assign"]}],"delays":["1"],"invokes":[],"states":[]},{"key":"delegating","path":"delegating","type":"atomic","tags":[],"entry":[],"exit":[],"transitions":[{"event":"xstate.done.actor.invoked","targets":["idle"],"actions":["assign"]}],"delays":[],"invokes":[{"id":"invoked","src":"child","kind":"machine"}],"states":[]},{"key":"asking","path":"asking","type":"atomic","tags":[],"entry":[],"exit":[],"transitions":[{"event":"xstate.done.actor.0.(machine).asking","targets":["idle"],"actions":["assign"]}],"delays":[],"invokes":[{"id":"0.(machine).asking","src":"total","kind":"call"}],"states":[]},{"key":"closed","path":"closed","type":"final","tags":[],"entry":[],"exit":[],"transitions":[],"delays":[],"invokes":[],"states":[]}],"childMachines":{"child":"child"},"machines":{"child":{"key":"(machine)","path":"","type":"compound","initial":"counting","tags":[],"entry":[],"exit":[],"transitions":[{"event":"poke","targets":[],"actions":["assign"]}],"delays":[],"invokes":[],"states":[{"key":"counting","path":"counting","type":"atomic","tags":[],"entry":[],"exit":[],"transitions":[{"event":"xstate.after.3600000.(machine).counting","delay":3600000,"targets":["done"],"actions":[]}],"delays":["3600000"],"invokes":[],"states":[]},{"key":"done","path":"done","type":"final","tags":[],"entry":[],"exit":[],"transitions":[],"delays":[],"invokes":[],"states":[]}]}},"traffic":[{"kind":"sendToActor","to":"journal"},{"kind":"sends","to":"counter.v1.CounterService/Add"},{"kind":"calls","to":"counter.v1.CounterService/AddAndGet"}]}', 1735689600157),
	('brief', 1, 'ilQpZDvxij2NeDg1N63V9j', '{"key":"(machine)","path":"","type":"compound","initial":"idle","tags":[],"entry":[],"exit":[],"transitions":[{"event":"note","targets":[],"actions":["assign"]},{"event":"publish","targets":[],"actions":["assign","publish"]},{"event":"publishInline","targets":[],"actions":["assign","inline"]},{"event":"remind","targets":[],"actions":["raise"]},{"event":"introduce","targets":[],"actions":["send journal"]},{"event":"mail","targets":[],"actions":["send Add"]},{"event":"spawn","targets":[],"actions":["assign"]},{"event":"poke","targets":[],"actions":["sendTo"]},{"event":"xstate.done.actor.spawned","targets":[],"actions":["assign"]},{"event":"asked","targets":[],"actions":["assign"]},{"event":"answer","targets":[],"actions":["inline"]}],"delays":[],"invokes":[],"states":[{"key":"idle","path":"idle","type":"atomic","tags":[],"entry":[],"exit":[],"transitions":[{"event":"fetch","targets":["fetching"],"actions":[]},{"event":"listen","targets":["listening"],"actions":[]},{"event":"sleep","targets":["sleeping"],"actions":[]},{"event":"nap","targets":["napping"],"actions":[]},{"event":"delegate","targets":["delegating"],"actions":[]},{"event":"ask","targets":["asking"],"actions":[]},{"event":"close","targets":["closed"],"actions":[]}],"delays":[],"invokes":[],"states":[]},{"key":"fetching","path":"fetching","type":"atomic","tags":[],"entry":[],"exit":[],"transitions":[{"event":"xstate.done.actor.0.(machine).fetching","targets":["idle"],"actions":["assign"]}],"delays":[],"invokes":[{"id":"0.(machine).fetching","src":"fetch","kind":"promise"}],"states":[]},{"key":"listening","path":"listening","type":"atomic","tags":[],"entry":[],"exit":[],"transitions":[{"event":"heard","targets":["idle"],"actions":["assign"]}],"delays":[],"invokes":[{"id":"0.(machine).listening","src":"listen","kind":"process"}],"states":[]},{"key":"sleeping","path":"sleeping","type":"atomic","tags":["asleep"],"entry":[],"exit":[],"transitions":[{"event":"xstate.after.3600000.(machine).sleeping","delay":3600000,"targets":["idle"],"actions":["assign"]}],"delays":["3600000"],"invokes":[],"states":[]},{"key":"napping","path":"napping","type":"atomic","tags":[],"entry":[],"exit":[],"transitions":[{"event":"xstate.after.1.(machine).napping","delay":1,"targets":["idle"],"actions":["assign"]}],"delays":["1"],"invokes":[],"states":[]},{"key":"delegating","path":"delegating","type":"atomic","tags":[],"entry":[],"exit":[],"transitions":[{"event":"xstate.done.actor.invoked","targets":["idle"],"actions":["assign"]}],"delays":[],"invokes":[{"id":"invoked","src":"child","kind":"machine"}],"states":[]},{"key":"asking","path":"asking","type":"atomic","tags":[],"entry":[],"exit":[],"transitions":[{"event":"xstate.done.actor.0.(machine).asking","targets":["idle"],"actions":["assign"]}],"delays":[],"invokes":[{"id":"0.(machine).asking","src":"total","kind":"call"}],"states":[]},{"key":"closed","path":"closed","type":"final","tags":[],"entry":[],"exit":[],"transitions":[],"delays":[],"invokes":[],"states":[]}],"childMachines":{"child":"child"},"machines":{"child":{"key":"(machine)","path":"","type":"compound","initial":"counting","tags":[],"entry":[],"exit":[],"transitions":[{"event":"poke","targets":[],"actions":["assign"]}],"delays":[],"invokes":[],"states":[{"key":"counting","path":"counting","type":"atomic","tags":[],"entry":[],"exit":[],"transitions":[{"event":"xstate.after.3600000.(machine).counting","delay":3600000,"targets":["done"],"actions":[]}],"delays":["3600000"],"invokes":[],"states":[]},{"key":"done","path":"done","type":"final","tags":[],"entry":[],"exit":[],"transitions":[],"delays":[],"invokes":[],"states":[]}]}},"traffic":[{"kind":"sendToActor","to":"journal"},{"kind":"sends","to":"counter.v1.CounterService/Add"},{"kind":"calls","to":"counter.v1.CounterService/AddAndGet"}]}', 1735689600157),
	('journal', 1, 'ilQpZDvxij2NeDg1N63V9j', '{"key":"(machine)","path":"","type":"compound","initial":"idle","tags":[],"entry":[],"exit":[],"transitions":[{"event":"note","targets":[],"actions":["assign"]},{"event":"publish","targets":[],"actions":["assign","publish"]},{"event":"publishInline","targets":[],"actions":["assign","inline"]},{"event":"remind","targets":[],"actions":["raise"]},{"event":"introduce","targets":[],"actions":["send journal"]},{"event":"mail","targets":[],"actions":["send Add"]},{"event":"spawn","targets":[],"actions":["assign"]},{"event":"poke","targets":[],"actions":["sendTo"]},{"event":"xstate.done.actor.spawned","targets":[],"actions":["assign"]},{"event":"asked","targets":[],"actions":["assign"]},{"event":"answer","targets":[],"actions":["inline"]}],"delays":[],"invokes":[],"states":[{"key":"idle","path":"idle","type":"atomic","tags":[],"entry":[],"exit":[],"transitions":[{"event":"fetch","targets":["fetching"],"actions":[]},{"event":"listen","targets":["listening"],"actions":[]},{"event":"sleep","targets":["sleeping"],"actions":[]},{"event":"nap","targets":["napping"],"actions":[]},{"event":"delegate","targets":["delegating"],"actions":[]},{"event":"ask","targets":["asking"],"actions":[]},{"event":"close","targets":["closed"],"actions":[]}],"delays":[],"invokes":[],"states":[]},{"key":"fetching","path":"fetching","type":"atomic","tags":[],"entry":[],"exit":[],"transitions":[{"event":"xstate.done.actor.0.(machine).fetching","targets":["idle"],"actions":["assign"]}],"delays":[],"invokes":[{"id":"0.(machine).fetching","src":"fetch","kind":"promise"}],"states":[]},{"key":"listening","path":"listening","type":"atomic","tags":[],"entry":[],"exit":[],"transitions":[{"event":"heard","targets":["idle"],"actions":["assign"]}],"delays":[],"invokes":[{"id":"0.(machine).listening","src":"listen","kind":"process"}],"states":[]},{"key":"sleeping","path":"sleeping","type":"atomic","tags":["asleep"],"entry":[],"exit":[],"transitions":[{"event":"xstate.after.3600000.(machine).sleeping","delay":3600000,"targets":["idle"],"actions":["assign"]}],"delays":["3600000"],"invokes":[],"states":[]},{"key":"napping","path":"napping","type":"atomic","tags":[],"entry":[],"exit":[],"transitions":[{"event":"xstate.after.1.(machine).napping","delay":1,"targets":["idle"],"actions":["assign"]}],"delays":["1"],"invokes":[],"states":[]},{"key":"delegating","path":"delegating","type":"atomic","tags":[],"entry":[],"exit":[],"transitions":[{"event":"xstate.done.actor.invoked","targets":["idle"],"actions":["assign"]}],"delays":[],"invokes":[{"id":"invoked","src":"child","kind":"machine"}],"states":[]},{"key":"asking","path":"asking","type":"atomic","tags":[],"entry":[],"exit":[],"transitions":[{"event":"xstate.done.actor.0.(machine).asking","targets":["idle"],"actions":["assign"]}],"delays":[],"invokes":[{"id":"0.(machine).asking","src":"total","kind":"call"}],"states":[]},{"key":"closed","path":"closed","type":"final","tags":[],"entry":[],"exit":[],"transitions":[],"delays":[],"invokes":[],"states":[]}],"childMachines":{"child":"child"},"machines":{"child":{"key":"(machine)","path":"","type":"compound","initial":"counting","tags":[],"entry":[],"exit":[],"transitions":[{"event":"poke","targets":[],"actions":["assign"]}],"delays":[],"invokes":[],"states":[{"key":"counting","path":"counting","type":"atomic","tags":[],"entry":[],"exit":[],"transitions":[{"event":"xstate.after.3600000.(machine).counting","delay":3600000,"targets":["done"],"actions":[]}],"delays":["3600000"],"invokes":[],"states":[]},{"key":"done","path":"done","type":"final","tags":[],"entry":[],"exit":[],"transitions":[],"delays":[],"invokes":[],"states":[]}]}},"traffic":[{"kind":"sendToActor","to":"journal"},{"kind":"sends","to":"counter.v1.CounterService/Add"},{"kind":"calls","to":"counter.v1.CounterService/AddAndGet"}]}', 1735689600157);
INSERT INTO dumped_server.mail VALUES
	('client', 1735689600589001, NULL, 'server', '\x0801123064656c69766572792d76313a30316132643633362d653038352d373133642d393530652d3736366366346365326163361a3064656c69766572792d76313a30316132643633362d653038352d373133642d393530652d37363663663463653261633622067365727665722a06636c69656e7430cafca5f9c13252370a29747970652e676f6f676c65617069732e636f6d2f636f756e7465722e76312e41646452657175657374120a0a066d61696c656410025a2a08031219636f756e7465722e76312e436f756e746572536572766963651a034164642a067365727665726801'),
	('client', 1735689600589002, NULL, 'server', '\x0801123064656c69766572792d76313a30316132643633362d653038352d373133642d393530652d3762666136336239646163631a3064656c69766572792d76313a30316132643633362d653038352d373133642d393530652d37626661363362396461636322067365727665722a06636c69656e7430cafca5f9c13252370a29747970652e676f6f676c65617069732e636f6d2f636f756e7465722e76312e41646452657175657374120a0a066d61696c656410035a2a08031219636f756e7465722e76312e436f756e746572536572766963651a034164642a067365727665726801'),
	('client', 1735689600589003, NULL, 'server', '\x0801123064656c69766572792d76313a30316132643633362d653038352d373133642d393530652d3763616637616432336633371a3064656c69766572792d76313a30316132643633362d653038352d373133642d393530652d37636166376164323366333722067365727665722a06636c69656e7430cafca5f9c13252370a29747970652e676f6f676c65617069732e636f6d2f636f756e7465722e76312e41646452657175657374120a0a066d61696c656410045a2a08031219636f756e7465722e76312e436f756e746572536572766963651a034164642a067365727665726801');
INSERT INTO dumped_server.mailboxes VALUES
	('server', 1735689600560000, 1735689600553001, 1735689600553002),
	('client', 1735689600603003, 1735689600589005, 1735689600561002);
INSERT INTO dumped_server.members VALUES
	('d1a592e5-c71c-487c-9b1d-13b7baae7003', 183064584520283, 1, 1, 94, true, '{"brief": {"rank": 1, "fingerprint": "ilQpZDvxij2NeDg1N63V9j"}, "audited": {"rank": 1, "fingerprint": "ilQpZDvxij2NeDg1N63V9j"}, "journal": {"rank": 1, "fingerprint": "ilQpZDvxij2NeDg1N63V9j"}, "@outbox:server": {"rank": 1, "fingerprint": ""}, "@ingress:server": {"rank": 5, "serves": ["counter.v1.CounterService/Add", "counter.v1.CounterService/AddAndGet", "counter.v1.CounterService/Echo", "hellotest.v1.HelloService/SayHello"], "fingerprint": "akVAgR_9WfBOaXFWhgb7wW5qfmLlmeYw"}, "@route:server#counter.v1.CounterService/Echo": {"rank": 0, "fingerprint": ""}, "@route:server#hellotest.v1.HelloService/SayHello": {"rank": 0, "fingerprint": ""}}', 1, 1798890249959, 1798890249961, 1798890250020, '{"host":"example","pid":17011,"hosts":true,"connection":{"mailbox":"server","state":"ready","enabled":true},"problems":[],"totals":{"events":0,"sent":0,"received":0,"commits":0,"errors":0}}');
INSERT INTO dumped_server.migrations VALUES
	(1, 1);
INSERT INTO dumped_server.outbox OVERRIDING SYSTEM VALUE VALUES
	('server', 'client', 5, 43, NULL, '\x0801123064656c69766572792d76313a30316132643633362d653038372d373134662d396234312d6161633331636431343132341a3064656c69766572792d76313a30316132643633362d653038372d373134662d396234312d61616333316364313431323422067365727665722a06636c69656e7430ccfca5f9c13252370a29747970652e676f6f676c65617069732e636f6d2f636f756e7465722e76312e41646452657175657374120a0a066d61696c656410075a2a08031219636f756e7465722e76312e436f756e746572536572766963651a034164642a067365727665726801', 1798890250377),
	('server', 'client', 4, 43, '[228,228]', '\x0801123064656c69766572792d76313a30316132643633362d653038352d373133642d393530652d3833313439356538613066621a3064656c69766572792d76313a30316132643633362d653038352d373133642d393530652d38333134393565386130666222067365727665722a06636c69656e7430cafca5f9c13252370a29747970652e676f6f676c65617069732e636f6d2f636f756e7465722e76312e41646452657175657374120a0a066d61696c656410055a2a08031219636f756e7465722e76312e436f756e746572536572766963651a034164642a0673657276657268010801123064656c69766572792d76313a30316132643633362d653038352d373133642d393530652d3837656465326630326434611a3064656c69766572792d76313a30316132643633362d653038352d373133642d393530652d38376564653266303264346122067365727665722a06636c69656e7430cafca5f9c13252370a29747970652e676f6f676c65617069732e636f6d2f636f756e7465722e76312e41646452657175657374120a0a066d61696c656410065a2a08031219636f756e7465722e76312e436f756e746572536572766963651a034164642a067365727665726801', 1798890250375);
INSERT INTO dumped_server.receipts VALUES
	('journal', 'active', '', 'first', NULL, 1738285200000),
	('journal', 'deleted', '', 'first', NULL, 1738285200000),
	('journal', 'answered', 'client', 'counter.v1.CounterService/AddAndGet total', '\x522a0a24747970652e676f6f676c65617069732e636f6d2f636f756e7465722e76312e546f74616c12020807', 1738285200000),
	('journal', 'open call', 'client', 'counter.v1.CounterService/AddAndGet sgdygYm4aTHdaBndIrXkGUBpXQWpafsp', NULL, 1738285200000),
	('journal', 'mailed', 'client', 'first', NULL, 1738285200000);
INSERT INTO dumped_server.routes VALUES
	('server', '[{"name":"counter.v1.CounterService/Add","kind":"actor","target":"journal","input":"counter.v1.AddRequest"},{"name":"counter.v1.CounterService/AddAndGet","kind":"actor","target":"journal","input":"counter.v1.AddRequest"},{"name":"hellotest.v1.HelloService/SayHello","kind":"handler","target":"hellotest.v1.HelloService/SayHello","input":"hellotest.v1.HelloRequest"},{"name":"counter.v1.CounterService/Echo","kind":"handler","target":"counter.v1.CounterService/Echo","input":"counter.v1.Blob"}]', '\x0abe010a1b676f6f676c652f70726f746f6275662f656d7074792e70726f746f120f676f6f676c652e70726f746f62756622070a05456d707479427d0a13636f6d2e676f6f676c652e70726f746f627566420a456d70747950726f746f50015a2e676f6f676c652e676f6c616e672e6f72672f70726f746f6275662f74797065732f6b6e6f776e2f656d7074797062f80101a20203475042aa021e476f6f676c652e50726f746f6275662e57656c6c4b6e6f776e5479706573620670726f746f330ae3030a18636f756e7465722f76312f636f756e7465722e70726f746f120a636f756e7465722e76311a1b676f6f676c652f70726f746f6275662f656d7074792e70726f746f22460a0a4164645265717565737412100a036b657918012001280952036b6579120c0a016e18022001280d52016e12180a0770616464696e6718032001280c520770616464696e67221d0a05546f74616c12140a05636f756e7418012001280d5205636f756e74221a0a04426c6f6212120a046461746118012001280c5204646174613292020a0e436f756e7465725365727669636512350a0341646412162e636f756e7465722e76312e416464526571756573741a162e676f6f676c652e70726f746f6275662e456d70747912360a09416464416e6447657412162e636f756e7465722e76312e416464526571756573741a112e636f756e7465722e76312e546f74616c122a0a044563686f12102e636f756e7465722e76312e426c6f621a102e636f756e7465722e76312e426c6f62122f0a045065656b12102e636f756e7465722e76312e426c6f621a102e636f756e7465722e76312e426c6f62220390020112340a05576174636812162e636f756e7465722e76312e416464526571756573741a112e636f756e7465722e76312e546f74616c3001620670726f746f330aab030a1868656c6c6f746573742f76312f68656c6c6f2e70726f746f120c68656c6c6f746573742e763122220a0c48656c6c6f5265717565737412120a046e616d6518012001280952046e616d65222b0a0d48656c6c6f526573706f6e7365121a0a086772656574696e6718012001280952086772656574696e6722240a0e476f6f646279655265717565737412120a046e616d6518012001280952046e616d65222d0a0f476f6f64627965526573706f6e7365121a0a086661726577656c6c18012001280952086661726577656c6c22320a1148656c6c6f537461727465644576656e74121d0a0a73657373696f6e5f6964180120012809520973657373696f6e4964329e010a0c48656c6c6f5365727669636512430a0853617948656c6c6f121a2e68656c6c6f746573742e76312e48656c6c6f526571756573741a1b2e68656c6c6f746573742e76312e48656c6c6f526573706f6e736512490a0a536179476f6f64627965121c2e68656c6c6f746573742e76312e476f6f64627965526571756573741a1d2e68656c6c6f746573742e76312e476f6f64627965526573706f6e7365620670726f746f33');
INSERT INTO dumped_server.secrets VALUES
	('calls', '982a8974-0afb-45ef-b242-491f92b18ed662c58b1b-46a4-475f-85d8-0b76b56dbc1c');
SELECT pg_catalog.setval('dumped_client.dead_letters_seq_seq', 1, false);
SELECT pg_catalog.setval('dumped_client.delayed_seq_seq', 1, false);
SELECT pg_catalog.setval('dumped_client.inbox_seq_seq', 1, false);
SELECT pg_catalog.setval('dumped_client.outbox_seq_seq', 8, true);
SELECT pg_catalog.setval('dumped_client.staged_inbox_seq_seq', 1, false);
SELECT pg_catalog.setval('dumped_client.staged_outbox_seq_seq', 1, false);
SELECT pg_catalog.setval('dumped_server.dead_letters_seq_seq', 5, true);
SELECT pg_catalog.setval('dumped_server.delayed_seq_seq', 2, true);
SELECT pg_catalog.setval('dumped_server.inbox_seq_seq', 26, true);
SELECT pg_catalog.setval('dumped_server.outbox_seq_seq', 5, true);
SELECT pg_catalog.setval('dumped_server.staged_inbox_seq_seq', 1, false);
SELECT pg_catalog.setval('dumped_server.staged_outbox_seq_seq', 1, false);
ALTER TABLE ONLY dumped_client.actors
    ADD CONSTRAINT actors_pkey PRIMARY KEY (actor, key);
ALTER TABLE ONLY dumped_client.backlogs
    ADD CONSTRAINT backlogs_pkey PRIMARY KEY (mailbox, replies, sender);
ALTER TABLE ONLY dumped_client.checkpoints
    ADD CONSTRAINT checkpoints_pkey PRIMARY KEY (mailbox);
ALTER TABLE ONLY dumped_client.claims
    ADD CONSTRAINT claims_pkey PRIMARY KEY (id);
ALTER TABLE ONLY dumped_client.dead_letters
    ADD CONSTRAINT dead_letters_pkey PRIMARY KEY (id);
ALTER TABLE ONLY dumped_client.dead_letters
    ADD CONSTRAINT dead_letters_seq_key UNIQUE (seq);
ALTER TABLE ONLY dumped_client.delayed
    ADD CONSTRAINT delayed_pkey PRIMARY KEY (actor, key, seq);
ALTER TABLE ONLY dumped_client.edges
    ADD CONSTRAINT edges_pkey PRIMARY KEY (id);
ALTER TABLE ONLY dumped_client.history
    ADD CONSTRAINT history_pkey PRIMARY KEY (actor, key, n);
ALTER TABLE ONLY dumped_client.inbox
    ADD CONSTRAINT inbox_pkey PRIMARY KEY (queue, key, seq);
ALTER TABLE ONLY dumped_client.leases
    ADD CONSTRAINT leases_pkey PRIMARY KEY (resource, shard);
ALTER TABLE ONLY dumped_client.links
    ADD CONSTRAINT links_pkey PRIMARY KEY (mailbox, address);
ALTER TABLE ONLY dumped_client.machines
    ADD CONSTRAINT machines_pkey PRIMARY KEY (actor);
ALTER TABLE ONLY dumped_client.mail
    ADD CONSTRAINT mail_pkey PRIMARY KEY (address, seq);
ALTER TABLE ONLY dumped_client.mailboxes
    ADD CONSTRAINT mailboxes_pkey PRIMARY KEY (address);
ALTER TABLE ONLY dumped_client.members
    ADD CONSTRAINT members_pkey PRIMARY KEY (id);
ALTER TABLE ONLY dumped_client.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY dumped_client.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (mailbox, recipient, seq);
ALTER TABLE ONLY dumped_client.receipts
    ADD CONSTRAINT receipts_pkey PRIMARY KEY (id, key, queue, sender);
ALTER TABLE ONLY dumped_client.routes
    ADD CONSTRAINT routes_pkey PRIMARY KEY (mailbox);
ALTER TABLE ONLY dumped_client.secrets
    ADD CONSTRAINT secrets_pkey PRIMARY KEY (name);
ALTER TABLE ONLY dumped_client.staged_inbox
    ADD CONSTRAINT staged_inbox_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY dumped_client.staged_outbox
    ADD CONSTRAINT staged_outbox_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY dumped_server.actors
    ADD CONSTRAINT actors_pkey PRIMARY KEY (actor, key);
ALTER TABLE ONLY dumped_server.backlogs
    ADD CONSTRAINT backlogs_pkey PRIMARY KEY (mailbox, replies, sender);
ALTER TABLE ONLY dumped_server.checkpoints
    ADD CONSTRAINT checkpoints_pkey PRIMARY KEY (mailbox);
ALTER TABLE ONLY dumped_server.claims
    ADD CONSTRAINT claims_pkey PRIMARY KEY (id);
ALTER TABLE ONLY dumped_server.dead_letters
    ADD CONSTRAINT dead_letters_pkey PRIMARY KEY (id);
ALTER TABLE ONLY dumped_server.dead_letters
    ADD CONSTRAINT dead_letters_seq_key UNIQUE (seq);
ALTER TABLE ONLY dumped_server.delayed
    ADD CONSTRAINT delayed_pkey PRIMARY KEY (actor, key, seq);
ALTER TABLE ONLY dumped_server.edges
    ADD CONSTRAINT edges_pkey PRIMARY KEY (id);
ALTER TABLE ONLY dumped_server.history
    ADD CONSTRAINT history_pkey PRIMARY KEY (actor, key, n);
ALTER TABLE ONLY dumped_server.inbox
    ADD CONSTRAINT inbox_pkey PRIMARY KEY (queue, key, seq);
ALTER TABLE ONLY dumped_server.leases
    ADD CONSTRAINT leases_pkey PRIMARY KEY (resource, shard);
ALTER TABLE ONLY dumped_server.links
    ADD CONSTRAINT links_pkey PRIMARY KEY (mailbox, address);
ALTER TABLE ONLY dumped_server.machines
    ADD CONSTRAINT machines_pkey PRIMARY KEY (actor);
ALTER TABLE ONLY dumped_server.mail
    ADD CONSTRAINT mail_pkey PRIMARY KEY (address, seq);
ALTER TABLE ONLY dumped_server.mailboxes
    ADD CONSTRAINT mailboxes_pkey PRIMARY KEY (address);
ALTER TABLE ONLY dumped_server.members
    ADD CONSTRAINT members_pkey PRIMARY KEY (id);
ALTER TABLE ONLY dumped_server.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY dumped_server.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (mailbox, recipient, seq);
ALTER TABLE ONLY dumped_server.receipts
    ADD CONSTRAINT receipts_pkey PRIMARY KEY (id, key, queue, sender);
ALTER TABLE ONLY dumped_server.routes
    ADD CONSTRAINT routes_pkey PRIMARY KEY (mailbox);
ALTER TABLE ONLY dumped_server.secrets
    ADD CONSTRAINT secrets_pkey PRIMARY KEY (name);
ALTER TABLE ONLY dumped_server.staged_inbox
    ADD CONSTRAINT staged_inbox_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY dumped_server.staged_outbox
    ADD CONSTRAINT staged_outbox_pkey PRIMARY KEY (seq);
CREATE INDEX actors_busy ON dumped_client.actors USING btree (actor, key) WHERE (busy AND (hold IS NULL));
CREATE INDEX actors_by_state ON dumped_client.actors USING btree (actor, status, jsonb_hash_extended(paths, jsonb_hash_extended(tags, (0)::bigint)), key) WHERE (status = ANY (ARRAY['active'::text, 'done'::text]));
CREATE INDEX actors_due ON dumped_client.actors USING btree (actor, wake_at, key) WHERE ((wake_at IS NOT NULL) AND (hold IS NULL));
CREATE INDEX actors_expiry ON dumped_client.actors USING btree (expires_at) WHERE (expires_at IS NOT NULL);
CREATE INDEX actors_held ON dumped_client.actors USING btree (actor, key) WHERE (hold IS NOT NULL);
CREATE INDEX claims_expiry ON dumped_client.claims USING btree (expires_at);
CREATE INDEX dead_letters_refused ON dumped_client.dead_letters USING btree (place, seq) WHERE (reason = 'SENDER_REFUSED'::text);
CREATE INDEX dead_letters_waiting ON dumped_client.dead_letters USING btree (place, seq) WHERE ((origin = 'ingress'::text) AND (retrying OR (reason = 'UNROUTED'::text)));
CREATE INDEX delayed_due ON dumped_client.delayed USING btree (actor, due_at, seq);
CREATE INDEX inbox_callers ON dumped_client.inbox USING btree (queue, key, seq) WHERE (ticket IS NOT NULL);
CREATE INDEX mail_expiry ON dumped_client.mail USING btree (expires_at) WHERE (expires_at IS NOT NULL);
CREATE INDEX mailboxes_replies ON dumped_client.mailboxes USING btree (address) WHERE (strpos(address, '#'::text) > 0);
CREATE INDEX receipts_expiry ON dumped_client.receipts USING btree (expires_at);
CREATE INDEX actors_busy ON dumped_server.actors USING btree (actor, key) WHERE (busy AND (hold IS NULL));
CREATE INDEX actors_by_state ON dumped_server.actors USING btree (actor, status, jsonb_hash_extended(paths, jsonb_hash_extended(tags, (0)::bigint)), key) WHERE (status = ANY (ARRAY['active'::text, 'done'::text]));
CREATE INDEX actors_due ON dumped_server.actors USING btree (actor, wake_at, key) WHERE ((wake_at IS NOT NULL) AND (hold IS NULL));
CREATE INDEX actors_expiry ON dumped_server.actors USING btree (expires_at) WHERE (expires_at IS NOT NULL);
CREATE INDEX actors_held ON dumped_server.actors USING btree (actor, key) WHERE (hold IS NOT NULL);
CREATE INDEX claims_expiry ON dumped_server.claims USING btree (expires_at);
CREATE INDEX dead_letters_refused ON dumped_server.dead_letters USING btree (place, seq) WHERE (reason = 'SENDER_REFUSED'::text);
CREATE INDEX dead_letters_waiting ON dumped_server.dead_letters USING btree (place, seq) WHERE ((origin = 'ingress'::text) AND (retrying OR (reason = 'UNROUTED'::text)));
CREATE INDEX delayed_due ON dumped_server.delayed USING btree (actor, due_at, seq);
CREATE INDEX inbox_callers ON dumped_server.inbox USING btree (queue, key, seq) WHERE (ticket IS NOT NULL);
CREATE INDEX mail_expiry ON dumped_server.mail USING btree (expires_at) WHERE (expires_at IS NOT NULL);
CREATE INDEX mailboxes_replies ON dumped_server.mailboxes USING btree (address) WHERE (strpos(address, '#'::text) > 0);
CREATE INDEX receipts_expiry ON dumped_server.receipts USING btree (expires_at);
CREATE CONSTRAINT TRIGGER unstage AFTER INSERT ON dumped_client.staged_inbox DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION dumped_client.unstage_inbox();
CREATE CONSTRAINT TRIGGER unstage AFTER INSERT ON dumped_client.staged_outbox DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION dumped_client.unstage_outbox();
CREATE CONSTRAINT TRIGGER unstage AFTER INSERT ON dumped_server.staged_inbox DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION dumped_server.unstage_inbox();
CREATE CONSTRAINT TRIGGER unstage AFTER INSERT ON dumped_server.staged_outbox DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION dumped_server.unstage_outbox();
