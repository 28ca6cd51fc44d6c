import type { Any } from '@bufbuild/protobuf/wkt';

/**
 * What became of the work behind an error: `'not-applied'` is safe to retry, `'unknown'` only with
 * the same id or idempotency key, and `'failed'` is a definite answer.
 */
export type Outcome = 'unknown' | 'not-applied' | 'failed';

/** The base of every error that this package throws. */
export class ServerConnError extends Error {
  override name = 'ServerConnError';
  /** A stable name for the cause, such as `INVALID_OPTIONS`. */
  readonly code: string;
  readonly outcome: Outcome;

  constructor(code: string, message: string, options: { outcome?: Outcome; cause?: unknown } = {}) {
    super(message, options);
    this.code = code;
    this.outcome = options.outcome ?? 'not-applied';
  }

  /** User code can throw anything, and for a revoked Proxy the built-in `instanceof` throws too. */
  static override [Symbol.hasInstance](value: unknown): boolean {
    return unlessThrown(() => Function.prototype[Symbol.hasInstance].call(this, value)) ?? false;
  }
}

export const stoppedError = (outcome: Outcome = 'not-applied') =>
  new ServerConnError('STOPPED', 'The runtime has stopped.', { outcome });

/** The caller stopped waiting. The work may have been done. */
export class RequestTimeoutError extends ServerConnError {
  override name = 'RequestTimeoutError';

  constructor(message: string, options: { cause?: unknown } = {}) {
    super('REQUEST_TIMEOUT', message, { ...options, outcome: 'unknown' });
  }
}

/** `maxInFlightRequests` calls were already pending. Nothing was sent. */
export class TooManyPendingRequestsError extends ServerConnError {
  override name = 'TooManyPendingRequestsError';

  constructor(message: string) {
    super('TOO_MANY_PENDING_REQUESTS', message);
  }
}

/** No transition of the actor's current state takes the event. */
export class EventNotAcceptedError extends ServerConnError {
  override name = 'EventNotAcceptedError';

  constructor(message: string) {
    super('EVENT_NOT_ACCEPTED', message);
  }
}

/** gRPC's failure statuses, in the order of their numbers, from 1. */
export const statusNames = [
  'CANCELLED',
  'UNKNOWN',
  'INVALID_ARGUMENT',
  'DEADLINE_EXCEEDED',
  'NOT_FOUND',
  'ALREADY_EXISTS',
  'PERMISSION_DENIED',
  'RESOURCE_EXHAUSTED',
  'FAILED_PRECONDITION',
  'ABORTED',
  'OUT_OF_RANGE',
  'UNIMPLEMENTED',
  'INTERNAL',
  'UNAVAILABLE',
  'DATA_LOSS',
  'UNAUTHENTICATED',
] as const;

/** A gRPC failure status, by name. */
export type StatusName = (typeof statusNames)[number];

/** The other side's answer to a request that failed. Handlers throw it. */
export class StatusError extends ServerConnError {
  override name = 'StatusError';
  readonly status: StatusName;
  readonly details: readonly Any[];

  constructor(status: StatusName, message: string, details: readonly Any[] = []) {
    if (!statusNames.includes(status)) {
      throw new ServerConnError(
        'INVALID_ARGUMENT',
        `${quote(String(status))} is not a gRPC status. Use one of ${statusNames.join(', ')}.`,
      );
    }
    super(status, message, { outcome: status === 'DEADLINE_EXCEEDED' ? 'unknown' : 'failed' });
    this.status = status;
    this.details = details;
  }
}

/** Users' text inside a message: shortened, and with control characters escaped. */
export function quote(text: string): string {
  return JSON.stringify(text.length > 200 ? `${text.slice(0, 200)}…` : text).replace(
    /[\u007f-\u009f]/g,
    (control) => `\\u00${control.charCodeAt(0).toString(16)}`,
  );
}

function unlessThrown<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** A property of whatever was thrown. Undefined if reading it throws. */
export const fieldOf = (error: unknown, name: string): unknown =>
  unlessThrown(() => (Object(error) as Record<string, unknown>)[name]);

/** The message of whatever was thrown. It never throws itself. */
export function messageOf(error: unknown): string {
  // Node's AggregateError, for a host with several addresses, has a code and no message.
  const texts = [fieldOf(error, 'message'), fieldOf(error, 'code')];
  return (
    texts.find((text): text is string => typeof text === 'string' && text !== '') ??
    unlessThrown(() => String(error)) ??
    'A value with no string form was thrown.'
  );
}
