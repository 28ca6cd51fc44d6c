import { ServerConnError } from './errors.js';

/** Calls the user's listener, whose throw or rejection must not crash the process. */
export function callListener(call: () => unknown, onError: (error: unknown) => void): void {
  new Promise((resolve) => resolve(call())).catch(onError);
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
