import type { IncomingMessage } from 'node:http';
import { isIP } from 'node:net';
import { hostOf, isLoopback, ServerConnError } from '#base';
import type { ConsoleAuth, ConsoleSettings } from './options.js';
import { passwordCheck } from './password.js';

const forbidden = (message: string) => new ServerConnError('FORBIDDEN', message);

/** A proxy on this machine makes every visitor look local. */
const proxyHeaders = ['forwarded', 'x-forwarded-for', 'x-forwarded-host', 'x-real-ip', 'via'];

function checkLocal({ socket, headers }: IncomingMessage): void {
  if (isLoopback(socket.remoteAddress ?? '') && !proxyHeaders.some((name) => name in headers))
    return;
  throw forbidden(
    'Without authentication the console serves only its own machine, and no proxy. Give it "auth".',
  );
}

/** A stranger's name that resolves to our address would make the stranger's page our origin. */
function checkHost({ headers }: IncomingMessage, { auth, hosts }: ConsoleSettings): void {
  const given = (headers.host ?? '').toLowerCase();
  const host = hostOf(given) ?? given;
  if (isLoopback(host) || hosts.includes(host)) return;
  if (auth && isIP(host.replace(/^\[|\]$/g, '')) !== 0) return;
  throw forbidden(
    'The console does not answer to this host name. Use localhost, or list it in "hosts" (--host).',
  );
}

/** Another site may link to a page, and do nothing else. */
function checkOrigin({ headers, method }: IncomingMessage, isPage: boolean): void {
  const { origin, host, 'sec-fetch-site': site = 'none' } = headers;
  const ours = origin === undefined || origin === `http://${host}` || origin === `https://${host}`;
  if (ours && (site === 'none' || site === 'same-origin' || (isPage && method === 'GET'))) return;
  throw forbidden('The console takes no requests from other origins.');
}

type Check = (request: IncomingMessage) => void | Promise<void>;

const ownCheck =
  (auth: ConsoleAuth): Check =>
  async (request) => {
    const verdict: unknown = await auth(request);
    if (verdict !== true) throw forbidden('You may not use this console.');
  };

/** Makes the function that rejects unless a request may be served. */
export function createGuard(settings: ConsoleSettings) {
  const { auth } = settings;
  const authenticate: Check | undefined =
    typeof auth === 'function' ? ownCheck(auth) : auth && passwordCheck(auth.password);
  return async (request: IncomingMessage, isPage: boolean): Promise<void> => {
    if (!auth) checkLocal(request);
    checkHost(request, settings);
    checkOrigin(request, isPage);
    await authenticate?.(request);
  };
}
