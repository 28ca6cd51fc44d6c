import { backoffMs, messageOf } from '#protocol';
import { storable, type ActorRow, type Fault, type Work } from '#store';
import type { Retry } from '../effects/action-queue.js';

/*
 * An actor that fails gets a fault, and from then on does nothing but try that work again: first as
 * its `retry` option says, and then, suspended, for as long as it takes. Its events wait meanwhile.
 */

/** The columns that say whether an actor may go on. */
export type Standing = Pick<ActorRow, 'hold' | 'error' | 'fault' | 'failures' | 'retryAt'>;

export interface Failure {
  error: unknown;
  work: Work;
  /** Quick attempts are of no use, or have been made already. */
  suspends?: boolean;
  /** The code with this hash cannot do the work, or would do harm with it, and does not try again. */
  code?: string;
}

/** Pauses of up to 2, 4, 8, 16, 32 and then 60 seconds. */
const whileSuspended = { retryBaseMs: 2000, retryMaxMs: 60_000 };

/** An invoke that is skipped runs once more first, since a machine is stuck in its state without it. */
export const isToBeDropped = ({ fault, failures }: Standing) =>
  fault?.skip === true &&
  (failures > 0 || fault.code !== undefined || fault.kind === 'action' || fault.kind === 'timer');

export function afterFailure(row: Standing, failure: Failure, retry: Retry, now: number): Standing {
  const { error, work, code } = failure;
  const failures = Math.max(
    row.fault ? row.failures + 1 : 1,
    failure.suspends ? retry.attempts : 0,
  );
  const suspended = row.hold === 'suspended' || failures >= retry.attempts;
  const pauseMs = suspended
    ? backoffMs(Math.max(1, failures - retry.attempts + 1), whileSuspended)
    : backoffMs(failures, retry);
  const hadLastRun = row.fault?.skip === true && !isToBeDropped(row) && code === undefined;
  return {
    // A pause stands, since only an operator may end it.
    hold: row.hold ?? (suspended && !hadLastRun ? 'suspended' : null),
    error: storable(messageOf(error)),
    fault: hadLastRun ? { ...work, skip: true } : { ...work, code },
    failures,
    retryAt: code === undefined ? now + (hadLastRun ? 0 : pauseMs) : null,
  };
}

/** The effect at fault runs again, and the actor waits for its end until `until`. */
export function whileTrying({ hold, error, fault, failures }: Standing, until: number): Standing {
  const trying: Fault = { ...fault!, code: undefined, trying: true };
  return { hold, error, fault: trying, failures, retryAt: until };
}

export const healed: Standing = {
  hold: null,
  error: null,
  fault: null,
  failures: 0,
  retryAt: null,
};
