import { onAbort } from '#base';
import { encodeFrame, grpcMethod, link, MailboxService } from '#wire';
import type { DescMessage, DescMethod, MessageShape } from '@bufbuild/protobuf';
import { status, type Client } from '@grpc/grpc-js';
import type { OpenLink } from '../contract.js';
import { closedError } from '../errors/edge-error.js';
import type { ConnectionSettings, MailboxClient } from '../options.js';
import type { Headers } from './credentials.js';
import { dial, metadataOf } from './grpc-channel.js';

function unary<I extends DescMessage, O extends DescMessage>(
  client: Client,
  method: Omit<DescMethod, 'input' | 'output'> & { input: I; output: O },
) {
  const { path, requestSerialize, responseDeserialize } = grpcMethod<I, O>(method);
  type Request = Parameters<typeof requestSerialize>[0];
  return (request: Request, { signal, headers }: { signal: AbortSignal; headers: Headers }) =>
    new Promise<MessageShape<O> | undefined>((resolve, reject) => {
      const call = client.makeUnaryRequest(
        path,
        requestSerialize,
        responseDeserialize,
        request,
        metadataOf(headers),
        (error, response) => (error ? reject(error) : resolve(response)),
      );
      onAbort(signal, () => call.cancel());
    });
}

export async function openGrpcMailbox(
  address: string,
  settings: ConnectionSettings,
  signal: AbortSignal,
): Promise<MailboxClient> {
  const client = await dial(address, settings, signal);
  const { send, pull, ackUpTo } = MailboxService.method;
  return { send: unary(client, send), pull: unary(client, pull), ackUpTo: unary(client, ackUpTo) };
}

export const grpcLinkOpener =
  (settings: ConnectionSettings): OpenLink =>
  async ({ address, headers, signal }, listener) => {
    const client = await dial(address, settings, signal);
    const { path, responseDeserialize } = grpcMethod(link.LinkService.method.open);
    const stream = client.makeBidiStreamRequest(
      path,
      (frame: link.ClientFrame) => encodeFrame(link.ClientFrameSchema, frame),
      responseDeserialize,
      metadataOf(headers),
    );
    let open = true;
    let failure: unknown;
    const end = () => open && listener.end(failure ?? closedError());
    stream.on('data', (frame: link.EdgeFrame) => open && listener.frame(frame));
    stream.on('error', (error) => (failure = error));
    // The status can overtake the last frame, which may be a Reject that gives the reason.
    stream.on('status', ({ code }) => code !== status.OK && setImmediate(end));
    stream.on('end', () => setImmediate(end));
    return {
      write: (frame) => void stream.write(frame),
      close() {
        open = false;
        stream.cancel();
      },
    };
  };
