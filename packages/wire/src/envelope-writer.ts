import { BinaryWriter, WireType } from '@bufbuild/protobuf/wire';
import { appVersionsField, timeLeftField } from './envelope-extras.js';
import type { Envelope, RpcMeta } from './gen/mailbox/v1/mailbox_pb.js';

type Fields<Message> = {
  [Name in Exclude<keyof Message, `$${string}`>]?: Message[Name] | undefined;
};

export type EnvelopeFields = Omit<Fields<Envelope>, 'rpc'> & {
  rpc?: Fields<RpcMeta> | undefined;
  timeLeftMs?: number | undefined;
  appVersions?: readonly number[] | undefined;
};

// `toBinary` grows a new buffer several times for each message, which was the largest cost of a call.
const writer = new BinaryWriter();

const nested = (field: number) => writer.tag(field, WireType.LengthDelimited).fork();

function text(field: number, value: string | undefined): void {
  if (value) writer.tag(field, WireType.LengthDelimited).string(value);
}

function whole(field: number, value: number | bigint | undefined): void {
  if (value) writer.tag(field, WireType.Varint).uint64(value);
}

function write(fields: EnvelopeFields): void {
  const { headers, body, rpc, timeLeftMs, appVersions } = fields;
  whole(1, fields.protocolVersion);
  text(2, fields.msgId);
  text(3, fields.idempotencyKey);
  text(4, fields.sender);
  text(5, fields.recipient);
  whole(6, fields.createdAtUnixMs && BigInt.asUintN(64, fields.createdAtUnixMs));
  whole(7, fields.expiresAtUnixMs && BigInt.asUintN(64, fields.expiresAtUnixMs));
  text(8, fields.type);
  for (const [name, value] of Object.entries(headers ?? {})) {
    nested(9)
      .tag(1, WireType.LengthDelimited)
      .string(name)
      .tag(2, WireType.LengthDelimited)
      .string(value)
      .join();
  }
  if (body) {
    nested(10);
    text(1, body.typeUrl);
    if (body.value.length > 0) writer.tag(2, WireType.LengthDelimited).bytes(body.value);
    writer.join();
  }
  if (rpc) {
    nested(11);
    whole(1, rpc.kind);
    text(2, rpc.service);
    text(3, rpc.method);
    text(4, rpc.correlationId);
    text(5, rpc.replyTo);
    writer.join();
  }
  whole(12, fields.eventSeq);
  whole(13, fields.arkProtocolVersion);
  if (timeLeftMs !== undefined)
    writer.tag(timeLeftField, WireType.Varint).uint64(Math.max(0, timeLeftMs));
  if (appVersions) {
    nested(appVersionsField);
    for (const version of appVersions) writer.uint32(version);
    writer.join();
  }
}

/** Sets fields without decoding: protobuf merges messages that are joined end to end. */
export function extendEnvelope(bytes: Uint8Array, fields: EnvelopeFields): Uint8Array {
  try {
    writer.raw(bytes);
    write(fields);
  } catch (error) {
    writer.finish();
    throw error;
  }
  return writer.finish();
}

const nothing = new Uint8Array();

export const encodeEnvelope = (fields: EnvelopeFields) => extendEnvelope(nothing, fields);
