import type { Clock } from './clock.js';
import { RequestTimeoutError, ServerConnError } from './errors.js';
import { onAbort } from './on-abort.js';

export interface Deadline {
  clock: Clock;
  timeoutMs: number;
  /** Makes the error for when the time is up. */
  late(): unknown;
  signals?: readonly (AbortSignal | undefined)[];
  /** Makes the error for when a signal aborts. Default: its reason. */
  aborted?(reason: unknown): unknown;
}

const listenersByWork = new WeakMap<Promise<unknown>, Set<() => void>>();

/** Who is called when the work settles. A listener can leave this set, as it cannot leave a `then`. */
function listenersOf(work: Promise<unknown>): Set<() => void> {
  const known = listenersByWork.get(work);
  if (known) return known;
  const listeners = new Set<() => void>();
  const settled = () => {
    listenersByWork.delete(work);
    for (const listener of listeners) listener();
  };
  listenersByWork.set(work, listeners);
  work.then(settled, settled);
  return listeners;
}

/** Settles as the work does, or rejects when time is up or a signal aborts. The work is then told to stop. */
export function withDeadline<T>(
  deadline: Deadline,
  begin: (giveUp: AbortController) => Promise<T>,
): Promise<T> {
  const { clock, timeoutMs, signals = [] } = deadline;
  return new Promise((resolve, reject) => {
    for (const signal of signals) signal?.throwIfAborted();
    const controller = new AbortController();
    const work = begin(controller);
    const undo: (() => unknown)[] = [];
    const end = () => undo.splice(0).forEach((each) => each());
    const settled = () => (end(), work.then(resolve, reject));
    const giveUp = (error: unknown) => (end(), reject(error), controller.abort(error));

    const listeners = listenersOf(work).add(settled);
    undo.push(() => listeners.delete(settled));
    if (timeoutMs !== Infinity) {
      const timer = clock.setTimeout(() => giveUp(deadline.late()), timeoutMs);
      undo.push(() => clock.clearTimeout(timer));
    }
    for (const signal of signals.filter((given) => given !== undefined))
      undo.push(onAbort(signal, () => giveUp(deadline.aborted?.(signal.reason) ?? signal.reason)));
  });
}

const nothing = () => {};

/** Resolves when the work has settled, the time is up, or the signal aborts. */
export async function waitAtMost(
  clock: Clock,
  timeoutMs: number,
  work: Promise<unknown> = Promise.resolve(),
  signal?: AbortSignal,
): Promise<void> {
  // Even if the wait never begins, a rejection of the work must not go unhandled.
  listenersOf(work);
  const deadline = { clock, timeoutMs, signals: [signal], late: () => 'late' };
  await withDeadline(deadline, () => work).catch(nothing);
}

/** Resolves after the delay, or as soon as the signal aborts. */
export const sleep = (clock: Clock, delayMs: number, signal?: AbortSignal) =>
  waitAtMost(clock, delayMs, new Promise(nothing), signal);

/** The options with which the application limits a wait. */
export const waitOptions = ['timeoutMs', 'signal'];

const abortError = (cause: unknown, outcome: 'not-applied' | 'unknown' = 'unknown') =>
  new ServerConnError('ABORTED', 'The wait was ended by its signal.', { outcome, cause });

/** Waits for work on the application's behalf, within the `timeoutMs` and `signal` that it gave. */
export function withWaitOptions<T>(
  clock: Clock,
  options: { timeoutMs?: number | undefined; signal?: AbortSignal | undefined } | undefined,
  work: () => Promise<T>,
  on?: { name: string },
): Promise<T> {
  const { signal, timeoutMs = Infinity } = options ?? {};
  if (signal?.aborted) throw abortError(signal.reason, 'not-applied');
  if (!(timeoutMs >= 0))
    throw new ServerConnError('INVALID_ARGUMENT', 'timeoutMs must be a number, zero or more.');
  if (!signal && timeoutMs === Infinity) return work();
  const what = on ? `The wait on ${on.name}` : 'The wait';
  const late = () => new RequestTimeoutError(`${what} did not finish within ${timeoutMs} ms.`);
  return withDeadline({ clock, timeoutMs, signals: [signal], late, aborted: abortError }, work);
}
