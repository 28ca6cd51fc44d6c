import { StatusError, type StatusName } from '#base';
import type { Incoming } from '#wire';
import type { Rejection, RejectionReason } from '../seams/intake.js';

/** All that a sender is told. */
const statuses: Record<RejectionReason, [StatusName, string]> = {
  UNDECODABLE: ['INVALID_ARGUMENT', 'The request could not be decoded.'],
  NO_KIND: ['INVALID_ARGUMENT', 'The envelope has no kind.'],
  UNROUTED: [
    'UNIMPLEMENTED',
    'The recipient has no route for this method. Add one to its "routes", or check `to`.',
  ],
  ADAPTER_FAILED: [
    'INTERNAL',
    "The route's key or event failed. The recipient's dead letters have the cause.",
  ],
  VERSION_MISMATCH: ['FAILED_PRECONDITION', 'The recipient does not read this version.'],
  SENDER_REFUSED: ['PERMISSION_DENIED', 'The recipient does not accept this sender.'],
};

export const statusFor = (reason: RejectionReason) => new StatusError(...statuses[reason]);

export function rejection(
  { envelope, bytes }: Incoming,
  reason: RejectionReason,
  message: string,
  status = statusFor(reason),
): Rejection {
  return { kind: 'rejection', envelope, bytes, reason, message, status };
}
