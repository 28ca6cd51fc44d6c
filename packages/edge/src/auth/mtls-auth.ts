import { mailboxProblem, parseOptions, StatusError } from '#base';
import * as v from 'valibot';
import { sendToOption, type Auth, type SendTo } from './auth.js';

const made = new WeakSet<Auth>();

export const needsClientCertificates = (auth: Auth) => made.has(auth);

/** Accepts client certificates that `tls.ca` has signed. The common name is the mailbox. */
export function mtlsAuth(options: { sendTo?: SendTo | undefined } = {}): Auth {
  const { sendTo } = parseOptions('mtlsAuth', v.strictObject({ sendTo: sendToOption }), options);
  const auth: Auth = ({ certificate }) => {
    const mailbox = certificate?.subject?.CN;
    if (!certificate || typeof mailbox !== 'string' || mailboxProblem(mailbox)) {
      const message = 'The edge needs a client certificate whose one common name is a mailbox.';
      throw new StatusError('UNAUTHENTICATED', message);
    }
    return { mailbox, sendTo, expiresAtMs: Date.parse(certificate.valid_to) };
  };
  made.add(auth);
  return auth;
}
