import type { IncomingMessage, ServerResponse } from 'node:http';
import { messageOf, parseOptions, ServerConnError, type Logger } from '#base';
import { inspection, openDatabase, Sql } from '#store';
import { maxEventBytes, notFound, requireSchema, type Context } from '../operations/index.js';
import { createApi } from './api.js';
import { createGuard } from './guards.js';
import { asJson, assetAt, readJson, refusal, respond, type Answer } from './http.js';
import {
  consoleOptions,
  databaseSource,
  type ConsoleOptions,
  type ConsoleSource,
} from './options.js';

/** A request handler for `http.createServer`, Express and the like. */
export interface ConsoleHandler {
  /** A request outside `basePath` goes to `next`, or without one gets a 404. */
  (request: IncomingMessage, response: ServerResponse, next?: () => void): void;
  /** Closes the database, if the console opened it. */
  close(): Promise<void>;
}

function open(source: ConsoleSource, logger: Logger) {
  if (!('runtime' in Object(source))) {
    const { database, schema } = parseOptions('createConsole', databaseSource, source);
    const sql = new Sql(openDatabase(database, { logger }), schema);
    return { context: { sql }, check() {}, close: () => sql.database.close() };
  }
  const { runtime } = source as { runtime?: { [inspection.inspectable]?: inspection.Inspectable } };
  const lent = runtime?.[inspection.inspectable];
  if (!lent) {
    const message = 'createConsole: "runtime" must be the result of createRuntime.';
    throw new ServerConnError('INVALID_OPTIONS', message);
  }
  const context = { sql: lent.sql, self: lent.memberId };
  return { context, check: () => lent.assertUsable(), close: async () => {} };
}

type Endpoints = Record<string, (context: Context, input: never) => Promise<unknown>>;

/** Makes the web console. It checks the options at once, and does no I/O until a request comes. */
export function createConsole(source: ConsoleSource, options: ConsoleOptions = {}): ConsoleHandler {
  const settings = parseOptions('createConsole', consoleOptions, options);
  const { basePath, logger } = settings;
  const opened = open(source, logger);
  const { reads, writes } = createApi(settings.project);
  const admit = createGuard(settings);
  let hasSchema = false;

  async function answer(request: IncomingMessage, path: string, query: string): Promise<Answer> {
    await admit(request, path === '' || path === '/');
    // The page's links are relative, so its address must end in a slash.
    if (path === '') {
      const location = `./${basePath.slice(basePath.lastIndexOf('/') + 1)}/`;
      return { status: 307, type: 'text/plain', body: '', headers: { location } };
    }
    const reading = request.method === 'GET' || request.method === 'HEAD';
    const asset = reading ? await assetAt(path) : undefined;
    if (asset) return asset;

    const endpoints: Endpoints = reading ? reads : request.method === 'POST' ? writes : {};
    const name = /^\/api\/(\w+)$/.exec(path)?.[1] ?? '';
    if (!Object.hasOwn(endpoints, name)) throw notFound('The console has no such page.');
    const input = reading
      ? Object.fromEntries(new URLSearchParams(query))
      : await readJson(request, maxEventBytes);
    opened.check();
    if (!hasSchema) await requireSchema(opened.context);
    hasSchema = true;
    return asJson(await endpoints[name]!(opened.context, input as never));
  }

  function explain(error: unknown): Answer {
    if (error instanceof ServerConnError) return refusal(error);
    logger.error({ error: messageOf(error) }, 'The console could not answer a request.');
    return {
      ...asJson({ code: 'INTERNAL', message: 'The console failed. Its log says why.' }),
      status: 500,
    };
  }

  const handler = (request: IncomingMessage, response: ServerResponse, next?: () => void) => {
    // Express takes the mount path off `url`.
    const { originalUrl, url = '' } = request as IncomingMessage & { originalUrl?: string };
    const [, path = '', query = ''] = /^([^?]*)\??(.*)$/s.exec(
      basePath ? (originalUrl ?? url) : url,
    )!;
    if (path !== basePath && !path.startsWith(`${basePath}/`))
      return next ? next() : respond(response, refusal(notFound('The console has no such page.')));
    answer(request, path.slice(basePath.length), query)
      .catch(explain)
      .then((result) => respond(response, result))
      .catch(() => response.destroy());
  };
  return Object.assign(handler, { close: opened.close });
}
