import { ServerConnError, telemetry } from '#base';
import { traceRelay, type Refusal } from '#wire';
import type { EdgeSettings } from './options.js';
import type { Addressed } from './storage/mailboxes.js';

/** Counts, logs and traces what passes through the edge. */
export class Monitor {
  readonly totals = { stored: 0, direct: 0, links: 0, pulls: 0 };
  /** By code. The edge's own source names every code, so there are few. */
  readonly refusals = new Map<string, number>();
  onCommit: ((seconds: number) => void) | undefined;
  readonly #loggedAt = new Map<string, number>();

  constructor(private readonly settings: Pick<EdgeSettings, 'logger' | 'clock'>) {}

  passed({ bytes }: Addressed): void {
    this.totals.direct++;
    traceRelay(bytes, 'direct')?.end();
  }

  /** Call the result with each envelope's refusal, if it has one. */
  storing(envelopes: readonly Addressed[]): (refusals: (Refusal | undefined)[]) => void {
    const began = performance.now();
    const relays = telemetry() && envelopes.map(({ bytes }) => traceRelay(bytes, 'stored'));
    return (refusals) => {
      const before = this.totals.stored;
      refusals.forEach((refusal, index) => {
        if (refusal) relays?.[index]?.fail(new ServerConnError(refusal.code, refusal.message));
        else this.totals.stored++;
        relays?.[index]?.end();
      });
      if (this.totals.stored > before) this.onCommit?.((performance.now() - began) / 1000);
    };
  }

  /** A code is logged once a second at most, and without its message, which `auth` may have written. */
  refused({ code, permanent }: Refusal, mailbox?: string): void {
    const { logger, clock } = this.settings;
    const total = (this.refusals.get(code) ?? 0) + 1;
    this.refusals.set(code, total);
    const second = Math.floor(clock.now() / 1000);
    if (this.#loggedAt.get(code) === second) return;
    this.#loggedAt.set(code, second);
    logger.info({ code, permanent, mailbox, total }, 'The edge refused a caller or an envelope.');
  }

  linked(mailbox: string, address: string): void {
    this.totals.links++;
    this.settings.logger.debug({ mailbox, address }, 'A link has opened.');
  }

  unlinked(mailbox: string, address: string): void {
    this.totals.links--;
    this.settings.logger.debug({ mailbox, address }, 'A link has closed.');
  }
}
