import { RpcMeta_Kind as Kind, type Decision, type Incoming, type Intake } from '#protocol';
import type { ConnectionSettings } from '../options.js';
import type { Dispatcher } from '../routing/dispatcher.js';
import { isReadable, splitAtUpgrade } from '../routing/versions.js';
import type { EdgeError } from '../transport/edge-error.js';
import { cursorAfter } from '../transport/incoming.js';
import type { Cursors } from './cursors.js';

export interface Pulled {
  incoming: Incoming[];
  cursors: Cursors;
  /** Take the responses only, and leave the rest on the edge. */
  ahead: boolean;
}

/** A batch that has been through the routers, and waits for its commit. */
export class Dispatched {
  /** Why nothing behind this batch can be read, if so. */
  readonly upgrade: EdgeError | undefined;
  #decisions: Decision[];
  readonly #next: bigint;
  readonly #ahead: boolean;

  constructor(settings: ConnectionSettings, dispatcher: Dispatcher, pulled: Pulled) {
    const { incoming, cursors, ahead } = pulled;
    const { usable, upgrade } = ahead ? { usable: incoming } : splitAtUpgrade(settings, incoming);
    const wanted = usable.filter(({ envelope }) =>
      envelope.rpc?.kind === Kind.RESPONSE && isReadable(settings, envelope)
        ? envelope.eventSeq >= cursors.scratch
        : !ahead,
    );
    this.upgrade = upgrade;
    this.#decisions = dispatcher.decide(wanted);
    this.#next = cursorAfter(usable, 0n);
    this.#ahead = ahead;
  }

  advance(cursors: Cursors): Cursors {
    return this.#ahead ? cursors.lookedAheadTo(this.#next) : cursors.committedTo(this.#next);
  }

  async commit(intake: Intake, cursors: Cursors): Promise<void> {
    if (this.#next === 0n) return;
    if (!this.#ahead) await intake.accept(this.#decisions, this.advance(cursors).checkpoint);
    else if (this.#decisions.length > 0) await intake.accept(this.#decisions);
    this.#decisions = [];
  }
}
