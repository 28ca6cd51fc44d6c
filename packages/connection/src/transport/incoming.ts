import { decodeEnvelope, EnvelopeSchema, extendEnvelope, timeLeftOf, type Incoming } from '#wire';
import { create } from '@bufbuild/protobuf';
import { BinaryReader } from '@bufbuild/protobuf/wire';
import { EdgeError } from '../errors/edge-error.js';

/** Bytes that are no envelope still have a place in the sequence, and become a dead letter. */
export function readIncoming(bytes: Uint8Array): Incoming & { malformed?: true } {
  try {
    return { envelope: decodeEnvelope(bytes), bytes };
  } catch {
    const envelope = create(EnvelopeSchema, { eventSeq: salvageSequence(bytes) });
    return { envelope, bytes, malformed: true };
  }
}

/**
 * Reads what has just come from the edge, and moves its deadline to our own clock, which need not
 * agree with its sender's. Our edge says how much time is left. From any other it gets all its time.
 */
export function readArrival(bytes: Uint8Array, arrivedAtMs: number): Incoming {
  const incoming = readIncoming(bytes);
  const { envelope } = incoming;
  const { createdAtUnixMs: created, expiresAtUnixMs: expires } = envelope;
  if (expires <= 0n) return incoming;
  const leftMs = timeLeftOf(envelope) ?? (created > 0n ? Number(expires - created) : undefined);
  if (leftMs === undefined) return incoming;
  const dueAtMs = Math.min(Math.max(arrivedAtMs + leftMs, 1), Number.MAX_SAFE_INTEGER);
  envelope.expiresAtUnixMs = BigInt(dueAtMs);
  return { envelope, bytes: extendEnvelope(bytes, { expiresAtUnixMs: envelope.expiresAtUnixMs }) };
}

function salvageSequence(bytes: Uint8Array): bigint {
  const reader = new BinaryReader(bytes);
  let sequence = 0n;
  try {
    while (reader.pos < reader.len) {
      const [field, wireType] = reader.tag();
      if (field === EnvelopeSchema.field.eventSeq.number) sequence = BigInt(reader.uint64());
      else reader.skip(wireType, field);
    }
  } catch {
    // What came before the damage is all there is.
  }
  return sequence;
}

const sequenceOf = ({ envelope }: Incoming) => envelope.eventSeq;

/** Makes no assumption that the edge kept to the cursor, to the order, or to one of each. */
export function inSequence(incoming: readonly Incoming[], cursor: bigint): Incoming[] {
  if (incoming.some((each) => sequenceOf(each) === 0n)) {
    throw new EdgeError('EDGE_PROTOCOL', 'The edge gave an envelope without an event_seq.');
  }
  let next = cursor;
  return incoming
    .toSorted((a, b) => Number(sequenceOf(a) - sequenceOf(b)))
    .filter((each) => {
      if (sequenceOf(each) < next) return false;
      next = sequenceOf(each) + 1n;
      return true;
    });
}

/** Only what was seen moves a cursor: the edge's own `next_cursor` is never used. */
export function cursorAfter(incoming: readonly Incoming[], cursor: bigint): bigint {
  const last = incoming.at(-1);
  return last ? sequenceOf(last) + 1n : cursor;
}
