import { contextOf, guarded, telemetry, type Operation } from '#base';
import type { Context } from '@opentelemetry/api';
import { decodeEnvelope, maxEnvelopeBytes, type Outgoing } from './envelope.js';
import { extendEnvelope } from './envelope-writer.js';
import { RpcMeta_Kind as Kind, type Envelope } from './gen/mailbox/v1/mailbox_pb.js';
import { routeName } from './method.js';

const verbs: Partial<Record<Kind, string>> = { [Kind.REQUEST]: 'call', [Kind.RESPONSE]: 'reply' };

/** An envelope at the size limit goes without, rather than be refused. */
function stamp(envelope: Outgoing, traceparent: string | undefined): void {
  if (traceparent === undefined) return;
  const bytes = extendEnvelope(envelope.bytes, { headers: { traceparent } });
  if (bytes.length <= maxEnvelopeBytes) envelope.bytes = bytes;
}

/** Begins the span of a send, and adds its `traceparent` to the envelope, in place. */
export function traceSend(envelope: Outgoing, parent?: Context): Operation | undefined {
  const sdk = telemetry();
  if (!sdk) return undefined;
  const { rpc, headers, msgId } = decodeEnvelope(envelope.bytes);
  const { kind, service, method } = rpc!;
  const details = { 'messaging.message.id': msgId, 'serverconn.recipient': envelope.recipient };
  const route = routeName(service, method);
  const operation = sdk.send(
    verbs[kind] ?? 'send',
    route,
    details,
    contextOf(headers.traceparent) ?? parent,
  );
  stamp(envelope, operation.traceparent);
  return operation;
}

/** Keeps a response in the trace of its request, in place. */
export const traceAnswer = (request: Envelope, response: Outgoing) =>
  stamp(response, telemetry()?.traceparentIn(request));

/** The edge leaves an envelope as it is, so this span is a sibling of the recipient's. */
export function traceRelay(bytes: Uint8Array, way: 'stored' | 'direct'): Operation | undefined {
  const sdk = telemetry();
  const envelope = sdk?.tracer && guarded(() => decodeEnvelope(bytes));
  return envelope && sdk.relay(envelope, way);
}
