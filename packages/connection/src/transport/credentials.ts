import { messageOf } from '#base';
import { extendEnvelope, type Outgoing } from '#wire';
import { EdgeError } from '../errors/edge-error.js';
import type { ConnectionSettings } from '../options.js';

export type Headers = Record<string, string>;

/** A failure here may pass, as when the service that issues tokens is down, so it is retried. */
async function ask<T>(option: string, source: () => T | Promise<T>): Promise<T> {
  try {
    return await source();
  } catch (cause) {
    const message = `connection.${option} failed: ${messageOf(cause)}.`;
    throw new EdgeError('CREDENTIALS_FAILED', message, { cause });
  }
}

export const fetchToken = ({ token }: ConnectionSettings): Promise<string | undefined> =>
  ask('token', async () => {
    if (token === undefined) return undefined;
    const fetched = typeof token === 'function' ? await token() : token;
    if (typeof fetched !== 'string') throw new Error('it must give a string');
    // One that was read from a file ends in a newline, which gRPC metadata cannot hold.
    return fetched.trim();
  });

export const fetchHeaders = ({ headers }: ConnectionSettings, recipient: string) =>
  ask('headers', async (): Promise<Headers> => {
    const fetched = { ...(await headers?.({ recipient })) };
    if (Object.values(fetched).every((value) => typeof value === 'string')) return fetched;
    throw new Error('every header must be a string');
  });

/** Asks once for each recipient. */
export async function withHeaders(settings: ConnectionSettings, batch: readonly Outgoing[]) {
  const recipients = [...new Set(batch.map(({ recipient }) => recipient))];
  const headers = new Map(
    await Promise.all(
      recipients.map(async (to) => [to, await fetchHeaders(settings, to)] as const),
    ),
  );
  return batch.map(({ recipient, bytes }) => ({
    recipient,
    bytes: extendEnvelope(bytes, { headers: headers.get(recipient) }),
  }));
}
