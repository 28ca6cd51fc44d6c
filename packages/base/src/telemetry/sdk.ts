import { createNoopMeter, metrics, trace } from '@opentelemetry/api';
import type { MeterProvider, TracerProvider } from '@opentelemetry/api';
import { createInstruments } from './instruments.js';
import { Telemetry } from './telemetry.js';

/** The API's global provider is always this proxy. It has no tracer to give until an SDK is set. */
interface Proxy extends TracerProvider {
  getDelegate(): TracerProvider;
  getDelegateTracer(name: string): Telemetry['tracer'];
}

const scope = 'xstate-serverconn';

let tracers: TracerProvider | undefined;
let meters: MeterProvider | undefined;
let current: Telemetry | undefined;

/**
 * Undefined while no OpenTelemetry SDK is registered. Write `telemetry()?.step(...)`, which then
 * costs two look-ups and does not evaluate its arguments.
 */
export function telemetry(): Telemetry | undefined {
  const proxy = trace.getTracerProvider() as Proxy;
  if (proxy.getDelegate() === tracers && metrics.getMeterProvider() === meters) return current;
  tracers = proxy.getDelegate();
  meters = metrics.getMeterProvider();
  const tracer = proxy.getDelegateTracer(scope);
  const meter = meters.getMeter(scope);
  const instruments = meter === createNoopMeter() ? undefined : createInstruments(meter);
  current = tracer || instruments ? new Telemetry(tracer, instruments) : undefined;
  return current;
}
