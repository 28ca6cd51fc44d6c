import { ServerConnError } from '#base';
import { parse, stringify } from 'devalue';

/** What is stored in place of a value that devalue does not keep, or does not keep well. */
export type Reduced = [kind: string, payload: unknown];

// Both forms escape NUL, newlines and lone surrogates. JSON is several times faster.
export const writeJson = (value: unknown) => `j${JSON.stringify(value)}`;

export const writeRich = (value: unknown, reduced: Map<unknown, Reduced> | undefined) =>
  `d${stringify(value, reduced && { x: (thing: unknown) => reduced.get(thing) })}`;

export function readValue(text: string, revive: (reduced: Reduced) => unknown): unknown {
  if (text[0] === 'j') return JSON.parse(text.slice(1));
  if (text[0] === 'd') return parse(text.slice(1), { x: revive });
  throw unknownFormat();
}

export const unknownFormat = () =>
  new ServerConnError(
    'UNKNOWN_FORMAT',
    'The stored data is in a format that this version does not know. Upgrade xstate-serverconn.',
  );
