import { BinaryReader, WireType } from '@bufbuild/protobuf/wire';
import type { Envelope } from './gen/mailbox/v1/mailbox_pb.js';
import { EnvelopeExtrasSchema } from './gen/serverconn/link/v1/link_pb.js';

// `EnvelopeExtras` in link.proto says what these are. `mailbox.v1` keeps them as unknown fields.
export const timeLeftField = EnvelopeExtrasSchema.field.timeLeftMs.number;
export const appVersionsField = EnvelopeExtrasSchema.field.appVersions.number;

/** Of several values for one field, the last counts. */
const lastValue = ({ $unknown }: Envelope, field: number, type: WireType) =>
  $unknown?.findLast(({ no, wireType }) => no === field && wireType === type)?.data;

export function timeLeftOf(envelope: Envelope): number | undefined {
  const value = lastValue(envelope, timeLeftField, WireType.Varint);
  return value && Number(new BinaryReader(value).uint64());
}

/** Every application version that the envelope may be read as. */
export function appVersionsOf(envelope: Envelope): number[] {
  const versions = [envelope.arkProtocolVersion];
  const value = lastValue(envelope, appVersionsField, WireType.LengthDelimited);
  if (!value) return versions;
  const reader = new BinaryReader(new BinaryReader(value).bytes());
  try {
    while (reader.pos < reader.len) versions.push(reader.uint32());
  } catch {
    // Another implementation may use this field's number for something else.
    return [envelope.arkProtocolVersion];
  }
  return versions;
}
