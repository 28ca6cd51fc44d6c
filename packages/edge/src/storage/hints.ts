import { createHash, randomUUID } from 'node:crypto';
import { maxPayloadBytes } from '#store';

/** What one edge tells the others. It is a hint, which may be lost. */
export interface EdgeHint {
  /** These addresses have new mail; with `true`, more of them than would fit. */
  mail?: string[] | true;
  /** This reply address has linked to the sender. */
  moved?: string;
}

/** The `NOTIFY` channel of a schema's edges, as one of them sees it. */
export class EdgeHints {
  readonly channel: string;
  readonly from = randomUUID();

  constructor(schema: string) {
    const hash = createHash('sha256').update(schema).digest('hex');
    this.channel = `serverconn_mail_${hash.slice(0, 24)}`;
  }

  ofMail(addresses: Iterable<string>): { channel: string; payload: string } {
    const { channel, from } = this;
    const payload = JSON.stringify({ from, mail: [...addresses] });
    const fits = Buffer.byteLength(payload) <= maxPayloadBytes;
    return { channel, payload: fits ? payload : JSON.stringify({ from, mail: true }) };
  }

  /** Our own hints, and whatever else is said on the channel, mean nothing. */
  read(payload: string): EdgeHint {
    try {
      const hint = JSON.parse(payload) as EdgeHint & { from: string };
      return hint.from === this.from ? {} : hint;
    } catch {
      return {};
    }
  }
}
