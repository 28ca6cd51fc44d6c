import { fieldOf, messageOf, quote, ServerConnError, statusNames, type Refusal } from '#protocol';

/** The edge refused something, or could not be heard. */
export class EdgeError extends ServerConnError implements Refusal {
  readonly permanent: boolean;

  constructor(code: string, message: string, { permanent = false, cause }: Details = {}) {
    super(code, message, { cause });
    this.permanent = permanent;
  }
}

interface Details {
  permanent?: boolean;
  cause?: unknown;
}

export const refusalError = ({ code, message, permanent }: Refusal) =>
  new EdgeError(code, `The edge refused, with ${quote(code)}: ${quote(message)}.`, { permanent });

/** Names the error of a gRPC client, ours or the user's, by its status. */
export function asEdgeError(error: unknown): EdgeError {
  if (error instanceof EdgeError) return error;
  const code = fieldOf(error, 'code');
  const status = statusNames.find((name, index) => code === name || code === index + 1);
  const message = `The call to the edge failed: ${quote(messageOf(error))}.`;
  return new EdgeError(status ?? 'UNAVAILABLE', message, { cause: error });
}

export const refusesCredentials = ({ code }: Refusal) =>
  code === 'UNAUTHENTICATED' || code === 'PERMISSION_DENIED';

export const withPermanence = ({ code, message, cause }: EdgeError, permanent: boolean) =>
  new EdgeError(code, message, { permanent, cause });

export const timeoutError = (what: string, setting: string, timeoutMs: number) =>
  new EdgeError('EDGE_TIMEOUT', `${what} within ${timeoutMs} ms (connection.${setting}).`);

export const closedError = () => new EdgeError('UNAVAILABLE', 'The connection to the edge ended.');
