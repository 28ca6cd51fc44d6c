import { readFile } from 'node:fs/promises';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { ServerConnError } from '#base';
import { readAtMost } from '../text/read-at-most.js';

export interface Answer {
  status?: number;
  type: string;
  body: string | Buffer;
  headers?: Record<string, string>;
}

export const asJson = (value: unknown): Answer => ({
  type: 'application/json',
  body: JSON.stringify(value),
});

const assets = new Map([
  ['/', ['index.html', 'text/html']],
  ['/app.js', ['app.js', 'text/javascript']],
  ['/app.css', ['app.css', 'text/css']],
  ['/icon.svg', ['icon.svg', 'image/svg+xml']],
]);

export async function assetAt(path: string): Promise<Answer | undefined> {
  const [file, type] = assets.get(path) ?? [];
  if (!type) return undefined;
  return { type, body: await readFile(new URL(`../../dist/web/${file}`, import.meta.url)) };
}

/** No other site's form can send JSON, and its scripts would need a preflight that we never pass. */
export async function readJson(request: IncomingMessage, maxBytes: number): Promise<unknown> {
  if (!/^application\/json\s*(;|$)/i.test(request.headers['content-type'] ?? ''))
    throw new ServerConnError('INVALID_ARGUMENT', 'The content type must be application/json.');
  // A framework's body parser came first.
  if (request.readableEnded) return (request as { body?: unknown }).body;
  // The rest of a refused body is thrown away, with the socket left open for the refusal.
  const chunks = request.iterator({ destroyOnReturn: false });
  const body = await readAtMost(chunks, maxBytes, 'The request').finally(() => request.resume());
  try {
    return JSON.parse(body.toString());
  } catch {
    throw new ServerConnError('INVALID_ARGUMENT', 'The request is not JSON.');
  }
}

const statuses: Record<string, number> = {
  INVALID_ARGUMENT: 400,
  INVALID_OPTIONS: 400,
  NOT_STORABLE: 400,
  UNAUTHENTICATED: 401,
  FORBIDDEN: 403,
  NOT_FOUND: 404,
  FAILED_PRECONDITION: 409,
  NOTHING_TO_SKIP: 409,
  TOO_LARGE: 413,
  TOO_MANY_GUESSES: 429,
};

export const refusal = ({ code, message }: ServerConnError): Answer => ({
  ...asJson({ code, message }),
  status: statuses[code] ?? 503,
  headers:
    code === 'UNAUTHENTICATED'
      ? { 'www-authenticate': 'Basic realm="serverconn", charset="UTF-8"' }
      : {},
});

const securityHeaders = {
  'content-security-policy': [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
  ].join('; '),
  'x-content-type-options': 'nosniff',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'same-origin',
  'cache-control': 'no-store',
};

export function respond(response: ServerResponse, { status = 200, type, body, headers }: Answer) {
  if (response.headersSent) return;
  response
    .writeHead(status, { ...securityHeaders, 'content-type': `${type}; charset=utf-8`, ...headers })
    .end(body);
}
