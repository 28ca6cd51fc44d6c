import type { PeerCertificate } from 'node:tls';
import { functionOption, mailboxOption } from '#base';
import * as v from 'valibot';

/** What a caller has shown. */
export interface Credentials {
  /** The mailbox that it claims to be. Nothing has checked this yet. */
  mailbox: string;
  /** For a `Send` of `mailbox.v1`: the envelope's recipient, as it was written. Otherwise undefined. */
  recipient: string | undefined;
  /** From the link's Hello, or from `authorization: Bearer` metadata. */
  token: string | undefined;
  /** Its certificate, which `tls.ca` has signed. */
  certificate: PeerCertificate | undefined;
  /**
   * Its certificate, where there is no `tls.ca`. The caller holds its private key, but nobody vouches
   * for what it says: trust only its key or its fingerprint.
   */
  unverifiedCertificate: PeerCertificate | undefined;
  /** The call's gRPC metadata, by lower-case name. */
  headers: Record<string, string>;
  /** The time on the edge's clock. */
  nowMs: number;
}

/** Whom a caller may send events and requests to. It may always answer a request. */
export type SendTo = readonly string[] | ((mailbox: string) => boolean);

export const sendToOption = v.optional(
  v.lazy((value) =>
    typeof value === 'function'
      ? functionOption<(mailbox: string) => boolean>()
      : v.array(mailboxOption, 'must be a list of mailboxes'),
  ),
);

/** What a caller may do. */
export interface Grant {
  /** The only mailbox that it may read, ack and send as. */
  mailbox: string;
  /** Default: anyone. */
  sendTo?: SendTo | undefined;
  /** When its link is ended, so that it must show its credentials again. */
  expiresAtMs?: number | undefined;
}

/**
 * Says who a caller is. To refuse it, return nothing, or throw a `StatusError` of
 * `UNAUTHENTICATED` or `PERMISSION_DENIED`. After any other error the caller tries again.
 */
export type Auth = (credentials: Credentials) => Grant | undefined | Promise<Grant | undefined>;
