import type { Addressed, Page, PageLimits } from './mailboxes.js';
import { addToPage } from './read.js';
import type { Position } from './reconcile.js';

/** What one commit has stored, so that the readers whom it wakes need not read it back. */
export class FreshMail {
  readonly #byAddress = new Map<string, { after: number; mail: [number, Addressed][] }>();

  /** Nothing but this commit's mail is numbered above `after`, and below `seq`. */
  add(envelope: Addressed, seq: number, after: number): void {
    const known = this.#byAddress.get(envelope.recipient);
    if (known) known.mail.push([seq, envelope]);
    else this.#byAddress.set(envelope.recipient, { after, mail: [[seq, envelope]] });
  }

  /** Undefined where only the table can tell what comes next. */
  read(reader: Position & PageLimits, now: number): Page | undefined {
    const { address, cursor, maxEnvelopes, maxBytes } = reader;
    const known = this.#byAddress.get(address);
    if (!known || cursor <= known.after) return undefined;
    const page: Page = { envelopes: [], nextCursor: cursor };
    let total = 0;
    for (const [seq, { bytes, expiresAtMs }] of known.mail) {
      if (seq < cursor || (expiresAtMs > 0 && expiresAtMs <= now)) continue;
      total += bytes.length;
      const count = page.envelopes.length;
      if (count === maxEnvelopes || (count > 0 && total > maxBytes)) break;
      addToPage(page, { seq, bytes, expiresAtMs }, now);
    }
    return page.envelopes.length > 0 ? page : undefined;
  }
}
