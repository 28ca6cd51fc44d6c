import { context, diag, SpanStatusCode, trace } from '@opentelemetry/api';
import type { Attributes, Context, Span, SpanKind, Tracer } from '@opentelemetry/api';
import { fieldOf, ServerConnError, StatusError } from '../errors.js';
import type { Measures } from './instruments.js';
import { traceparentOf } from './traceparent.js';

export interface Description {
  name: string;
  kind: SpanKind;
  parent: Context;
  /** For the span and the metrics, so each has few values, and no peer chooses them. */
  labels: Attributes;
  /** For the span alone. */
  details: Attributes;
}

/** Samplers and span processors are the user's code, and must not fail a step or a commit. */
export function guarded<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    diag.error('xstate-serverconn could not record telemetry.', error);
    return undefined;
  }
}

/** One span with its measures. If it is never ended, nothing of it is exported or counted. */
export class Operation {
  readonly context: Context;
  readonly #span: Span | undefined;
  readonly #labels: Attributes;
  readonly #measures: Measures | undefined;
  readonly #began = performance.now();

  constructor(description: Description, tracer?: Tracer, measures?: Measures) {
    const { name, kind, parent, labels, details } = description;
    const attributes = { ...labels, ...details };
    this.#span = tracer && guarded(() => tracer.startSpan(name, { kind, attributes }, parent));
    this.context = this.#span ? trace.setSpan(parent, this.#span) : parent;
    this.#labels = labels;
    this.#measures = measures;
  }

  /** Undefined where only metrics are collected. */
  get traceparent(): string | undefined {
    return this.#span && traceparentOf(this.context);
  }

  describe(details: Attributes): void {
    this.#span?.setAttributes(details);
  }

  /** Records the kind of error and never its message, which may quote a payload. */
  fail(error: unknown): void {
    const name = fieldOf(fieldOf(error, 'constructor'), 'name') as string | undefined;
    const type = error instanceof StatusError ? error.status : name || '_OTHER';
    const code = error instanceof ServerConnError ? error.code : undefined;
    this.#labels['error.type'] = type;
    this.describe({ 'error.type': type, 'serverconn.error.code': code });
    this.#span?.setStatus({ code: SpanStatusCode.ERROR });
  }

  end(): void {
    guarded(() => {
      this.#measures?.count.add(1, this.#labels);
      this.#measures?.duration.record((performance.now() - this.#began) / 1000, this.#labels);
      this.#span?.end();
    });
  }

  endWith(outcome: Promise<unknown>): void {
    outcome.then(
      () => this.end(),
      (error: unknown) => {
        this.fail(error);
        this.end();
      },
    );
  }

  /** Runs the work with this span active, and ends with it. */
  run<T>(work: () => T | Promise<T>): Promise<T> {
    const outcome = context.with(this.context, async () => work());
    this.endWith(outcome);
    return outcome;
  }
}
