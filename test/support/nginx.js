import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { hasOpenssl, issueCertificate } from './certificates.js';
import { describeWhere, freshDirectory } from './database.js';
import { freePort } from './free-port.js';
import { stopAfterTest } from './runtimes.js';
import { until } from './until.js';

const nginx = [...process.env.PATH.split(delimiter), '/usr/sbin']
  .map((directory) => join(directory, 'nginx'))
  .find(existsSync);

/** CI leaves nothing out, so there these suites fail without nginx. */
export const describeWithNginx = describeWhere(
  (nginx && hasOpenssl) || process.env.CI,
  'nginx and openssl',
);

const page = readFileSync(new URL('../../docs/proxies.md', import.meta.url), 'utf8');

/** The configuration that the manual gives. */
export const recipe = /```nginx\n(.*?)```/s.exec(page)[1];

/** A server with nginx's defaults, but for what `location` says. */
export const plainServer = (location = '') => `
  server {
    listen 443 ssl http2;
    ssl_certificate edge.crt;
    ssl_certificate_key edge.key;
    location / { ${location} grpc_pass grpc://127.0.0.1:7400; }
  }`;

/** Starts an nginx on loopback. In `site`, port 443 stands for its own, and 7400 for the edge's. */
export async function startNginx(edge, site) {
  if (!nginx) throw new Error('nginx is not installed.');
  const [directory, port] = [freshDirectory(), await freePort()];
  const { cert } = issueCertificate(directory, 'edge');
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'];
  const configure = (text) =>
    writeFileSync(
      join(directory, 'nginx.conf'),
      `daemon off; pid pid; error_log stderr notice; worker_shutdown_timeout 20ms;
      events {}
      http {
        access_log off;
        ${temporary.map((kind) => `${kind}_temp_path ${kind};`).join(' ')}
        ${text.replace('127.0.0.1:7400', edge.address).replace('listen 443', `listen 127.0.0.1:${port}`)}
      }`,
    );
  configure(site);
  const child = spawn(nginx, ['-p', directory, '-c', 'nginx.conf'], {
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  const exited = once(child, 'exit');
  stopAfterTest({ stop: () => (child.kill(), exited) });
  let log = '';
  child.stderr.on('data', (text) => (log += text));
  const logs = (pattern, from) =>
    until(() => {
      if (log.includes('[emerg]')) throw new Error(log);
      return pattern.test(log.slice(from));
    });
  await logs(/start worker process \d+/, 0);
  return {
    /** The options by which a runtime connects through it. */
    connection: { edge: `127.0.0.1:${port}`, tls: { ca: cert, serverName: 'localhost' } },
    log: () => log,
    /** Resolves once the old worker has gone, and its connections with it. */
    async reload(next) {
      const from = log.length;
      configure(next);
      child.kill('SIGHUP');
      await logs(/worker process \d+ exited/, from);
    },
  };
}
