import {
  atOnce,
  mailboxOption,
  messageOf,
  parseOptions,
  quote,
  StatusError,
  withDeadline,
} from '#base';
import type { Refusal } from '#wire';
import * as v from 'valibot';
import { sendToOption, type Credentials, type Grant } from './auth/auth.js';
import type { EdgeSettings } from './options.js';
import { permanent, temporary } from './refusals.js';

/** What the transport knows of a call. */
export type Call = Pick<Credentials, 'headers'> &
  Partial<Pick<Credentials, 'certificate' | 'unverifiedCertificate'>>;

/** A caller that has been let in. */
export interface Caller {
  mailbox: string;
  maySendTo: (mailbox: string) => boolean;
  expiresAtMs: number;
}

// Strict, because a misspelt `sendTo` would otherwise let the caller send to anyone.
const grantSchema = v.strictObject({
  mailbox: mailboxOption,
  sendTo: sendToOption,
  expiresAtMs: v.optional(v.number()),
});

function callerOf({ mailbox, sendTo = () => true, expiresAtMs = Infinity }: Grant): Caller {
  if (typeof sendTo !== 'function') {
    const allowed = new Set(sendTo);
    return { mailbox, expiresAtMs, maySendTo: (recipient) => allowed.has(recipient) };
  }
  const maySendTo = (recipient: string) => {
    try {
      return atOnce<unknown>('sendTo', sendTo(recipient)) === true;
    } catch {
      return false;
    }
  };
  return { mailbox, expiresAtMs, maySendTo };
}

const bearerOf = ({ headers }: Call) => /^bearer +(\S+)$/i.exec(headers.authorization ?? '')?.[1];

/** Lets a call in as the mailbox that it claims to be, or refuses it. */
export async function authenticate(
  { auth, clock, logger, limits }: EdgeSettings,
  call: Call,
  claim: Pick<Credentials, 'mailbox'> & Partial<Pick<Credentials, 'token' | 'recipient'>>,
): Promise<Caller | Refusal> {
  const { mailbox, recipient } = claim;
  if (!auth) return callerOf({ mailbox });
  const token = claim.token || bearerOf(call);
  try {
    const { headers, certificate, unverifiedCertificate } = call;
    const shown = { token, headers, certificate, unverifiedCertificate };
    const timeoutMs = limits.helloTimeoutMs;
    const late = () => new Error(`No answer within ${timeoutMs} ms.`);
    const answer = await withDeadline({ clock, timeoutMs, late }, async () =>
      auth({ mailbox, recipient, ...shown, nowMs: clock.now() }),
    );
    if (!answer) return permanent('UNAUTHENTICATED', 'The edge does not accept these credentials.');
    const caller = callerOf(parseOptions('The result of auth', grantSchema, answer));
    if (caller.expiresAtMs <= clock.now()) {
      return permanent('UNAUTHENTICATED', 'The credentials have expired.');
    }
    if (caller.mailbox === mailbox) return caller;
    const message = `The credentials are for ${quote(caller.mailbox)}, not for ${quote(mailbox)}. Correct connection.mailbox, or use its own credentials.`;
    return permanent('PERMISSION_DENIED', message);
  } catch (error) {
    const status = error instanceof StatusError && error.status;
    if (status === 'UNAUTHENTICATED' || status === 'PERMISSION_DENIED') {
      return permanent(status, messageOf(error));
    }
    const reason = token ? messageOf(error).replaceAll(token, '[token]') : messageOf(error);
    logger.warn({ error: reason }, 'The auth function failed. The caller will try again.');
    return temporary('AUTH_UNAVAILABLE', 'The edge cannot check credentials at the moment.');
  }
}
