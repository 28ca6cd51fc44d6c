import { backoffMs, messageOf, ServerConnError, StatusError, storable, type Retry } from '#base';
import type { ActorRow, Fault, Work } from '../records.js';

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
  code?: string | undefined;
}

/** Pauses of up to 2, 4, 8, 16, 32 and then 60 seconds. */
const whileSuspended = { retryBaseMs: 2000, retryMaxMs: 60_000 };

/** An invoke that is skipped runs once more first, since a machine is stuck in its state without it. */
export const isToBeDropped = ({ fault, failures }: Standing) =>
  fault?.skip === true &&
  (failures > 0 || fault.code !== undefined || fault.kind === 'action' || fault.kind === 'timer');

/** So that the count of failures fits its column, whatever `retry.attempts` is. */
const mostAttempts = 2 ** 30;

export function afterFailure(row: Standing, failure: Failure, retry: Retry, now: number): Standing {
  const { error, code } = failure;
  const attempts = Math.min(retry.attempts, mostAttempts);
  const failures = Math.max(row.fault ? row.failures + 1 : 1, failure.suspends ? attempts : 0);
  const suspended = row.hold === 'suspended' || failures >= attempts;
  const pauseMs = suspended
    ? backoffMs(Math.max(1, failures - attempts + 1), whileSuspended)
    : backoffMs(failures, retry);
  const fault = faultAfter(row, failure);
  const hadLastRun = fault.skip === true && failure.work.kind !== 'snapshot';
  return {
    // A pause stands, since only an operator may end it.
    hold: row.hold ?? (suspended && !hadLastRun ? 'suspended' : null),
    error: storable(messageOf(error)),
    fault,
    failures,
    retryAt: code === undefined ? now + (hadLastRun ? 0 : pauseMs) : null,
  };
}

function faultAfter(row: Standing, { error, work, code }: Failure): Fault {
  // The work that was at fault is still to be got past once the snapshot loads again.
  if (work.kind === 'snapshot' && row.fault) return { ...row.fault, trying: undefined, code };
  const skip = row.fault?.skip && row.fault.n === work.n && !isToBeDropped(row) && !code;
  const answered =
    work.kind === 'call' && error instanceof StatusError && error.outcome === 'failed';
  return { ...work, code, skip: skip || undefined, answered: answered || undefined };
}

/** The effect at fault runs again, and the actor waits for its end until `until`. */
export function whileTrying({ hold, error, fault, failures }: Standing, until: number): Standing {
  const trying: Fault = { ...fault!, code: undefined, trying: true };
  return { hold, error, fault: trying, failures, retryAt: until };
}

/** A snapshot that does not fit will not do so a moment later, so it suspends the actor at once. */
export function unrestorable(error: unknown): Failure {
  return { error, work: { kind: 'snapshot' }, suspends: true };
}

export const healed: Standing = {
  hold: null,
  error: null,
  fault: null,
  failures: 0,
  retryAt: null,
};

/**
 * What holds an actor that a higher version has stored, until a host with other code tries it again.
 * Undefined if its row already has a fault that this code does not try.
 */
export function storedByNewerCode(
  row: ActorRow,
  version: number,
  code: string,
): Failure | undefined {
  if (row.hold !== null && row.fault?.code !== undefined) return undefined;
  const error = new ServerConnError(
    'SNAPSHOT_TOO_NEW',
    `It was stored by version ${row.machineVersion} of its machine, and its host has version ${version}. Deploy version ${row.machineVersion} again, or deploy the code that stays as version ${row.machineVersion + 1}, with a \`migrate\` that takes it back.`,
  );
  return { error, work: { kind: 'snapshot' }, suspends: true, code };
}
