import { AsyncResource } from 'node:async_hooks';
import { ServerConnError } from './errors.js';

// A resource takes on the stores of whoever creates it, and this module may be imported inside a
// request. Node has no call to leave all stores, so they are taken off by their names.
const root = new AsyncResource('serverconn');
for (const key of Object.getOwnPropertySymbols(root)) {
  if (key.description === 'kResourceStore' || key.description === 'context_frame')
    Reflect.deleteProperty(root, key);
}

/** Runs code so that what it does to an `AsyncLocalStorage` with `enterWith` reaches nobody else. */
export const inOwnContext = <T>(run: () => T): T =>
  new AsyncResource('serverconn').runInAsyncScope(run);

/**
 * Runs code outside the `AsyncLocalStorage` of whoever called. One caller may set off the work of
 * many, which must not run as that caller's tenant or in its transaction.
 */
export const detached = <T>(run: () => T): T =>
  root.runInAsyncScope(inOwnContext<T>, undefined, run);

/** Calls the user's listener, whose throw or rejection must not crash the process. */
export function callListener(call: () => unknown, onError: (error: unknown) => void): void {
  new Promise((resolve) => resolve(detached(call))).catch(onError);
}

export const isThenable = (value: unknown): value is PromiseLike<unknown> =>
  typeof (value as Partial<PromiseLike<unknown>> | null | undefined)?.then === 'function';

/** The answer of a function that nothing waits for. A promise would pass for yes, and could reject unheard. */
export function atOnce<Answer>(what: string, answer: Answer): Answer {
  if (!isThenable(answer)) return answer;
  answer.then(undefined, () => {});
  throw new ServerConnError(
    'INVALID_ARGUMENT',
    `${what} must answer at once, and not with a promise. Remove "async".`,
  );
}
