import { deferred, keepTrying } from '#base';
import { outageBackoff } from '#store';
import type { link } from '#wire';
import type { EdgeContext } from '../context.js';
import { pageLimitsOf } from '../limits.js';
import { nextPage, toCursor } from '../mail/storage.js';
import type { Page } from '../storage/mailboxes.js';
import type { Outlet } from '../switchboard/outlet.js';

/** Rides out an outage. The page is empty only if the signal has aborted. */
function awaitPage(context: EdgeContext, address: string, cursor: number, signal: AbortSignal) {
  const { clock, limits } = context.settings;
  const read = () => nextPage(context.mailboxes, address, cursor, pageLimitsOf(limits), signal);
  const empty: Page = { envelopes: [], nextCursor: cursor };
  return keepTrying({ clock, backoff: outageBackoff, signal }, read).catch(() => empty);
}

/** Pushes what was stored for a linked reply address, and frees it. */
export async function pushReplies(
  context: EdgeContext,
  address: string,
  outlet: Outlet,
  signal: AbortSignal,
): Promise<void> {
  for (let cursor = 0; ;) {
    const { envelopes, nextCursor } = await awaitPage(context, address, cursor, signal);
    if (signal.aborted) return;
    await outlet.direct(envelopes);
    cursor = nextCursor;
    // What a failed ack leaves is freed by the next one, or expires.
    context.mailboxes.ack(address, cursor).catch(() => {});
  }
}

interface Reading {
  id: number;
  cursor: number;
  credit: number;
  replaced: AbortController;
}

/** Pushes a mailbox to one stream, as far as its credit goes. */
export class MailPusher {
  #reading: Reading | undefined;
  #changed = deferred();
  #pushing = false;

  constructor(
    private readonly context: EdgeContext,
    private readonly mailbox: string,
    private readonly outlet: Outlet,
  ) {}

  read({ readId: id, cursor, credit }: link.Read): void {
    this.stop();
    if (id === 0) return;
    this.#reading = { id, cursor: toCursor(cursor), credit, replaced: new AbortController() };
    // One loop serves every Read, so that a flood of them cannot become a flood of queries.
    if (!this.#pushing) void this.#push();
  }

  credit({ readId, credit }: link.Credit): void {
    if (this.#reading?.id !== readId) return;
    this.#reading.credit += credit;
    this.#changed.resolve();
  }

  stop(): void {
    this.#reading?.replaced.abort();
    this.#reading = undefined;
    this.#changed.resolve();
  }

  async #push() {
    this.#pushing = true;
    for (let reading; (reading = this.#reading);) {
      if (reading.credit === 0) {
        await (this.#changed = deferred()).promise;
        continue;
      }
      await this.outlet.whenClear();
      const { signal } = reading.replaced;
      const page = await awaitPage(this.context, this.mailbox, reading.cursor, signal);
      if (signal.aborted) continue;
      reading.cursor = page.nextCursor;
      reading.credit--;
      this.outlet.mail(reading.id, page.envelopes);
    }
    this.#pushing = false;
  }
}
