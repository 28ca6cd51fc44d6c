import { messageOf, ServerConnError } from '#base';

/** The SQLSTATE of an error with which Postgres refused a statement. */
export function sqlStateOf(error: unknown): string | undefined {
  const { code } = Object(error) as { code?: unknown };
  // No class starts with E, and Node's EPIPE has five letters too.
  return typeof code === 'string' && /^(?!E)[0-9A-Z]{5}$/.test(code) ? code : undefined;
}

const transientStates = [
  /^08(?!P01)/, // connection exception, but not a malformed message
  /^53/, // out of disk, memory or connections
  /^57(014|P0[1235])/, // cancelled, timed out, shutting down, starting up
  /^58030/, // I/O error
  /^40(001|003|P01)/, // serialization failure, unknown completion, deadlock
  /^55P03/, // lock timeout
  /^25(006|P03|P04)/, // read-only after a failover, transaction timeouts
];

/** Whether the same statement is worth trying for ever. */
export function isTransient(error: unknown): boolean {
  const state = sqlStateOf(error);
  if (state) return transientStates.some((pattern) => pattern.test(state));
  const { code } = Object(error) as { code?: unknown };
  return code === 'DATABASE_UNREACHABLE' || code === 'DATABASE_CONNECTION_LOST';
}

/** Our own deadline for a query has passed. It is the cause of a lost connection. */
export class NoAnswer extends Error {}

/** Cancelled or timed out, blocked or deadlocked, or out of memory. A full disk is nobody's fault. */
const rowStates = /^(57014|25P04|55P03|40001|40P01|53200|53400)/;

/** Of a transient error: whether the same statement with other rows might have got through. */
export function mayDependOnRows(error: unknown): boolean {
  const reason = error instanceof ServerConnError ? error.cause : error;
  return reason instanceof NoAnswer || rowStates.test(sqlStateOf(reason) ?? '');
}

/** Whether Postgres has finished with a statement that failed, so that it cannot commit later. */
export function isOver(error: unknown): boolean {
  const state = sqlStateOf(error);
  return state !== undefined && !/^(08(?!P01)|40003)/.test(state);
}

/** The statement may or may not have committed. */
export const connectionLost = (cause: unknown = 'the session has ended') =>
  new ServerConnError(
    'DATABASE_CONNECTION_LOST',
    `The connection to Postgres was lost: ${messageOf(cause)}.`,
    { cause, outcome: 'unknown' },
  );

export const databaseClosed = () =>
  new ServerConnError('DATABASE_CLOSED', 'The database has been closed.');

/** Says why no connection could be made to `place`, which holds no password. */
export function connectFailure(cause: unknown, place: string): ServerConnError {
  const state = sqlStateOf(cause);
  const reason = messageOf(cause);
  const failure = (code: string, problem: string, cure: string) =>
    new ServerConnError(code, `Postgres ${place} ${problem}: ${reason}. ${cure}.`, { cause });

  // pg's own complaint about a missing password has no SQLSTATE, and PgBouncer's have a vague one.
  if (state?.startsWith('28') || state === '42501' || /SASL|authentication failed/.test(reason)) {
    const cure = 'Check the user and password, and that pg_hba.conf admits this host';
    return failure('DATABASE_LOGIN_REFUSED', 'refused the login', cure);
  }
  if (state === '3D000' || reason.startsWith('no such database')) {
    const cure = 'Create it with createdb, or correct its name';
    return failure('DATABASE_MISSING', 'has no such database', cure);
  }
  const cure = 'Check that it is running, and that the host, port and sslmode are right';
  return failure('DATABASE_UNREACHABLE', 'cannot be reached', cure);
}
