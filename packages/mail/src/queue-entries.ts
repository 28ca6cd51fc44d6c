import { digest, receiptId, scopedId } from '#base';
import type { Route } from '#connection';
import { toBase64, type Entry } from '#durable';
import { queueName } from '#store';
import { identityOf, isRequest, type Incoming } from '#wire';

const routeQueue = (mailbox: string, { method }: Route) => queueName('route', mailbox, method.name);

/** The inbox queue in which a route's events wait. */
export function eventQueueOf(mailbox: string, route: Route): string {
  if (route.kind === 'actor') return route.actor;
  return route.kind === 'live'
    ? queueName('live', mailbox, route.systemId)
    : routeQueue(mailbox, route);
}

/** The inbox queues in which a route's mail waits. A durable actor has its own. */
export function queuesOf(mailbox: string, route: Route): string[] {
  if (route.kind === 'actor') return [];
  return [...new Set([routeQueue(mailbox, route), eventQueueOf(mailbox, route)])];
}

/**
 * Entries of one key are served in order, and keys side by side. So each request has a key of its
 * own, a handler's events have their sender's, and all of a live actor's events share one.
 */
export function queueEntryFor(mailbox: string, route: Route, { envelope, bytes }: Incoming): Entry {
  const { sender, rpc } = envelope;
  const common = {
    queue: routeQueue(mailbox, route),
    sender,
    ticket: null,
    body: toBase64(bytes),
    meta: null,
  };
  if (isRequest(envelope)) {
    return {
      ...common,
      kind: 'request',
      key: digest(sender, identityOf(envelope), rpc!.correlationId),
      id: null,
    };
  }
  const id = identityOf(envelope);
  // A handler's queue has only one method, and a live actor's has several.
  return route.kind === 'live'
    ? {
        ...common,
        kind: 'event',
        queue: eventQueueOf(mailbox, route),
        key: 'all',
        id: scopedId(id, route.method.name),
      }
    : { ...common, kind: 'event', key: sender, id: receiptId(id) };
}
