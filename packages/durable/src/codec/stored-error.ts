import { types } from 'node:util';
import {
  EventNotAcceptedError,
  RequestTimeoutError,
  ServerConnError,
  StatusError,
  TooManyPendingRequestsError,
} from '#base';

export interface StoredError {
  class: string;
  /** Properties that are not enumerable, such as `message`, `stack` and `cause`. */
  hidden: Record<string, unknown>;
  fields: Record<string, unknown>;
}

// Subclasses first.
const ours = {
  StatusError,
  RequestTimeoutError,
  TooManyPendingRequestsError,
  EventNotAcceptedError,
  ServerConnError,
};
const builtIn = {
  Error,
  AggregateError,
  EvalError,
  RangeError,
  ReferenceError,
  SyntaxError,
  TypeError,
  URIError,
  DOMException,
};
const classes: Record<string, { prototype: Error } | undefined> = { ...ours, ...builtIn };

export const isError = (value: object): value is Error =>
  value instanceof Error || types.isNativeError(value) || value instanceof DOMException;

function nearestKnownClass(error: Error): string {
  const own = Object.entries(ours).find(([, Class]) => error instanceof Class);
  if (own) return own[0];
  // By name, since Node's own errors have other prototypes inside a `vm` context such as Jest's.
  for (let at: object | null = error; at; at = Object.getPrototypeOf(at) as object | null) {
    const name = at.constructor?.name;
    if (Object.hasOwn(builtIn, name)) return name;
  }
  return 'Error';
}

/**
 * Libraries hang sockets and functions on their errors. Refusing those would hide the failure that
 * the error reports, so a property that cannot be stored is left out.
 */
export function reduceError(error: Error, storable: (value: unknown) => boolean): StoredError {
  const stored: StoredError = { class: nearestKnownClass(error), hidden: {}, fields: {} };
  for (const key of new Set(['name', 'message', ...Object.getOwnPropertyNames(error)])) {
    const value: unknown = Reflect.get(error, key);
    if (key === '__proto__' || !storable(value)) continue;
    const enumerable = Object.prototype.propertyIsEnumerable.call(error, key);
    (enumerable ? stored.fields : stored.hidden)[key] = value;
  }
  return stored;
}

/** Whether it comes back as it is: of its own class, and with all its properties. */
export function isKeptWhole(error: Error, { class: name, hidden, fields }: StoredError): boolean {
  const isKept = (key: string) => Object.hasOwn(hidden, key) || Object.hasOwn(fields, key);
  return error.constructor?.name === name && Object.getOwnPropertyNames(error).every(isKept);
}

export function reviveError({ class: name, hidden, fields }: StoredError): Error {
  const error =
    name === 'DOMException'
      ? new DOMException(String(hidden.message), String(hidden.name))
      : (Object.setPrototypeOf(new Error(), (classes[name] ?? Error).prototype) as Error);
  const define = (properties: object, enumerable: boolean) => {
    for (const [key, value] of Object.entries(properties)) {
      Object.defineProperty(error, key, { value, enumerable, writable: true, configurable: true });
    }
  };
  define(hidden, false);
  define(fields, true);
  return error;
}
