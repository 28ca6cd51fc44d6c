import { messageOf, StatusError } from '#base';
import { encodeFrame, encodeList, grpcMethod, link, MailboxService } from '#wire';
import type { AckUpToRequest, PullRequest } from '#wire';
import { status } from '@grpc/grpc-js';
import type { sendUnaryData, Server, ServerDuplexStream, ServerUnaryCall } from '@grpc/grpc-js';
import type { Call } from '../authenticate.js';
import type { OutgoingFrame } from '../duplex.js';
import type { EdgeSettings } from '../options.js';
import type { Services } from '../services.js';
import { certificateOf } from './client-certificates.js';
import { decodeClientFrame, envelopeOfSend } from './codecs.js';

type LinkCall = ServerDuplexStream<Buffer, { frame: OutgoingFrame }>;

/** Lazy, because an edge without `auth` reads neither, and a certificate is slow to copy. */
const callOf = (
  call: ServerUnaryCall<unknown, unknown> | LinkCall,
  { tls }: EdgeSettings,
): Call => ({
  get certificate() {
    return tls && tls.ca ? call.getAuthContext().sslPeerCertificate : undefined;
  },
  get unverifiedCertificate() {
    return tls && !tls.ca ? certificateOf(call) : undefined;
  },
  get headers() {
    const asText = ([name, value]: [string, string | Buffer]) => [name, value.toString('base64')];
    return Object.fromEntries(Object.entries(call.metadata.getMap()).map(asText));
  },
});

export function bindMailbox(server: Server, { mailbox }: Services, settings: EdgeSettings): void {
  const { logger } = settings;
  const unary =
    <Request>(run: (call: ServerUnaryCall<Request, unknown>) => Promise<unknown>) =>
    (call: ServerUnaryCall<Request, unknown>, respond: sendUnaryData<unknown>) => {
      run(call).then(
        (response) => respond(null, response),
        (error) => {
          if (error instanceof StatusError) {
            return respond({ code: status[error.status], details: error.message });
          }
          logger.error({ error: messageOf(error) }, 'A call to the edge failed.');
          respond({ code: status.INTERNAL, details: 'The edge failed.' });
        },
      );
    };
  const { send, pull, ackUpTo } = MailboxService.method;
  server.addService(
    {
      send: { ...grpcMethod(send), requestDeserialize: envelopeOfSend },
      pull: { ...grpcMethod(pull), responseSerialize: (pulled) => encodeList(pull.output, pulled) },
      ackUpTo: grpcMethod(ackUpTo),
    },
    {
      send: unary<Uint8Array>((call) => mailbox.send(call.request, callOf(call, settings))),
      pull: unary<PullRequest>((call) => {
        const wait = new AbortController();
        call.once('cancelled', () => wait.abort('cancelled'));
        return mailbox.pull(call.request, callOf(call, settings), wait);
      }),
      ackUpTo: unary<AckUpToRequest>((call) =>
        mailbox.ackUpTo(call.request, callOf(call, settings)),
      ),
    },
  );
}

export function bindLink(server: Server, services: Services, settings: EdgeSettings): void {
  const open = (call: LinkCall) => {
    const listener = services.link.open(
      {
        write: (frame, flushed) => void call.write({ frame }, flushed),
        setReading: (reading) => (reading ? call.resume() : call.pause()),
        end: () => call.destroyed || call.end(),
      },
      callOf(call, settings),
    );
    call.on('data', (frame: Buffer) => listener.frame(decodeClientFrame(frame)));
    call.once('end', () => listener.end());
    // grpc-js says this of every stream once it is over. Its 'close' can come before the last flush.
    call.once('cancelled', () => listener.close());
  };
  const method = grpcMethod(link.LinkService.method.open);
  server.addService(
    {
      open: {
        ...method,
        requestDeserialize: (bytes) => bytes,
        responseSerialize: (frame) => encodeFrame(link.EdgeFrameSchema, frame),
      },
    },
    { open },
  );
}
