import { hostOf, isLoopback, onAbort, quote } from '#base';
import { Client, connectivityState, credentials, Metadata } from '@grpc/grpc-js';
import { closedError, EdgeError } from '../errors/edge-error.js';
import type { ConnectionSettings } from '../options.js';
import type { Headers } from './credentials.js';

const grpcMessageBytes = 4 * 1024 * 1024;

const pem = (text: string | Uint8Array | undefined) => (text ? Buffer.from(text) : null);

function createClient(address: string, settings: ConnectionSettings): Client {
  const isLocal = isLoopback(hostOf(address) ?? '');
  const { tls = !isLocal, pullMaxEnvelopes } = settings;
  const { ca, cert, key, serverName } = typeof tls === 'object' ? tls : {};
  const security = tls
    ? credentials.createSsl(pem(ca), pem(key), pem(cert))
    : credentials.createInsecure();
  return new Client(`dns:${address}`, security, {
    // Otherwise a new client inherits the backoff of the last, and our machine times nothing.
    'grpc.use_local_subchannel_pool': 1,
    // A proxy's loopback is not ours, and what is sent to ours is in the clear.
    'grpc.enable_http_proxy': isLocal ? 0 : 1,
    'grpc.enable_retries': 0,
    'grpc.enable_channelz': 0,
    'grpc.service_config_disable_resolution': 1,
    // Another edge may bound a pull only by its count.
    'grpc.max_receive_message_length': Math.max(2, pullMaxEnvelopes) * grpcMessageBytes,
    'grpc-node.flow_control_window': grpcMessageBytes,
    ...(serverName && { 'grpc.ssl_target_name_override': serverName }),
  });
}

/** Resolves once connected. The signal closes the client, then or later. */
export async function dial(address: string, settings: ConnectionSettings, signal: AbortSignal) {
  const client = createClient(address, settings);
  const channel = client.getChannel();
  onAbort(signal, () => client.close());
  for (;;) {
    if (signal.aborted) throw closedError();
    const state = channel.getConnectivityState(true);
    if (state === connectivityState.READY) return client;
    if (state === connectivityState.TRANSIENT_FAILURE) throw await causeOfFailure(client);
    await new Promise((changed) => channel.watchConnectivityState(state, Infinity, changed));
  }
}

/** A channel tells why it failed only to a call. */
function causeOfFailure(client: Client): Promise<unknown> {
  const same = (bytes: Buffer) => bytes;
  return new Promise((resolve) => {
    client.makeUnaryRequest('/grpc.health.v1.Health/Check', same, same, Buffer.alloc(0), (error) =>
      resolve(error ?? closedError()),
    );
  });
}

export function metadataOf(headers: Headers): Metadata {
  const metadata = new Metadata();
  for (const [name, value] of Object.entries(headers)) {
    try {
      metadata.set(name, value);
    } catch {
      // The original error quotes the value, which may be a token.
      throw new EdgeError(
        'CREDENTIALS_FAILED',
        `The header ${quote(name)} cannot be gRPC metadata, which is printable ASCII only.`,
      );
    }
  }
  return metadata;
}
