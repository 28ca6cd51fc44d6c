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
