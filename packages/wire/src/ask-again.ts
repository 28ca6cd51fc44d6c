import { toBinary } from '@bufbuild/protobuf';
import { decodeEnvelope, mintIdempotencyKey } from './envelope.js';
import { EnvelopeSchema, type Envelope } from './gen/mailbox/v1/mailbox_pb.js';

/**
 * A request for its caller, live or durable, to send again: after silence, or after a
 * `RESOURCE_EXHAUSTED`. It keeps its idempotency key, so that the handler runs once. It gets a new
 * `msg_id`, or an edge that drops repeats would drop it.
 */
export function askAgain(request: Uint8Array, change?: (envelope: Envelope) => void) {
  const envelope = decodeEnvelope(request);
  envelope.msgId = mintIdempotencyKey();
  change?.(envelope);
  const { sender, recipient } = envelope;
  return { sender, recipient, bytes: toBinary(EnvelopeSchema, envelope) };
}

const maxPushbacks = 3;

export interface Asking {
  /** The copies of the request that were sent. */
  copies: number;
  /** The `RESOURCE_EXHAUSTED` answers, the latest included. */
  busyAnswers: number;
  /** How often the caller has paused to ask again, and whether it is pausing now. */
  pushbacks: number;
  isPausing: boolean;
}

/** A busy answer speaks for one copy of the request. Another process may be running another. */
export function afterBusyAnswer(asking: Asking, hasTime = true): 'ask again' | 'wait' | 'give up' {
  if (asking.isPausing) return 'wait';
  if (hasTime && asking.pushbacks < maxPushbacks) return 'ask again';
  return asking.copies > asking.busyAnswers ? 'wait' : 'give up';
}
