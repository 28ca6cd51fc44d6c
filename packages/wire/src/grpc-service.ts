import { create, fromBinary, toBinary } from '@bufbuild/protobuf';
import type { DescMessage, DescMethod, MessageInitShape, MessageShape } from '@bufbuild/protobuf';

/** One method of a grpc-js service definition, built from its protobuf-es descriptor. */
export function grpcMethod<I extends DescMessage, O extends DescMessage>(
  method: Omit<DescMethod, 'input' | 'output'> & { input: I; output: O },
) {
  const { parent, name, methodKind, input, output } = method;
  return {
    path: `/${parent.typeName}/${name}`,
    requestStream: methodKind === 'client_streaming' || methodKind === 'bidi_streaming',
    responseStream: methodKind === 'server_streaming' || methodKind === 'bidi_streaming',
    requestSerialize: serializer(input),
    requestDeserialize: (bytes: Buffer): MessageShape<I> => fromBinary(input, bytes),
    responseSerialize: serializer(output),
    responseDeserialize: (bytes: Buffer): MessageShape<O> => fromBinary(output, bytes),
  };
}

export const serializer =
  <M extends DescMessage>(schema: M) =>
  (message: MessageInitShape<M>): Buffer =>
    asBuffer(toBinary(schema, create(schema, message)));

export const asBuffer = ({ buffer, byteOffset, length }: Uint8Array) =>
  Buffer.from(buffer, byteOffset, length);
