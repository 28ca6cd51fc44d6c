import { groupBy, quote } from '#base';
import type { Refusal } from '#wire';
import { reportFailure, retryStorage, type Environment } from '../environment.js';
import { asEdgeError, EdgeError } from '../errors/edge-error.js';
import type { Outbox, OutboxItem } from '../seams/outbox.js';
import type { Transport } from '../seams/transport.js';
import type { Lanes } from './lanes.js';

export interface EgressParts {
  env: Environment;
  outbox: Outbox;
  lanes: Lanes;
  /** Told the recipients of whatever the edge has confirmed. */
  delivered(recipients: ReadonlySet<string>): void;
}

const recipientsOf = (items: readonly OutboxItem[]) => new Set(items.map((item) => item.recipient));

/** Polling confirms lane by lane, so there one slow recipient must not hold a batch up. */
export const batchesOf = ({ kind }: Transport, items: OutboxItem[]): OutboxItem[][] =>
  items.length === 0
    ? []
    : [...groupBy(items, (item) => kind === 'poll' && item.recipient).values()];

/** Sends a batch and records what became of it, keeping its lanes closed until then. */
export async function sendBatch(parts: EgressParts, transport: Transport, items: OutboxItem[]) {
  const { env, outbox, lanes } = parts;
  const recipients = recipientsOf(items);
  for (const recipient of recipients) lanes.beginSend(recipient);
  const refused = await transport.send(items).catch((error: unknown) => {
    const { code, message } = asEdgeError(error);
    const doubt: Refusal = { code, message, permanent: false };
    return new Map(items.map((_, index) => [index, doubt]));
  });
  const confirmed = refused.size === 0 ? items : items.filter((_, index) => !refused.has(index));
  const stalled = new Map<string, Refusal>();
  try {
    if (confirmed.length > 0) await retryStorage(env, 'egress', () => outbox.done(confirmed));
    for (const [index, { code, message, permanent }] of refused) {
      const item = items[index]!;
      const refusal = { code, message, permanent };
      if (permanent) await retryStorage(env, 'egress', () => outbox.reject(item, refusal));
      else if (!stalled.has(item.recipient)) stalled.set(item.recipient, refusal);
    }
  } catch {
    // Stopped. The items stay in the outbox, and the recipient drops the repeats.
  }
  const reached = confirmed === items ? recipients : recipientsOf(confirmed);
  parts.delivered(reached);
  for (const recipient of reached) lanes.clearFailures(recipient);
  for (const recipient of recipients) lanes.endSend(recipient);
  for (const [recipient, refusal] of stalled) {
    const error = new EdgeError(
      refusal.code,
      `A send to ${quote(recipient)} failed. ${refusal.message}`,
    );
    reportFailure(env, 'egress', error, lanes.pause(recipient, refusal));
  }
  return { stalled: stalled.size };
}
