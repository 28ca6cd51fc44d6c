import { inspection } from '#store';
import { decodeEnvelope, routeName, RpcMeta_Kind, type Envelope } from '#wire';
import { createFileRegistry, fromBinary, toJson } from '@bufbuild/protobuf';
import { BinaryReader, WireType } from '@bufbuild/protobuf/wire';
import { FileDescriptorSetSchema } from '@bufbuild/protobuf/wkt';
import type { Context } from './context.js';

export interface Payload {
  /** With `numbered`, no stored descriptor fits, and fields go by their numbers. */
  form: 'named' | 'numbered' | 'event';
  type: string;
  value: unknown;
}

const maxDepth = 8;
const maxFields = 10_000;

function attempt<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** Protobuf without its schema. Throws if the bytes are no message. */
function dumpFields(bytes: Uint8Array, depth: number, budget: { left: number }): object {
  const reader = new BinaryReader(bytes);
  const fields: Record<number, unknown[]> = {};
  while (reader.pos < reader.len) {
    if (budget.left-- <= 0) throw new RangeError('too many fields');
    const [number, type] = reader.tag();
    (fields[number] ??= []).push(readField(reader, type, depth, budget));
  }
  return Object.fromEntries(
    Object.entries(fields).map(([number, all]) => [number, all.length > 1 ? all : all[0]]),
  );
}

function readField(reader: BinaryReader, type: WireType, depth: number, budget: { left: number }) {
  if (type === WireType.Bit32) return reader.fixed32();
  if (type === WireType.Bit64) return String(reader.fixed64());
  if (type === WireType.Varint) {
    const value = reader.int64();
    return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  }
  if (type !== WireType.LengthDelimited) throw new RangeError('a group');
  // Text, a message and raw bytes look alike on the wire. Plain text is the likeliest.
  const bytes = reader.bytes();
  const text = attempt(() => new TextDecoder('utf-8', { fatal: true }).decode(bytes));
  if (text !== undefined && !/\p{Control}/u.test(text)) return text;
  const nested = depth < maxDepth ? attempt(() => dumpFields(bytes, depth + 1, budget)) : undefined;
  return nested ?? text ?? hex(bytes);
}

const hex = (bytes: Uint8Array) => `0x${Buffer.from(bytes).toString('hex')}`;

export const dumpProtobuf = (bytes: Uint8Array): unknown =>
  attempt(() => dumpFields(bytes, 0, { left: maxFields })) ?? hex(bytes);

async function payloadOf({ sql }: Context, mailbox: string, { body, rpc }: Envelope) {
  const bytes = body?.value ?? new Uint8Array();
  const [stored] = await inspection.readRoutes(sql, mailbox);
  const route = stored?.routes.find(
    ({ name }) => rpc && name === routeName(rpc.service, rpc.method),
  );
  const type = body?.typeUrl.replace(/^.*\//s, '') || (route?.input ?? '');
  const named = attempt(() => {
    const registry = createFileRegistry(fromBinary(FileDescriptorSetSchema, stored!.descriptors));
    const schema = registry.getMessage(type)!;
    return toJson(schema, fromBinary(schema, bytes), { registry, alwaysEmitImplicit: true });
  });
  const payload: Payload =
    named === undefined
      ? { form: 'numbered', type, value: dumpProtobuf(bytes) }
      : { form: 'named', type, value: named };
  return payload;
}

/** Headers can hold credentials, so only their names are shown. */
export async function showEnvelope(context: Context, mailbox: string, bytes: Uint8Array) {
  const envelope = attempt(() => decodeEnvelope(bytes));
  if (!envelope) {
    const payload: Payload = { form: 'numbered', type: '', value: dumpProtobuf(bytes) };
    return { envelope: null, payload };
  }
  return {
    envelope: {
      kind: RpcMeta_Kind[envelope.rpc?.kind ?? 0]?.toLowerCase() ?? 'unknown',
      idempotencyKey: envelope.idempotencyKey,
      appVersion: envelope.arkProtocolVersion,
      headers: Object.keys(envelope.headers),
    },
    payload: await payloadOf(context, mailbox, envelope),
  };
}
