import { mailboxOf, quote, StatusError } from '#base';
import { protocolVersion } from '#wire';
import type { AckUpToRequest, PullRequest, Refusal, StatusSchema } from '#wire';
import type { MessageInitShape } from '@bufbuild/protobuf';
import { authenticate, type Call, type Caller } from './authenticate.js';
import type { EdgeContext } from './context.js';
import { addressProblem, admit, inspect } from './mail/admit.js';
import { nextPage, storeAll, toCursor } from './mail/storage.js';
import { inVersion, offersVersions } from './mail/versions.js';
import { isRefusal, storeRefusal } from './refusals.js';
import { StreamCount } from './stream-count.js';

type Status = MessageInitShape<typeof StatusSchema>;

export interface Pulled {
  status: Status;
  envelopes: Uint8Array[];
  nextCursor: bigint;
}

const ok: Status = { ok: true };
const defaultPullEnvelopes = 50;

/** `mailbox.v1`, with envelopes as bytes. A call that fails with a gRPC status throws it. */
export class MailboxService {
  readonly #pulls: StreamCount;
  readonly #waits = new Set<AbortController>();

  constructor(private readonly context: EdgeContext) {
    this.#pulls = new StreamCount(context.settings.limits);
    context.signal.addEventListener('abort', () => this.#waits.forEach((wait) => wait.abort()));
  }

  async send(bytes: Uint8Array, call: Call): Promise<{ status: Status }> {
    const { settings, switchboard, mailboxes } = this.context;
    const label = inspect(settings, bytes);
    if (isRefusal(label)) return { status: this.#statusOf(label) };
    const caller = await this.#authenticate(call, label.sender, label.addressedTo);
    const envelope = admit(settings, caller, label);
    if (isRefusal(envelope)) return { status: this.#statusOf(envelope, label.sender) };
    if (switchboard.passReply(envelope)) return { status: ok };
    // First, since the envelope may bring mail back. After a failure, the sender's next one does it.
    await mailboxes.noteVersion(label.sender, label.appVersion).catch(() => {});
    const [refusal] = await storeAll(this.context, [envelope]);
    return { status: this.#statusOf(refusal, label.sender) };
  }

  /** The caller aborts `wait` if the call is cancelled. */
  async pull(request: PullRequest, call: Call, wait = new AbortController()): Promise<Pulled> {
    const { mailbox, expiresAtMs } = await this.#authenticateOwner(call, request.mailboxId);
    const { settings, mailboxes, monitor, signal } = this.context;
    const { clock, limits } = settings;
    const empty = (refusal?: Refusal): Pulled => ({
      status: this.#statusOf(refusal, mailbox),
      envelopes: [],
      nextCursor: request.cursor,
    });
    const crowded = this.#enter(mailbox);
    if (crowded) return empty(crowded);

    const waitMs = Math.min(request.waitTimeoutMs, limits.maxPullWaitMs, expiresAtMs - clock.now());
    if (waitMs <= 0 || signal.aborted) wait.abort();
    const timer = clock.setTimeout(() => wait.abort(), Math.max(waitMs, 0));
    this.#waits.add(wait);
    monitor.totals.pulls++;
    try {
      const maxEnvelopes = request.maxEnvelopes || defaultPullEnvelopes;
      const { envelopes, nextCursor } = await nextPage(
        mailboxes,
        request.mailboxId,
        toCursor(request.cursor),
        {
          maxEnvelopes: Math.min(maxEnvelopes, limits.maxBatchEnvelopes),
          maxBytes: limits.maxBatchBytes,
        },
        wait.signal,
      );
      if (envelopes.length === 0) return empty();
      const version = envelopes.some(offersVersions)
        ? await mailboxes.versionOf(mailbox)
        : undefined;
      const readable = envelopes.map((bytes) => inVersion(bytes, version));
      return { status: ok, envelopes: readable, nextCursor: BigInt(nextCursor) };
    } catch (error) {
      return empty(storeRefusal(error));
    } finally {
      clock.clearTimeout(timer);
      this.#waits.delete(wait);
      monitor.totals.pulls--;
      this.#pulls.leave(mailbox);
      this.#pulls.leave();
    }
  }

  async ackUpTo({ mailboxId, cursor }: AckUpToRequest, call: Call): Promise<{ status: Status }> {
    await this.#authenticateOwner(call, mailboxId);
    try {
      await this.context.mailboxes.ack(mailboxId, toCursor(cursor));
      return { status: ok };
    } catch (error) {
      return { status: this.#statusOf(storeRefusal(error)) };
    }
  }

  #enter(mailbox: string): Refusal | undefined {
    const ofEdge = this.#pulls.enter();
    const refusal = ofEdge ?? this.#pulls.enter(mailbox);
    if (refusal && !ofEdge) this.#pulls.leave();
    return refusal;
  }

  #authenticateOwner(call: Call, address: string): Promise<Caller> {
    const problem = addressProblem(address);
    if (!problem) return this.#authenticate(call, mailboxOf(address));
    throw new StatusError('INVALID_ARGUMENT', `The mailbox_id ${quote(address)} ${problem}.`);
  }

  async #authenticate(call: Call, mailbox: string, recipient?: string): Promise<Caller> {
    const caller = await authenticate(this.context.settings, call, { mailbox, recipient });
    if (!isRefusal(caller)) return caller;
    this.context.monitor.refused(caller, mailbox);
    const { code, message } = caller;
    const isDenial = code === 'UNAUTHENTICATED' || code === 'PERMISSION_DENIED';
    throw new StatusError(isDenial ? code : 'UNAVAILABLE', message);
  }

  #statusOf(refusal: Refusal | undefined, mailbox?: string): Status {
    if (!refusal) return ok;
    this.context.monitor.refused(refusal, mailbox);
    return {
      code: refusal.code,
      message: refusal.message,
      minSupportedProtocolVersion: protocolVersion,
      serverProtocolVersion: protocolVersion,
      supportedMailboxVersions: [protocolVersion],
      supportedArkVersions: this.context.settings.appVersions,
    };
  }
}
