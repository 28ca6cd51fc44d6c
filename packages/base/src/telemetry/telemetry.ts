import { context, ROOT_CONTEXT, SpanKind } from '@opentelemetry/api';
import type { Attributes, Context, Tracer } from '@opentelemetry/api';
import type { Instruments } from './instruments.js';
import { guarded, Operation } from './operation.js';
import { contextOf, traceparentOf } from './traceparent.js';

interface Actor {
  actor: string;
  key: string;
}

interface Received {
  sender: string;
  headers: Record<string, string>;
}

const system = { 'messaging.system': 'serverconn' };

/** Every span and metric, named by OpenTelemetry's conventions for messaging. */
export class Telemetry {
  constructor(
    readonly tracer: Tracer | undefined,
    readonly instruments: Instruments | undefined,
  ) {}

  send(verb: string, destination: string, details: Attributes, parent = context.active()) {
    return this.#begin('send', verb, destination, parent, details);
  }

  sendToActor(verb: string, { actor, key }: Actor, parent = context.active()): Operation {
    return this.#begin('send', verb, actor, parent, { 'serverconn.actor.key': key });
  }

  step({ actor, key }: Actor, parent: Context): Operation {
    return this.#begin('process', 'step', actor, parent, { 'serverconn.actor.key': key });
  }

  /** For a handler or a live actor. `route` is one that this process has registered. */
  process(route: string, { sender, headers }: Received): Operation {
    const parent = this.contextOf(headers.traceparent);
    return this.#begin('process', 'process', route, parent, { 'serverconn.sender': sender });
  }

  relay({ headers, sender, recipient }: Received & { recipient: string }, way: string) {
    const parent = contextOf(headers.traceparent);
    if (!parent) return undefined;
    const labels = { ...system, 'messaging.operation.name': 'relay', 'serverconn.relay': way };
    const details = { 'serverconn.sender': sender, 'serverconn.recipient': recipient };
    return new Operation(
      { name: 'relay', kind: SpanKind.SERVER, parent, labels, details },
      this.tracer,
    );
  }

  notice(type: string): void {
    guarded(() => this.instruments?.notices.add(1, { 'serverconn.notice.type': type }));
  }

  /** Never the active context, which in a shared loop is that of whoever happened to wake it. */
  contextOf(traceparent: string | undefined): Context {
    return contextOf(traceparent) ?? ROOT_CONTEXT;
  }

  traceparentIn({ headers }: Received): string | undefined {
    return this.tracer && traceparentOf(this.contextOf(headers.traceparent));
  }

  activeTraceparent(): string | undefined {
    return this.tracer && traceparentOf(context.active());
  }

  bind<F extends (...args: never[]) => unknown>(work: F, to: Context = ROOT_CONTEXT): F {
    return context.bind(to, work);
  }

  #begin(
    type: 'send' | 'process',
    verb: string,
    destination: string,
    parent: Context,
    details: Attributes,
  ): Operation {
    const labels = {
      ...system,
      'messaging.operation.type': type,
      'messaging.operation.name': verb,
      'messaging.destination.name': destination,
    };
    const kind = type === 'send' ? SpanKind.PRODUCER : SpanKind.CONSUMER;
    return new Operation(
      { name: `${verb} ${destination}`, kind, parent, labels, details },
      this.tracer,
      this.instruments?.[type],
    );
  }
}
