import { readFileSync } from 'node:fs';
import { ServerConnError } from '#base';
import type { EdgeOptions, EdgeTls, JwtAuthOptions } from '#edge';
import { Command, InvalidArgumentError, Option } from 'commander';
import { databaseOf, withDatabaseFlags, type DatabaseFlags } from '../database-flags.js';
import { jwtSecretFlag, jwtSecretOf } from '../secret-flags.js';
import { stopSignal } from '../terminal/dialogue.js';

interface Flags extends DatabaseFlags {
  listen?: string;
  jwtSecretFile?: string;
  jwksUrl?: string;
  issuer?: string;
  audience?: string;
  mtls?: true;
  tls: boolean;
  tlsCert?: string;
  tlsKey?: string;
  tlsCa?: string;
  server?: string[];
  limit?: Record<string, number>;
  metrics?: string;
  exposeMetrics?: true;
  logLevel: string;
}

function addLimit(text: string, limits: Record<string, number> = {}) {
  const [, name, value] = /^(\w+)=(\d+)$/.exec(text) ?? [];
  if (!name) throw new InvalidArgumentError('Write it as maxStreams=50000.');
  return { ...limits, [name]: Number(value) };
}

async function authOf(flags: Flags): Promise<EdgeOptions['auth']> {
  const { jwtAuth, mtlsAuth } = await import('#edge');
  const { mtls, jwksUrl, issuer, audience } = flags;
  if (mtls) return mtlsAuth();
  if (jwksUrl !== undefined) return jwtAuth({ jwksUrl, issuer, audience } as JwtAuthOptions);
  const secret = jwtSecretOf(flags);
  if (secret !== undefined) return jwtAuth({ secret, issuer, audience });
  if (issuer === undefined && audience === undefined) return undefined;
  const message = '--issuer and --audience check tokens, so they need --jwks-url or a secret.';
  throw new ServerConnError('INVALID_OPTIONS', message);
}

function tlsOf({ tls, tlsCert, tlsKey, tlsCa }: Flags): EdgeTls | false | undefined {
  if (!tls) return false;
  if ((tlsCert ?? tlsKey ?? tlsCa) === undefined) return undefined;
  if (tlsCert === undefined || tlsKey === undefined) {
    throw new ServerConnError('INVALID_OPTIONS', 'TLS needs both --tls-cert and --tls-key.');
  }
  const ca = tlsCa === undefined ? undefined : readFileSync(tlsCa);
  return { cert: readFileSync(tlsCert), key: readFileSync(tlsKey), ca };
}

async function runEdge(flags: Flags) {
  const [{ createEdge }, { pino }] = await Promise.all([import('#edge'), import('pino')]);
  const edge = createEdge({
    database: databaseOf(flags),
    schema: flags.schema,
    listen: flags.listen,
    auth: await authOf(flags),
    tls: tlsOf(flags),
    servers: flags.server,
    limits: flags.limit,
    metrics: flags.metrics,
    exposeMetrics: flags.exposeMetrics,
    logger: pino({ name: 'serverconn', level: flags.logLevel }, process.stderr),
  });
  await edge.start();
  const signalled = stopSignal();
  console.log(`listening on ${edge.address}`);
  if (edge.metricsAddress) console.log(`metrics on http://${edge.metricsAddress}/metrics`);
  await signalled;
  await edge.stop();
}

export const edgeCommand = () =>
  withDatabaseFlags(new Command('edge').description('Run the mailbox server.'))
    .option('--listen <host:port>', 'port 0 picks a free one (default: 127.0.0.1:7400)')
    .addOption(jwtSecretFlag().conflicts(['jwksUrl', 'mtls']))
    .option('--jwks-url <url>', "accept tokens signed by an identity provider's keys")
    .option('--issuer <name>', 'the "iss" that tokens must have')
    .option('--audience <name>', 'the "aud" that tokens must have')
    .addOption(
      new Option('--mtls', "take the mailbox from the client certificate's common name").conflicts([
        'jwksUrl',
        'issuer',
        'audience',
      ]),
    )
    .option('--tls-cert <path>', "the edge's certificate chain, as PEM")
    .option('--tls-key <path>', 'its private key')
    .option('--tls-ca <path>', 'demand client certificates that this authority has signed')
    .addOption(
      new Option('--no-tls', 'a proxy or a private network protects the traffic').conflicts([
        'tlsCert',
        'tlsKey',
        'tlsCa',
      ]),
    )
    .option(
      '--server <mailbox>',
      'it gets what a client sends to <mailbox>:<client>; may be repeated',
      (name, names: string[] | undefined) => [...(names ?? []), name],
    )
    .option('--limit <name=value>', 'change a limit; may be repeated', addLimit)
    .option('--metrics <host:port>', 'serve Prometheus metrics there, at /metrics')
    .option('--expose-metrics', 'let --metrics be beyond loopback, with no authentication')
    .addOption(
      new Option('--log-level <level>', 'logs go to standard error, as JSON')
        .choices(['debug', 'info', 'warn', 'error', 'silent'])
        .default('info'),
    )
    .action(runEdge);
