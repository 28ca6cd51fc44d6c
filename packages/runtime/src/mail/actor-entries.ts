import type { Route } from '#connection';
import { entryFor, toBase64, type EntryMeta, type Host } from '#durable';
import { askerOf, checkName, expectsAnswer, identityOf, isRequest, routeOf } from '#protocol';
import type { ActorDelivery, Incoming } from '#protocol';
import { receiptId, type Entry } from '#store';
import { requestReceiptId, type Composer } from './composer.js';

/** What it takes to turn mail into an entry for a durable actor. */
export interface Addressees {
  host: Host;
  composer: Composer;
  routes: ReadonlyMap<string, Route>;
}

export function eventEntryFor({ host, routes }: Addressees, delivery: ActorDelivery): Entry {
  const { envelope, actor, key, event, create } = delivery;
  checkName('key', key);
  const body = host.types.get(actor)!.saveEvent(event);
  const { sender, expiresAtUnixMs } = envelope;
  const meta: EntryMeta | undefined = create ? undefined : { create: false };
  if (!isRequest(envelope)) {
    return entryFor(delivery, 'event', body, {
      sender,
      id: receiptId(identityOf(envelope)),
      meta,
    });
  }
  const route = routeOf(envelope);
  const asker = askerOf(envelope);
  checkName('reply address', asker.replyTo);
  const request = {
    asker: JSON.stringify(asker),
    expiresAt: Number(expiresAtUnixMs) || undefined,
    acknowledge: !expectsAnswer(routes.get(route)!.method),
  };
  return entryFor(delivery, 'event', body, {
    sender,
    id: requestReceiptId(route, identityOf(envelope)),
    meta: { ...meta, request },
  });
}

/** Undefined if no actor of ours made the call. */
export function responseEntryFor(
  { composer }: Addressees,
  { envelope, bytes }: Incoming,
): Entry | undefined {
  const call = composer.callIds.open(envelope.rpc!.correlationId);
  return (
    call &&
    entryFor(call, 'response', toBase64(bytes), {
      sender: envelope.sender,
      meta: { callId: call.callId },
    })
  );
}
