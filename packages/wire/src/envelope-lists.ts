import type { DescMessage } from '@bufbuild/protobuf';
import { BinaryWriter, WireType } from '@bufbuild/protobuf/wire';
import { asBuffer, serializer } from './grpc-service.js';

/** A message whose `envelopes` are encoded already. */
interface List {
  envelopes: readonly Uint8Array[];
}

/** Either side's frame of the link. */
interface Frame {
  frame: { case?: string | undefined; value?: object | undefined };
}

// `toBinary` would grow a new buffer to several times the size of each list.
const writer = new BinaryWriter();

const withoutEnvelopes = (schema: DescMessage, list: List) =>
  serializer(schema)({ ...list, envelopes: [] });

function writeEnvelopes(schema: DescMessage, { envelopes }: List): void {
  const { number } = schema.field.envelopes!;
  for (const bytes of envelopes) writer.tag(number, WireType.LengthDelimited).bytes(bytes);
}

export function encodeList(schema: DescMessage, list: List): Buffer {
  writer.raw(withoutEnvelopes(schema, list));
  writeEnvelopes(schema, list);
  return asBuffer(writer.finish());
}

export function encodeFrame(schema: DescMessage, whole: Frame): Buffer {
  const { case: name, value } = whole.frame;
  if (!value || !('envelopes' in value)) return serializer(schema)({ ...whole });
  const field = schema.field[name!]!;
  // What can throw comes first, so that the writer is never left half full.
  const outer = serializer(schema)({ ...whole, frame: { case: undefined } });
  const inner = withoutEnvelopes(field.message!, value as List);
  writer.raw(outer).tag(field.number, WireType.LengthDelimited).fork().raw(inner);
  writeEnvelopes(field.message!, value as List);
  return asBuffer(writer.join().finish());
}
