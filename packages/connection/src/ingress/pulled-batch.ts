import { RpcMeta_Kind as Kind, type Incoming } from '#wire';
import type { EdgeError } from '../errors/edge-error.js';
import type { ConnectionSettings } from '../options.js';
import type { Dispatcher } from '../routing/dispatcher.js';
import { isReadable, splitAtUpgrade } from '../routing/versions.js';
import type { Decision, Intake } from '../seams/intake.js';
import { cursorAfter } from '../transport/incoming.js';
import type { Cursors } from './cursors.js';

/** One pull's envelopes, on their way through the routers to a commit. Inspectors see none of them. */
export class PulledBatch {
  /** Why nothing behind this batch can be read, if so. */
  readonly upgrade: EdgeError | undefined;
  readonly #settings: ConnectionSettings;
  readonly #next: bigint;
  #incoming: Incoming[];
  #decisions: Decision[] = [];

  constructor(
    settings: ConnectionSettings,
    incoming: Incoming[],
    private readonly responsesOnly: boolean,
  ) {
    const split = responsesOnly ? { usable: incoming } : splitAtUpgrade(settings, incoming);
    this.upgrade = split.upgrade;
    this.#settings = settings;
    this.#incoming = split.usable;
    this.#next = cursorAfter(split.usable, 0n);
  }

  /** A response that was taken while looking ahead is not taken again. */
  dispatch(dispatcher: Dispatcher, { lookAhead }: Cursors): void {
    const wanted = this.#incoming.filter(({ envelope }) =>
      envelope.rpc?.kind === Kind.RESPONSE && isReadable(this.#settings, envelope)
        ? envelope.eventSeq >= lookAhead
        : !this.responsesOnly,
    );
    this.#incoming = [];
    this.#decisions = dispatcher.decide(wanted);
  }

  advance(cursors: Cursors): Cursors {
    return this.responsesOnly ? cursors.lookedAheadTo(this.#next) : cursors.committedTo(this.#next);
  }

  async commit(intake: Intake, cursors: Cursors): Promise<void> {
    if (this.#next === 0n) return;
    if (!this.responsesOnly) await intake.accept(this.#decisions, this.advance(cursors).checkpoint);
    else if (this.#decisions.length > 0) await intake.accept(this.#decisions);
    this.#decisions = [];
  }
}
