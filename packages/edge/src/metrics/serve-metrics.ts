import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { hostOf, messageOf, quote, ServerConnError, type Logger } from '#base';
import type { Services } from '../services.js';
import { contentType, metricsPage } from './registry.js';

export interface MetricsServer {
  address: string;
  stop(): Promise<void>;
}

const maxConnections = 64;

/** Serves `GET /metrics`, and nothing else. */
export async function serveMetrics(
  listen: string,
  services: Services,
  logger: Logger,
): Promise<MetricsServer> {
  const page = metricsPage(services);
  const report = (error: unknown) =>
    logger.warn({ error: messageOf(error) }, 'The metrics could not be served.');
  const server = createServer(({ method, url }, response) => {
    if (url?.split('?')[0] !== '/metrics')
      return void response.writeHead(404).end('See /metrics\n');
    if (method !== 'GET') return void response.writeHead(405, { allow: 'GET' }).end();
    page().then(
      (text) => response.writeHead(200, { 'content-type': contentType }).end(text),
      (error: unknown) => {
        report(error);
        response.writeHead(500).end();
      },
    );
  });
  server.maxConnections = maxConnections;
  const host = hostOf(listen)!;
  try {
    server.listen(Number(listen.slice(host.length + 1)), host.replace(/^\[|\]$/g, ''));
    await once(server, 'listening');
  } catch (cause) {
    throw new ServerConnError(
      'LISTEN_FAILED',
      `The edge cannot serve metrics on ${quote(listen)}: ${messageOf(cause)}. Stop what is using that port, or choose another address.`,
      { cause },
    );
  }
  server.on('error', report);
  return {
    address: `${host}:${(server.address() as AddressInfo).port}`,
    stop: () => new Promise((resolve) => server.close(() => resolve()).closeAllConnections()),
  };
}
