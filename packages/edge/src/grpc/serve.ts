import { promisify } from 'node:util';
import { hostOf, messageOf, quote, ServerConnError, systemClock, waitAtMost } from '#base';
import { Server } from '@grpc/grpc-js';
import type { MetricsServer } from '../metrics/serve-metrics.js';
import type { EdgeSettings } from '../options.js';
import { startServices, type Services } from '../services.js';
import { bindLink, bindMailbox } from './bindings.js';
import { credentialsFor } from './client-certificates.js';
import { bindStandardServices } from './standard-services.js';

export interface Serving extends Pick<Services, 'presence'> {
  address: string;
  metricsAddress: string | undefined;
  stop(timeoutMs?: number): Promise<void>;
}

const goodbyeTimeoutMs = 1000;

async function bind(server: Server, settings: EdgeSettings): Promise<string> {
  const { listen } = settings;
  const credentials = credentialsFor(settings);
  try {
    // Without the scheme, a host named "unix" would be taken for one.
    const port = await promisify(server.bindAsync.bind(server))(`dns:${listen}`, credentials);
    return `${hostOf(listen)}:${port}`;
  } catch (cause) {
    throw new ServerConnError(
      'LISTEN_FAILED',
      `The edge cannot listen on ${quote(listen)}: ${messageOf(cause)}. Stop what is using that port, or choose another address.`,
      { cause },
    );
  }
}

/** Lets the last answers leave, but not for longer than a client that reads would need. */
async function shutDown(server: Server, timeoutMs: number) {
  await waitAtMost(
    systemClock,
    Math.min(goodbyeTimeoutMs, timeoutMs),
    new Promise((closed) => server.tryShutdown(closed)),
  );
  server.forceShutdown();
}

/** Puts the edge's services on a gRPC server. */
export async function serve(settings: EdgeSettings): Promise<Serving> {
  const server = new Server({
    // Finds the dead connections of clients that poll, and of streams that have been ended.
    'grpc.keepalive_time_ms': 60_000,
    'grpc.keepalive_timeout_ms': 60_000,
    'grpc.max_concurrent_streams': settings.limits.maxStreams + 1000,
    // Nothing serves its statistics, and it keeps some for every connection.
    'grpc.enable_channelz': 0,
  });
  const setServing = bindStandardServices(server);
  let stopping = false;
  const services = await startServices(settings, (up) => setServing(up && !stopping)).catch(
    (error: unknown) => {
      server.forceShutdown();
      throw error;
    },
  );
  let metrics: MetricsServer | undefined;
  const stop = async (timeoutMs = Infinity) => {
    stopping = true;
    setServing(false);
    await Promise.all([
      services.stop(() => shutDown(server, timeoutMs), timeoutMs),
      metrics?.stop(),
    ]);
  };
  bindMailbox(server, services, settings);
  bindLink(server, services, settings);
  try {
    if (settings.metrics !== undefined) {
      const { serveMetrics } = await import('../metrics/serve-metrics.js');
      metrics = await serveMetrics(settings.metrics, services, settings.logger);
    }
    const address = await bind(server, settings);
    return {
      address,
      metricsAddress: metrics?.address,
      presence: (mailboxes) => services.presence(mailboxes),
      stop,
    };
  } catch (error) {
    await stop();
    throw error;
  }
}
