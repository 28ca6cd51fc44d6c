import { refusesCredentials, type EdgeError } from '../errors/edge-error.js';
import type { ConnectionSettings } from '../options.js';

/** The user's functions, and a client of their own, may show something new on every try. */
const canRenew = ({ token, headers, edge }: ConnectionSettings) =>
  typeof token === 'function' ||
  headers !== undefined ||
  (typeof edge === 'object' && 'pull' in edge);

/**
 * Whether a refusal can pass, for a client that the edge has let in before. Its settings have been
 * shown to be right, so the cause is a key server, a clock or a proxy. Only credentials that have run
 * out and cannot be renewed stay wrong, and the status codes do not tell those from the rest.
 */
export const mayPass = (settings: ConnectionSettings, error: EdgeError) =>
  error.code === 'UNIMPLEMENTED' ||
  (refusesCredentials(error) && (canRenew(settings) || !error.message.includes('expired')));
