import { checkName, groupBy, nameProblem, quote, scopedId } from '#base';
import { durableCorrelationPrefix } from '#connection';
import type { ActorDelivery, Decision, Route } from '#connection';
import { entryFor, toBase64, type Entry, type EntryMeta, type Host } from '#durable';
import { findNamedCalls, type Store } from '#store';
import { askerOf, expectsAnswer, identityOf, isRequest, routeOf } from '#wire';
import type { Incoming, Stamp } from '#wire';
import { requestReceiptId, type EnvelopeMaker } from './envelope-maker.js';

/** What it takes to turn mail into an entry for a durable actor. */
export interface Addressees {
  store: Store;
  stamp: Stamp;
  host: Host;
  envelopeMaker: EnvelopeMaker;
  routes: ReadonlyMap<string, Route>;
}

export function eventEntryFor({ host, routes, stamp }: Addressees, delivery: ActorDelivery): Entry {
  const { envelope, actor, key, event, create } = delivery;
  checkName('key', key);
  const body = host.types.get(actor)!.saveEvent(event);
  const { sender, expiresAtUnixMs } = envelope;
  const meta: EntryMeta | undefined = create ? undefined : { create: false };
  const route = routeOf(envelope);
  if (!isRequest(envelope)) {
    return entryFor(delivery, 'event', body, {
      sender,
      id: scopedId(identityOf(envelope), route),
      meta,
    });
  }
  const asker = { ...askerOf(envelope), mailbox: stamp.mailbox };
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

/** The sealed ids of the calls that chose each correlation id. */
type NamedCalls = ReadonlyMap<string, { sealed: string }[]>;

const correlationIdOf = ({ envelope }: Incoming) => envelope.rpc!.correlationId;

/** Undefined, with no query, for the usual batch in which no response needs it. */
export function namedCallsFor(
  { store, stamp }: Addressees,
  decisions: readonly Decision[],
): Promise<NamedCalls> | undefined {
  const ids = decisions
    .filter(({ kind }) => kind === 'response')
    .map(correlationIdOf)
    .filter((id) => !id.startsWith(durableCorrelationPrefix) && !nameProblem(id));
  if (ids.length === 0) return undefined;
  return findNamedCalls(store.sql, stamp.mailbox, ids, store.clock.now()).then((calls) =>
    groupBy(calls, ({ correlationId }) => correlationId),
  );
}

/** None if no actor of ours made the call. An actor drops those for calls that it has closed. */
export function responseEntriesFor(
  { envelopeMaker }: Addressees,
  response: Incoming,
  named: NamedCalls | undefined,
): Entry[] {
  const id = correlationIdOf(response);
  const found = id.startsWith(durableCorrelationPrefix) ? [{ sealed: id }] : (named?.get(id) ?? []);
  const calls = found.flatMap(({ sealed }) => envelopeMaker.callIds.open(sealed) ?? []);
  if (calls.some(({ actor, key }) => actor !== calls[0]!.actor || key !== calls[0]!.key)) {
    throw new Error(
      `Several actors have made calls with the correlationId ${quote(id)}, so this response could be for any of them. Give each its own.`,
    );
  }
  return calls.map((call) =>
    entryFor(call, 'response', toBase64(response.bytes), {
      sender: response.envelope.sender,
      meta: { callId: call.callId },
    }),
  );
}
