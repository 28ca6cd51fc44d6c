import { countOption, durationOption } from '#base';
import { maxEnvelopeBytes } from '#wire';
import * as v from 'valibot';

/** What an edge takes. A refusal names the limit that caused it. */
export interface EdgeLimits {
  /** Default and most: 3 MiB. */
  maxEnvelopeBytes: number;
  /** Envelopes in one batch, frame of mail or pull. Default 1,024. */
  maxBatchEnvelopes: number;
  /** Their bytes, unless there is only one. Default 1 MiB; most 3 MiB. */
  maxBatchBytes: number;
  /** Unanswered batches on a link, past which the edge stops reading it. Default 8. */
  maxBatchesInFlight: number;
  /** Routes of one link. Default 10,000. */
  maxRoutes: number;
  /** Links on this edge, and also pulls waiting on it. Default 20,000. */
  maxStreams: number;
  /** The same, for one mailbox. Default 1,000. */
  maxStreamsPerMailbox: number;
  /** One sender's unacked envelopes in one mailbox. Default 1,000,000. */
  maxBacklogEnvelopes: number;
  /** Their bytes. Default 1 GiB. */
  maxBacklogBytes: number;
  /** One sender's unacked envelopes in all mailboxes together. Default 20,000,000. */
  maxSenderEnvelopes: number;
  /** Their bytes. Default 16 GiB. */
  maxSenderBytes: number;
  /** Unanswered calls passed straight to one link. More are stored. Default 4,096. */
  maxDirectCalls: number;
  /** The longest wait of a pull. Default 60,000. */
  maxPullWaitMs: number;
  /** The time to say Hello, and for `auth` to answer. Default 5,000. */
  helloTimeoutMs: number;
  /** A link that is silent for this long is ended. Default 45,000. */
  idleTimeoutMs: number;
  /** How long mail waits at a reply address. Default 600,000. */
  replyTtlMs: number;
}

const count = (fallback: number, most: number) =>
  v.optional(v.pipe(countOption(), v.maxValue(most, `must be at most ${most}`)), fallback);

/** Envelopes, routes or names in one frame, beyond which it is not even decoded. */
export const maxFrameEntries = 100_000;

export const limitsOption = v.optional(
  v.strictObject({
    maxEnvelopeBytes: count(maxEnvelopeBytes, maxEnvelopeBytes),
    maxBatchEnvelopes: count(1024, 4096),
    maxBatchBytes: count(1024 * 1024, maxEnvelopeBytes),
    maxBatchesInFlight: count(8, 1024),
    maxRoutes: count(10_000, maxFrameEntries / 2),
    maxStreams: count(20_000, 2 ** 30),
    maxStreamsPerMailbox: count(1000, 2 ** 30),
    maxBacklogEnvelopes: count(1_000_000, Number.MAX_SAFE_INTEGER),
    maxBacklogBytes: count(2 ** 30, Number.MAX_SAFE_INTEGER),
    maxSenderEnvelopes: count(20_000_000, Number.MAX_SAFE_INTEGER),
    maxSenderBytes: count(2 ** 34, Number.MAX_SAFE_INTEGER),
    maxDirectCalls: v.optional(countOption(0), 4096),
    maxPullWaitMs: v.optional(durationOption, 60_000),
    helloTimeoutMs: v.optional(durationOption, 5000),
    idleTimeoutMs: v.optional(durationOption, 45_000),
    replyTtlMs: v.optional(durationOption, 600_000),
  }),
  {},
);

export const describeLimit = (limits: EdgeLimits, name: keyof EdgeLimits) =>
  `the edge's limit ${name} of ${limits[name]}`;

export const pageLimitsOf = ({ maxBatchEnvelopes, maxBatchBytes }: EdgeLimits) => ({
  maxEnvelopes: maxBatchEnvelopes,
  maxBytes: maxBatchBytes,
});
