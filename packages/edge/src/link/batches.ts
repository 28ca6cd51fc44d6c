import { deferred, quote, type Deferred } from '#base';
import { RpcMeta_Kind as Kind, type link, type Refusal } from '#wire';
import type { Caller } from '../authenticate.js';
import type { EdgeContext } from '../context.js';
import { describeLimit, type EdgeLimits } from '../limits.js';
import { admit, inspect } from '../mail/admit.js';
import type { Labelled } from '../mail/label.js';
import { storeAll } from '../mail/storage.js';
import { isRefusal, permanent, temporary } from '../refusals.js';
import type { Line } from '../switchboard/switchboard.js';

export interface BatchResult {
  refusal?: Refusal;
  refused?: Record<number, Refusal>;
}

interface Entry {
  index: number;
  envelope: Labelled;
  refusal?: Refusal | undefined;
}

interface Waiting {
  resume: string[];
  toStore: Entry[];
  refused: Record<number, Refusal>;
  done: Deferred<BatchResult>;
}

const maxBlocked = 10_000;

function sizeRefusal(limits: EdgeLimits, envelopes: Uint8Array[]): Refusal | undefined {
  const over = (name: keyof EdgeLimits) =>
    permanent('BATCH_TOO_LARGE', `The batch is over ${describeLimit(limits, name)}.`);
  if (envelopes.length > limits.maxBatchEnvelopes) return over('maxBatchEnvelopes');
  const bytes = envelopes.reduce((sum, { length }) => sum + length, 0);
  return envelopes.length > 1 && bytes > limits.maxBatchBytes ? over('maxBatchBytes') : undefined;
}

/**
 * Takes one stream's batches. What can be passed on goes at once. The rest is stored one append at
 * a time, so that a refusal is known before anything behind it is offered.
 */
export class Batches {
  readonly #blocked = new Set<string>();
  #waiting: Waiting[] = [];
  #storing = false;

  constructor(
    private readonly context: EdgeContext,
    private readonly caller: Caller,
    private readonly line: Line,
  ) {}

  async take({ envelopes, resume, sentAtUnixMs }: link.Batch): Promise<BatchResult> {
    const { settings, switchboard } = this.context;
    const refusal = sizeRefusal(settings.limits, envelopes);
    if (refusal) return { refusal };

    const batch: Waiting = { resume, toStore: [], refused: {}, done: deferred() };
    const sentAtMs = Number(sentAtUnixMs) || undefined;
    envelopes.forEach((bytes, index) => {
      const label = inspect(settings, bytes);
      const envelope = isRefusal(label) ? label : admit(settings, this.caller, label, sentAtMs);
      if (isRefusal(envelope)) batch.refused[index] = envelope;
      else if (switchboard.passReply(envelope)) this.#noteAnswer(envelope);
      else if (!switchboard.passCall(envelope)) batch.toStore.push({ index, envelope });
    });
    this.#waiting.push(batch);
    if (!this.#storing) void this.#storeWaiting();
    return batch.done.promise;
  }

  async #storeWaiting() {
    this.#storing = true;
    while (this.#waiting.length > 0) {
      const batches = this.#waiting;
      this.#waiting = [];
      const offered = batches.flatMap((batch) => this.#unblocked(batch));
      if (offered.length > 0) {
        const envelopes = offered.map(({ envelope }) => envelope);
        const refusals = await storeAll(this.context, envelopes);
        offered.forEach((entry, index) => (entry.refusal = refusals[index]));
      }
      for (const batch of batches) this.#settle(batch);
      if (this.#blocked.size > maxBlocked) {
        const message = `More than the limit of ${maxBlocked} recipients are blocked on this stream.`;
        this.line.end(temporary('TOO_MANY_BLOCKED', message));
      }
    }
    this.#storing = false;
  }

  #unblocked({ resume, toStore }: Waiting): Entry[] {
    for (const recipient of resume) this.#blocked.delete(recipient);
    return toStore.filter((entry) => {
      const { addressedTo: recipient, kind } = entry.envelope;
      if (kind === Kind.RESPONSE || !this.#blocked.has(recipient)) return true;
      const message = `An earlier envelope for ${quote(recipient)} was refused. Resume from that one.`;
      entry.refusal = temporary('RECIPIENT_BLOCKED', message);
      return false;
    });
  }

  /** Goes over the resumes again, since each undoes only the refusals that came before it. */
  #settle({ resume, toStore, refused, done }: Waiting) {
    for (const recipient of resume) this.#blocked.delete(recipient);
    for (const { index, envelope, refusal } of toStore) {
      if (refusal) {
        refused[index] = refusal;
        this.#blocked.add(envelope.addressedTo);
      } else this.#noteAnswer(envelope);
    }
    done.resolve({ refused });
  }

  #noteAnswer(envelope: Labelled) {
    if (envelope.kind === Kind.RESPONSE) this.line.calls.answered(envelope);
  }
}
