import { digest, storable } from '#base';
import { identityOf, routeOf, type Incoming } from '#wire';
import type { DeadLetterWrite } from './writes.js';

/** The dead letter for mail that came to this mailbox. */
export function letterFor(
  mailbox: string,
  { envelope, bytes }: Incoming,
  reason: string,
  message: string,
): DeadLetterWrite {
  const route = routeOf(envelope);
  return {
    id: digest(mailbox, envelope.sender, route, identityOf(envelope)),
    origin: 'ingress',
    reason,
    message: storable(message),
    place: mailbox,
    key: '',
    sender: storable(envelope.sender),
    route: storable(route),
    envelope: bytes,
  };
}
