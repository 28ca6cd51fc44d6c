import { link } from '#wire';
import { fromBinary } from '@bufbuild/protobuf';
import { maxFrameEntries } from '../limits.js';
import { FieldReader } from '../mail/field-reader.js';

/** The envelope of a `SendRequest`, as the bytes that it came as. */
export function envelopeOfSend(request: Buffer): Uint8Array {
  let envelope: Uint8Array | undefined;
  for (const reader = new FieldReader(request); reader.next();) {
    if (reader.field !== 1) continue;
    if (envelope) throw new Error('A SendRequest has one envelope.');
    envelope = reader.bytes();
  }
  return envelope ?? new Uint8Array();
}

const frameFields = new Set(link.ClientFrameSchema.oneofs[0]!.fields.map(({ number }) => number));

/** Two bytes on the wire can become an object, so a large frame is counted before it is decoded. */
function hasTooManyEntries(frame: Buffer): boolean {
  if (frame.length < 2 * maxFrameEntries) return false;
  let entries = 0;
  for (const outer = new FieldReader(frame); outer.next(); entries++) {
    if (!frameFields.has(outer.field)) continue;
    for (const inner = outer.message(); inner.next();) entries++;
  }
  return entries > maxFrameEntries;
}

export function decodeClientFrame(frame: Buffer): link.ClientFrame | undefined {
  try {
    if (hasTooManyEntries(frame)) return undefined;
    return fromBinary(link.ClientFrameSchema, frame, { readUnknownFields: false });
  } catch {
    return undefined;
  }
}
