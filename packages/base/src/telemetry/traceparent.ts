import { isSpanContextValid, ROOT_CONTEXT, trace, type Context } from '@opentelemetry/api';

// Not the application's propagator, which may add baggage: that would be stored, and sent to peers.
const form = /^00-([\da-f]{32})-([\da-f]{16})-([\da-f]{2})$/;

/** The W3C `traceparent` of the context's span, if it has one. */
export function traceparentOf(context: Context): string | undefined {
  const span = trace.getSpanContext(context);
  if (!span || !isSpanContextValid(span)) return undefined;
  return `00-${span.traceId}-${span.spanId}-${span.traceFlags.toString(16).padStart(2, '0')}`;
}

/** Undefined for a `traceparent` that is missing or malformed. */
export function contextOf(traceparent: string | undefined): Context | undefined {
  const [, traceId = '', spanId = '', flags = ''] = form.exec(traceparent ?? '') ?? [];
  const span = { traceId, spanId, traceFlags: Number.parseInt(flags, 16), isRemote: true };
  return isSpanContextValid(span) ? trace.setSpanContext(ROOT_CONTEXT, span) : undefined;
}
