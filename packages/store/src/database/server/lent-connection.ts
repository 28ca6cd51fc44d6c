import type { Statement } from '../database.js';
import { lowerTo, raiseIfWeak } from '../durability.js';
import type { PooledClient } from './connection.js';

/** Values are never in a statement's text, and a read that is taken for a write only costs time. */
const mayWrite = /\b(insert|update|delete|create|alter)\b/i;

/**
 * Runs a statement on a connection of the user's pool, which must go back as it came. A write still
 * commits durably. It gets no transaction of its own for that, since a process that froze before
 * its COMMIT would keep the rows locked.
 */
export async function queryOnLent<Row>(
  connection: PooledClient,
  { text, values }: Statement,
  timeoutMs?: number,
): Promise<Row[]> {
  const [raised] = mayWrite.test(text)
    ? await connection.query<{ setting: string }>({ text: raiseIfWeak })
    : [];
  try {
    // Not prepared: without our planner settings, a plan must not outlive the table's size.
    return await connection.query<Row>({ text, values }, timeoutMs);
  } finally {
    if (raised)
      await connection.query({ text: lowerTo(raised.setting) }).catch(() => connection.destroy());
  }
}
