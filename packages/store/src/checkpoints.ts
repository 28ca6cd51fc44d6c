import { sql } from 'kysely';
import { part } from './database/part.js';
import type { Sql } from './database/sql.js';

type Checkpoint = Record<'pull' | 'committed' | 'ackTarget' | 'confirmed', bigint>;

/** The cursors are unsigned 64-bit numbers, so they travel as text. */
export interface CheckpointRow extends Record<keyof Checkpoint, string> {
  mailbox: string;
}

/** The cursors only grow. */
export const checkpoints = part<CheckpointRow>({
  columns: {
    mailbox: 'text',
    pull: 'text',
    committed: 'text',
    ackTarget: 'text',
    confirmed: 'text',
  },
  write: (at, rows) => sql`
    insert into ${at('checkpoints')} as c
    select mailbox, max(pull::numeric), max(committed::numeric), max("ackTarget"::numeric),
      max(confirmed::numeric)
    from ${rows} group by mailbox
    on conflict (mailbox) do update set pull = greatest(c.pull, excluded.pull),
      committed = greatest(c.committed, excluded.committed),
      ack_target = greatest(c.ack_target, excluded.ack_target),
      confirmed = greatest(c.confirmed, excluded.confirmed)`,
});

export const checkpointRow = (mailbox: string, cursors: Partial<Checkpoint>): CheckpointRow => ({
  mailbox,
  pull: String(cursors.pull ?? 0),
  committed: String(cursors.committed ?? 0),
  ackTarget: String(cursors.ackTarget ?? 0),
  confirmed: String(cursors.confirmed ?? 0),
});

export async function loadCheckpoint({ db }: Sql, mailbox: string): Promise<Checkpoint> {
  const row = await db
    .selectFrom('checkpoints')
    .select((eb) =>
      (['pull', 'committed', 'ack_target', 'confirmed'] as const).map((cursor) =>
        eb.cast<string>(cursor, 'text').as(cursor),
      ),
    )
    .where('mailbox', '=', mailbox)
    .executeTakeFirst();
  return {
    pull: BigInt(row?.pull ?? 0),
    committed: BigInt(row?.committed ?? 0),
    ackTarget: BigInt(row?.ack_target ?? 0),
    confirmed: BigInt(row?.confirmed ?? 0),
  };
}
