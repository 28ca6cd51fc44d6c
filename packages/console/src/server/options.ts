import type { IncomingMessage } from 'node:http';
import { functionOption, loggerOption, type Logger } from '#base';
import { databaseOption, schemaOption, type DatabaseSource } from '#store';
import * as v from 'valibot';

/** A runtime, whose database the console shares, or a database. */
export type ConsoleSource =
  | { runtime: { start(): Promise<void> } }
  | { database: DatabaseSource; schema?: string | undefined };

/** Says whether a request may read and change everything. Only `true` admits it. */
export type ConsoleAuth = (request: IncomingMessage) => boolean | Promise<boolean>;

/** The options of `createConsole`. */
export interface ConsoleOptions {
  /** The path under which it is mounted, such as `/ops`. Default: the root. */
  basePath?: string | undefined;
  /** A password for HTTP Basic, or your own check. Without it, only loopback is served. */
  auth?: { password: string } | ConsoleAuth | undefined;
  /** The host names under which it is reached, besides `localhost` and IP addresses. Needs `auth`. */
  hosts?: readonly string[] | undefined;
  /** A tsconfig file or its folder, for a graph drawn from the source. Needs `ts-morph`. */
  project?: string | undefined;
  /** Hears of unexpected errors. */
  logger?: Logger | undefined;
}

export const databaseSource = v.strictObject({ database: databaseOption, schema: schemaOption });

const password = v.strictObject({
  password: v.pipe(v.string(), v.minLength(12, 'must be at least 12 characters long')),
});

export const consoleOptions = v.pipe(
  v.strictObject({
    basePath: v.optional(
      v.pipe(
        v.string(),
        v.regex(/^(\/[\w.~-]+)*\/?$/, 'must be a path such as /ops'),
        v.transform((path) => path.replace(/\/$/, '')),
      ),
      '',
    ),
    auth: v.optional(
      v.lazy((auth) => (typeof auth === 'function' ? functionOption<ConsoleAuth>() : password)),
    ),
    hosts: v.optional(
      v.array(
        v.pipe(
          v.string(),
          v.regex(/^[\w.-]+$/, 'must be a host name, without a port'),
          v.toLowerCase(),
        ),
      ),
      [],
    ),
    project: v.optional(v.string()),
    logger: loggerOption,
  }),
  v.check(
    ({ auth, hosts }) => auth !== undefined || hosts.length === 0,
    'has "hosts" and no "auth". Without authentication the console serves loopback only',
  ),
);

export type ConsoleSettings = v.InferOutput<typeof consoleOptions>;
