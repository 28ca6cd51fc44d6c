import { StatusError, statusNames } from '#base';
import { decodeEnvelope, EnvelopeSchema, link } from '#wire';
import type { AckUpToRequest, PullRequest, SendRequest } from '#wire';
import { create, toBinary } from '@bufbuild/protobuf';
import type { DuplexListener } from './duplex.js';
import { parseEdgeOptions, type EdgeOptions } from './options.js';
import { startServices, type Services } from './services.js';

interface CallOptions {
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

interface LinkListener {
  frame(frame: link.EdgeFrame): void;
  end(error: unknown): void;
}

/** As gRPC would give it, with the status number as its `code`. */
const grpcError = ({ status, message }: Pick<StatusError, 'status' | 'message'>) =>
  Object.assign(new Error(message), { code: statusNames.indexOf(status) + 1, details: message });

const unavailable = (message: string) => grpcError({ status: 'UNAVAILABLE', message });

/** Joins a client to the link. Frames arrive in order, each in a microtask of its own. */
function openStream(services: Services, headers: Record<string, string>, client: LinkListener) {
  const unread: link.ClientFrame[] = [];
  let reading = true;
  let open = true;
  const deliver = () => {
    while (reading && unread.length > 0) edge.frame(unread.shift());
  };
  const close = () => {
    if (open) queueMicrotask(() => edge.close());
    open = false;
  };
  const edge: DuplexListener = services.link.open(
    {
      write: (frame, flushed) =>
        queueMicrotask(() => {
          if (!open) return;
          client.frame(create(link.EdgeFrameSchema, { frame }));
          flushed();
        }),
      setReading(value) {
        reading = value;
        queueMicrotask(deliver);
      },
      end: () =>
        queueMicrotask(() => {
          if (!open) return;
          close();
          client.end(unavailable('The edge ended the stream.'));
        }),
    },
    { headers },
  );
  const write = (frame: link.ClientFrame) => {
    if (open) unread.push(frame);
    queueMicrotask(deliver);
  };
  return { write, close };
}

/** An edge with no sockets, for tests and simulations. It may be started again after `stop`. */
export function createInProcessEdge(options: EdgeOptions) {
  const settings = parseEdgeOptions(options);
  let services: Services | undefined;

  async function call<T>(run: (services: Services) => T | Promise<T>): Promise<T> {
    if (!services) throw unavailable('The edge is not running.');
    try {
      return await run(services);
    } catch (error) {
      throw error instanceof StatusError ? grpcError(error) : error;
    }
  }

  return {
    async start() {
      services ??= await startServices(settings);
    },
    async stop() {
      const last = services;
      services = undefined;
      await last?.stop();
    },
    presence: (mailboxes?: readonly string[]) => call((running) => running.presence(mailboxes)),

    /** Fits the connection's `OpenLink`. */
    openLink: ({ headers = {} }: CallOptions, listener: LinkListener) =>
      call((running) => openStream(running, headers, listener)),

    /** Fits the connection's `MailboxClient`. */
    client: {
      send: ({ envelope }: SendRequest, { headers = {} }: CallOptions = {}) => {
        const bytes = envelope ? toBinary(EnvelopeSchema, envelope) : new Uint8Array();
        return call(({ mailbox }) => mailbox.send(bytes, { headers }));
      },
      async pull(request: PullRequest, { headers = {}, signal }: CallOptions = {}) {
        signal?.throwIfAborted();
        const wait = new AbortController();
        const cancel = () => wait.abort();
        signal?.addEventListener('abort', cancel);
        try {
          const pulled = await call(({ mailbox }) => mailbox.pull(request, { headers }, wait));
          return { ...pulled, envelopes: pulled.envelopes.map(decodeEnvelope) };
        } finally {
          signal?.removeEventListener('abort', cancel);
        }
      },
      ackUpTo: (request: AckUpToRequest, { headers = {} }: CallOptions = {}) =>
        call(({ mailbox }) => mailbox.ackUpTo(request, { headers })),
    },
  };
}

export type InProcessEdge = ReturnType<typeof createInProcessEdge>;
