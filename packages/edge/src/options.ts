import { createSecureContext } from 'node:tls';
import {
  countOption,
  functionOption,
  hostOf,
  isLoopback,
  loggerOption,
  mailboxOption,
  messageOf,
  methodsOption,
  parseOptions,
  pemOption,
  quote,
  ServerConnError,
  systemClock,
  wholeClock,
} from '#base';
import type { Clock, Logger } from '#base';
import { databaseOption, schemaOption, type DatabaseSource } from '#store';
import * as v from 'valibot';
import type { Auth } from './auth/auth.js';
import { needsClientCertificates } from './auth/mtls-auth.js';
import { limitsOption, type EdgeLimits } from './limits.js';

/** The edge's certificate and key, as the contents of PEM files. */
export interface EdgeTls {
  cert: string | Uint8Array;
  key: string | Uint8Array;
  /** With it, every client must show a certificate that this authority signed. */
  ca?: string | Uint8Array | undefined;
}

/** The options of `createEdge`. */
export interface EdgeOptions {
  /** A Postgres URL, your own `pg.Pool`, or `{ directory }` for the embedded Postgres. */
  database: DatabaseSource;
  /** The Postgres schema. Default `serverconn`. */
  schema?: string | undefined;
  /** `host:port`, where port 0 picks a free one. Default `127.0.0.1:7400`. */
  listen?: string | undefined;
  /** Says who each caller is. Without it the edge trusts everyone, and listens on loopback only. */
  auth?: Auth | undefined;
  /** Required beyond loopback. `false` says that a proxy or a private network protects the traffic. */
  tls?: EdgeTls | false | undefined;
  /** Mail that `<client>` sends to `<server>:<client>`, as wavelength's does, goes to these mailboxes. */
  servers?: readonly string[] | undefined;
  /** The application versions to accept. Default: any but zero. */
  appVersions?: readonly number[] | undefined;
  /** Offered in the link's handshake, besides `direct` and `presence`. */
  capabilities?: readonly string[] | undefined;
  limits?: Partial<EdgeLimits> | undefined;
  /** `host:port` on which to serve Prometheus metrics, at `/metrics`. Default: none. */
  metrics?: string | undefined;
  /** Lets `metrics` be an address beyond loopback. The page has no authentication and no TLS. */
  exposeMetrics?: boolean | undefined;
  /** A pino-shaped logger. Default: warnings and errors on standard error. */
  logger?: Logger | undefined;
  /** A clock for tests. */
  clock?: Clock | undefined;
}

const pem = v.pipe(
  pemOption,
  v.transform((value): Buffer => Buffer.from(value)),
);

const tlsOption = v.lazy((value) =>
  value === false
    ? v.literal(false)
    : v.strictObject(
        { cert: pem, key: pem, ca: v.optional(pem) },
        'must be { cert, key } or false',
      ),
);

const listenOption = v.pipe(
  v.string(),
  v.check((address) => hostOf(address) !== undefined, 'must be "host:port", as in 127.0.0.1:7400'),
);

const edgeOptions = v.strictObject({
  database: databaseOption,
  schema: schemaOption,
  listen: v.optional(listenOption, '127.0.0.1:7400'),
  auth: v.optional(functionOption<Auth>()),
  tls: v.optional(tlsOption),
  servers: v.optional(v.array(mailboxOption, 'must be a list of mailboxes'), []),
  appVersions: v.optional(v.pipe(v.array(countOption()), v.nonEmpty('must not be empty'))),
  capabilities: v.optional(v.array(v.string()), []),
  limits: limitsOption,
  metrics: v.optional(listenOption),
  exposeMetrics: v.optional(v.boolean(), false),
  logger: loggerOption,
  clock: v.optional(
    v.pipe(
      methodsOption<Clock>('now', 'setTimeout', 'clearTimeout'),
      v.transform<Clock, Clock>(wholeClock),
    ),
    systemClock,
  ),
});

/** `EdgeOptions`, checked and with its defaults. */
export type EdgeSettings = v.InferOutput<typeof edgeOptions>;

function safetyProblem(settings: EdgeSettings): string | undefined {
  const { listen, auth, tls, metrics, exposeMetrics } = settings;
  if (metrics !== undefined && !exposeMetrics && !isLoopback(hostOf(metrics)!)) {
    return `Anyone who can reach ${quote(metrics)} could read the metrics. Serve them on 127.0.0.1, or set "exposeMetrics" (--expose-metrics) if the network is private.`;
  }
  const exposed = !isLoopback(hostOf(listen)!);
  if (exposed && !auth) {
    return `Without "auth" the edge trusts everyone, so it listens on loopback only, not on ${quote(listen)}. Give it auth, or listen on 127.0.0.1.`;
  }
  if (exposed && tls === undefined) {
    return `On ${quote(listen)}, tokens and mail would cross the network in the clear. Give "tls" a cert and a key, or set it to false if a proxy or a private network protects them.`;
  }
  if (auth && needsClientCertificates(auth) && !(tls && tls.ca)) {
    return `mtlsAuth needs "tls.ca", the authority that signs the clients' certificates.`;
  }
  try {
    if (tls) createSecureContext(tls);
    return undefined;
  } catch (error) {
    return `"tls" cannot be used (${messageOf(error)}). Give a certificate and its own unencrypted key.`;
  }
}

export function parseEdgeOptions(options: EdgeOptions): EdgeSettings {
  const settings = parseOptions('createEdge', edgeOptions, options);
  const problem = safetyProblem(settings);
  if (problem) throw new ServerConnError('INVALID_OPTIONS', `createEdge: ${problem}`);
  return settings;
}
