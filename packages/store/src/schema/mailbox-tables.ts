export interface MailboxTables {
  mailboxes: {
    address: string;
    last_seq: number;
    previous_seq: number;
    freed_to: number;
    epoch: number | null;
    unread_from: number | null;
  };
  pollers: { mailbox: string; app_version: number };
  mail: {
    address: string;
    seq: number;
    expires_at: number | null;
    sender: string;
    bytes: Uint8Array;
  };
  backlogs: { mailbox: string; replies: boolean; sender: string; envelopes: number; bytes: number };
  edges: { id: number; seen_at: number };
  links: { mailbox: string; address: string; edge: number; enabled: boolean };
}

export const createMailboxTables = `
  -- One counter for each mailbox or reply address. No mail is left below freed_to.
  -- previous_seq is what last_seq was before the latest commit, which RETURNING cannot tell.
  create table mailboxes (
    address text collate "C" primary key,
    last_seq bigint not null,
    previous_seq bigint not null default 0,
    freed_to bigint not null
  ) with (fillfactor = 50);
  create index mailboxes_replies on mailboxes (address) where strpos(address, '#') > 0;

  create table mail (
    address text collate "C" not null,
    seq bigint not null,
    expires_at bigint,
    sender text collate "C" not null,
    bytes bytea not null,
    primary key (address, seq)
  ) with (autovacuum_vacuum_scale_factor = 0.02, vacuum_truncate = off);
  create index mail_expiry on mail (expires_at) where expires_at is not null;

  -- What each sender has waiting in a mailbox, and in all of its reply addresses together.
  create table backlogs (
    mailbox text collate "C" not null,
    replies boolean not null,
    sender text collate "C" not null,
    envelopes bigint not null,
    bytes bigint not null,
    primary key (mailbox, replies, sender)
  ) with (fillfactor = 50);

  -- An edge's id is the advisory lock that its connection holds.
  create table edges (id bigint primary key, seen_at bigint not null);

  create table links (
    mailbox text collate "C" not null,
    address text collate "C" not null,
    edge bigint not null,
    enabled boolean not null,
    primary key (mailbox, address)
  );`;
