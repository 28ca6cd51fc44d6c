import { quote } from '#base';
import type { Refusal } from '#wire';
import { describeLimit, type EdgeLimits } from '../limits.js';
import { Monitor } from '../monitor.js';
import { storeRefusal, temporary } from '../refusals.js';
import type { Addressed, Appended, Mailboxes, Page, PageLimits } from '../storage/mailboxes.js';

/** No sequence comes near the largest safe integer, so a cursor beyond it means the same. */
export const toCursor = (cursor: bigint) => Math.min(Number(cursor), Number.MAX_SAFE_INTEGER);

function refusalOf(limits: EdgeLimits, { recipient }: Addressed, appended: Appended) {
  if (appended === 'stored') return undefined;
  const message =
    appended === 'backlog full'
      ? `This sender's backlog at ${quote(recipient)} has reached ${describeLimit(limits, 'maxBacklogEnvelopes')}, or maxBacklogBytes of ${limits.maxBacklogBytes}.`
      : `What this sender has waiting in all mailboxes has reached ${describeLimit(limits, 'maxSenderEnvelopes')}, or maxSenderBytes of ${limits.maxSenderBytes}.`;
  return temporary(appended === 'backlog full' ? 'MAILBOX_FULL' : 'SENDER_FULL', message);
}

type Storing = { mailboxes: Mailboxes; monitor: Monitor; settings: { limits: EdgeLimits } };

/** Resolves with a refusal for each envelope that was not stored. */
export async function storeAll(
  { mailboxes, monitor, settings: { limits } }: Storing,
  envelopes: readonly Addressed[],
): Promise<(Refusal | undefined)[]> {
  const report = monitor.storing(envelopes);
  let refusals: (Refusal | undefined)[];
  try {
    const appended = await mailboxes.append(envelopes);
    refusals = envelopes.map((envelope, index) => refusalOf(limits, envelope, appended[index]!));
  } catch (error) {
    const refusal = storeRefusal(error);
    refusals = envelopes.map(() => refusal);
  }
  report(refusals);
  return refusals;
}

/** Resolves with the first page that has mail, or with an empty one once the signal has aborted. */
export async function nextPage(
  mailboxes: Mailboxes,
  address: string,
  cursor: number,
  limits: PageLimits,
  signal: AbortSignal,
): Promise<Page> {
  for (;;) {
    const { arrived, cancel } = mailboxes.wait(address, cursor);
    signal.addEventListener('abort', cancel);
    try {
      const page = await mailboxes.read(address, cursor, limits);
      if (page.envelopes.length > 0 || signal.aborted) return page;
      await arrived;
      if (signal.aborted) return page;
    } finally {
      signal.removeEventListener('abort', cancel);
      cancel();
    }
  }
}
