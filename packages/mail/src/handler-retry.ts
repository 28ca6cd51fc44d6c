import {
  backoffMs,
  countOption,
  defaultBackoff,
  durationOption,
  messageOf,
  spanOption,
  StatusError,
  storable,
} from '#base';
import type { StatusName } from '#base';
import type { HandlerFault } from '#store';
import { wasReceived } from '#wire';
import * as v from 'valibot';
import { killedProcess } from './supervisor.js';

const dayMs = 86_400_000;

/** Given `attempts`, only that count ends the tries, unless a time is given too. */
export const handlerRetryOption = v.pipe(
  v.optional(
    v.strictObject({
      attempts: v.optional(countOption()),
      timeoutMs: v.optional(spanOption),
      retryBaseMs: v.optional(durationOption),
      retryMaxMs: v.optional(durationOption),
    }),
    {},
  ),
  v.transform(({ attempts, timeoutMs, retryBaseMs, retryMaxMs }) => ({
    attempts: attempts ?? Infinity,
    timeoutMs: timeoutMs ?? (attempts ? Infinity : dayMs),
    retryBaseMs: retryBaseMs ?? defaultBackoff.retryBaseMs,
    retryMaxMs: retryMaxMs ?? (attempts ? defaultBackoff.retryMaxMs : 60_000),
  })),
);

export type HandlerRetry = v.InferOutput<typeof handlerRetryOption>;

/** The statuses with which a service judges a request. The others tell of its own trouble. */
const verdicts: readonly StatusName[] = [
  'INVALID_ARGUMENT',
  'NOT_FOUND',
  'ALREADY_EXISTS',
  'FAILED_PRECONDITION',
  'OUT_OF_RANGE',
];

/**
 * A handler throws a `StatusError` to refuse its event for good. One that only passes through it,
 * from a call to a service that is down or overloaded, is an outage like any other. So is its own
 * `RESOURCE_EXHAUSTED`, which asks for a later try.
 */
const isRefusal = (error: unknown) =>
  error instanceof StatusError &&
  error.status !== 'RESOURCE_EXHAUSTED' &&
  (!wasReceived(error) || verdicts.includes(error.status));

/** What to store on an event whose handler has just thrown. Undefined if it is to be given up. */
export function nextFault(
  retry: HandlerRetry,
  previous: HandlerFault | null | undefined,
  error: unknown,
  now: number,
): HandlerFault | undefined {
  const failures = (previous?.failures ?? 0) + 1;
  const failingSince = previous?.failingSince ?? now;
  const deadline = failingSince + retry.timeoutMs;
  const failure = storable(messageOf(error));
  if (killedProcess(error)) return { failure, failures, failingSince, retryAt: null };
  if (isRefusal(error) || failures >= retry.attempts || now >= deadline) return undefined;
  const retryAt = Math.ceil(Math.min(now + backoffMs(failures, retry), deadline));
  return { failure, failures, failingSince, retryAt };
}
