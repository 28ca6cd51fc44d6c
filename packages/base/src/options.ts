import * as v from 'valibot';
import { longestTimeoutMs } from './clock.js';
import { quote, ServerConnError } from './errors.js';
import { defaultLogger, safeLogger, type Logger } from './logger.js';

export const countOption = (least = 1) =>
  v.pipe(
    v.number(),
    v.integer('must be a whole number'),
    v.minValue(least, `must be at least ${least}`),
  );

/** A fraction is rounded up, since the duration may be added to a time that is stored. */
export const durationOption = v.pipe(
  v.number(),
  v.minValue(1, 'must be at least 1 ms'),
  v.maxValue(longestTimeoutMs, `must be at most ${longestTimeoutMs} ms`),
  v.transform(Math.ceil),
);

export const functionOption = <F>() =>
  v.custom<F>((value) => typeof value === 'function', 'must be a function');

/** An object of the user's that must have these methods. */
export const methodsOption = <T>(...methods: (keyof T & string)[]) =>
  v.custom<T>(
    (value) => methods.every((name) => typeof (Object(value) as T)[name] === 'function'),
    `must be an object with the methods ${methods.join(', ')}`,
  );

export const pemOption = v.custom<string | Uint8Array>(
  (value) =>
    (typeof value === 'string' || ArrayBuffer.isView(value)) &&
    Buffer.from(value as Uint8Array).includes('-----BEGIN'),
  'must be the contents of a PEM file, not its path',
);

export const loggerOption = v.optional(
  v.pipe(methodsOption<Logger>('debug', 'info', 'warn', 'error'), v.transform(safeLogger)),
  () => defaultLogger,
);

/** Never quotes a value, which may be a password or a token. */
function explain(issue: v.BaseIssue<unknown>): string {
  if (issue.expected === 'never') return 'is not an option. Check its spelling';
  if (issue.type === 'strict_object' && issue.input === undefined) return 'is required';
  return issue.message;
}

/** Validates the options given to `caller`, and fills in their defaults. */
export function parseOptions<S extends v.GenericSchema>(
  caller: string,
  schema: S,
  options: unknown,
): v.InferOutput<S> {
  const result = v.safeParse(schema, options, {
    abortPipeEarly: true,
    message: (issue) => `must be of type ${issue.expected}`,
  });
  if (result.success) return result.output;
  const problems = result.issues.map((issue) => {
    const path = v.getDotPath(issue);
    return `${path ? quote(path) : 'the options object'} ${explain(issue)}.`;
  });
  throw new ServerConnError('INVALID_OPTIONS', `${caller}: ${problems.join(' ')}`);
}

/** Not told by `Object.prototype`, since a test runner gives each file its own `Object`. */
export const isPlainObject = (value: unknown): value is object =>
  typeof value === 'object' &&
  value !== null &&
  !Object.getPrototypeOf(Object.getPrototypeOf(value) ?? value);

/**
 * For a method without options, where one such as `signal` must not pass unseen. Any other argument
 * is let be, since the method may be in use as a listener.
 */
export function refuseOptions(caller: string, given: unknown): void {
  if (!isPlainObject(given)) return;
  const [name] = Object.entries(given).find(([, value]) => value !== undefined) ?? [];
  if (name === undefined) return;
  throw new ServerConnError(
    'INVALID_OPTIONS',
    `${caller} takes no options, and was given ${quote(name)}.`,
  );
}

/** For calls too frequent for a schema. A misspelt `transaction` or `id` must not pass unseen. */
export function checkOptionNames(
  caller: string,
  options: object | undefined,
  names: readonly string[],
): void {
  if (options !== undefined && typeof options !== 'object') {
    throw new ServerConnError(
      'INVALID_OPTIONS',
      `${caller}: its options must be an object, with any of ${names.join(', ')}.`,
    );
  }
  for (const name in options) {
    if (names.includes(name) || (options as Record<string, unknown>)[name] === undefined) continue;
    throw new ServerConnError(
      'INVALID_OPTIONS',
      `${caller}: ${quote(name)} is not one of its options, which are ${names.join(', ')}.`,
    );
  }
}

/** A length of time that no timer waits for, and so may be as long as wished. */
export const spanOption = v.pipe(
  v.number(),
  v.minValue(0, 'must not be negative'),
  v.finite('must be finite'),
  v.transform(Math.ceil),
);
