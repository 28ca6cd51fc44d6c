import { versionRefusals, type link, type Outgoing, type Refusal } from '#wire';
import type { Environment } from '../environment.js';
import { asEdgeError, closedError, refusalError, refusesOurVersion } from '../errors/edge-error.js';
import type { LinkSession } from './link-session.js';
import { SendWindow } from './send-window.js';

type Refusals = (position: number) => Refusal | undefined;

/** Sends envelopes as Batch frames within the edge's limits. */
export class LinkBatches {
  readonly window = new SendWindow();
  /** Recipients that the edge refuses until it is told to resume them. */
  readonly #blocked = new Set<string>();

  constructor(
    private readonly env: Environment,
    private readonly session: LinkSession,
    private readonly welcome: link.Welcome,
    private readonly lost: (error: unknown) => void,
  ) {}

  /**
   * Each frame waits for the result of the one before, and a sender has one send in flight for a
   * recipient. So nothing in flight can overtake, and any frame may resume every recipient.
   */
  async send(batch: readonly Outgoing[]): Promise<Map<number, Refusal>> {
    const { maxEnvelopeBytes, maxBatchEnvelopes, maxBatchBytes } = this.welcome;
    const refused = new Map<number, Refusal>();
    const stalled = new Map<string, Refusal>();
    let frame: [number, Outgoing][] = [];
    let frameBytes = 0;
    const flush = async () => {
      const refusals = await this.#sendFrame(
        frame.map(([, { bytes }]) => bytes),
        frameBytes,
      );
      for (const [position, [index, { recipient }]] of frame.entries()) {
        const refusal = refusals(position);
        if (refusal) refused.set(index, refusal);
        if (!refusal || refusal.permanent) continue;
        stalled.set(recipient, refusal);
        this.#blocked.add(recipient);
      }
      frame = [];
      frameBytes = 0;
    };
    for (const entry of batch.entries()) {
      const [index, { recipient, bytes }] = entry;
      const maxBytes = Math.min(maxBatchBytes, this.window.bytes);
      const full = frame.length >= maxBatchEnvelopes || frameBytes + bytes.length > maxBytes;
      if (full && frame.length > 0) await flush();
      const refusal = stalled.get(recipient) ?? oversize(bytes, maxEnvelopeBytes);
      if (refusal) {
        refused.set(index, refusal);
      } else {
        frame.push(entry);
        frameBytes += bytes.length;
      }
    }
    if (frame.length > 0) await flush();
    return refused;
  }

  /** A frame that gets no result leaves in doubt only itself, not those that were confirmed before it. */
  async #sendFrame(envelopes: Uint8Array[], bytes: number): Promise<Refusals> {
    let isSuspect = false;
    try {
      return await this.window.pass(bytes, () => {
        isSuspect = bytes > this.window.bytes && this.session.isOpen;
        return this.#ask(envelopes);
      });
    } catch (error) {
      // Only an envelope that the window did not hold can be to blame for the end of its stream.
      const { code, message } = isSuspect ? asEdgeError(error) : closedError();
      return () => ({ code, message, permanent: false });
    }
  }

  async #ask(envelopes: Uint8Array[]): Promise<Refusals> {
    const { clock, settings } = this.env;
    const resume = [...this.#blocked];
    this.#blocked.clear();
    const { refusal, refused } = await this.session.ask({
      case: 'batch',
      value: { envelopes, resume, sentAtUnixMs: BigInt(clock.now()) },
    });
    const outdated =
      refusal && versionRefusals.includes(refusal.code)
        ? refusal
        : Object.entries(refused).find(([position, each]) =>
            refusesOurVersion(each, envelopes[Number(position)]!, settings),
          )?.[1];
    if (outdated) {
      const error = refusalError({ ...outdated, permanent: true });
      this.lost(error);
      throw error;
    }
    // What is wrong with a whole frame says nothing lasting about any envelope in it.
    const ofFrame = refusal && { ...refusal, permanent: false };
    return (position) => ofFrame ?? refused[position];
  }
}

function oversize({ length }: Uint8Array, limit: number): Refusal | undefined {
  if (length <= limit) return undefined;
  const message = `The envelope is ${length} bytes, over the edge's limit of ${limit}.`;
  return { code: 'ENVELOPE_TOO_LARGE', message, permanent: true };
}
