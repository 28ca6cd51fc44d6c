import type { OutboxItem, Outgoing } from '#protocol';
import { sql } from 'kysely';
import { part, probing } from '../commit/part.js';
import { topics } from '../hints.js';
import { shardOf } from '../shards.js';

export interface OutboxRow {
  mailbox: string;
  recipient: string;
  shard: number;
  envelope: Uint8Array;
}

export const outboxRow = (mailbox: string, { recipient, bytes }: Outgoing): OutboxRow => ({
  mailbox,
  recipient,
  shard: shardOf(recipient),
  envelope: bytes,
});

export const posted = part<OutboxRow>({
  columns: { mailbox: 'text', recipient: 'text', shard: 'int4', envelope: 'bytea' },
  write: (at, rows) => sql`
    insert into ${at('outbox')} (mailbox, recipient, shard, envelope)
    select mailbox, recipient, shard, envelope from ${rows} order by n_`,
  hint: ({ mailbox, recipient }) => [topics.outbox(mailbox), recipient],
});

/** Items of one lane whose sequences have no gap, so that no other can commit among them. */
export interface SentRun {
  mailbox: string;
  recipient: string;
  first: number;
  last: number;
}

export function sentRuns(mailbox: string, items: readonly OutboxItem[]): SentRun[] {
  const runs: SentRun[] = [];
  for (const { recipient, seq } of items) {
    const run = runs.at(-1);
    if (run?.recipient === recipient && run.last + 1 === seq) run.last = seq;
    else runs.push({ mailbox, recipient, first: seq, last: seq });
  }
  return runs;
}

const inRun = sql`t.mailbox = u.mailbox and t.recipient = u.recipient and t.seq between u.first and u.last`;

export const sent = part<SentRun>({
  columns: { mailbox: 'text', recipient: 'text', first: 'int8', last: 'int8' },
  write: (at, rows) => sql`
    delete from ${at('outbox')} t using ${probing(at('outbox'), rows, inRun)}`,
});
