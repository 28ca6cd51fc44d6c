import { RequestTimeoutError, ServerConnError, type Clock } from '#protocol';
import type { WaitOptions } from './actors/types.js';

/** The options that `bounded` honours. */
export const waitOptions = ['timeoutMs', 'signal'];

const aborted = (signal: AbortSignal, outcome: 'not-applied' | 'unknown') =>
  new ServerConnError('ABORTED', 'The wait was ended by its signal.', {
    outcome,
    cause: signal.reason,
  });

/** Begins the work unless the signal has aborted, and waits for it until a signal or a deadline. */
export function bounded<T>(
  clock: Clock,
  options: WaitOptions | undefined,
  work: () => Promise<T>,
  on?: { name: string },
): Promise<T> {
  const { signal, timeoutMs = Infinity } = options ?? {};
  if (signal?.aborted) throw aborted(signal, 'not-applied');
  if (!(timeoutMs >= 0))
    throw new ServerConnError('INVALID_ARGUMENT', 'timeoutMs must be a number, zero or more.');
  const pending = work();
  if (!signal && timeoutMs === Infinity) return pending;

  return new Promise((resolve, reject) => {
    const finish =
      <V>(settle: (value: V) => void) =>
      (value: V) => {
        if (timer !== undefined) clock.clearTimeout(timer);
        signal?.removeEventListener('abort', abort);
        settle(value);
      };
    const abort = () => finish(reject)(aborted(signal!, 'unknown'));
    const what = on ? `The wait on ${on.name}` : 'The wait';
    const expire = () =>
      finish(reject)(new RequestTimeoutError(`${what} did not finish within ${timeoutMs} ms.`));
    const timer = timeoutMs === Infinity ? undefined : clock.setTimeout(expire, timeoutMs);
    signal?.addEventListener('abort', abort);
    pending.then(finish(resolve), finish(reject));
  });
}
