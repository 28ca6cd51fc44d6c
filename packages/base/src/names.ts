import { hash } from 'node:crypto';
import * as v from 'valibot';
import { quote, ServerConnError } from './errors.js';

/** Several names share one index entry, which Postgres caps at about 2,700 bytes. */
export const maxNameBytes = 512;

// Postgres cannot store NUL, and UTF-8 would turn every lone surrogate into the same character.
// oxlint-disable-next-line no-control-regex
const unstorable = /[\u0000\p{Surrogate}]/u;

/** Why a key, id or name cannot be stored, if it cannot. */
export function nameProblem(name: unknown): string | undefined {
  if (typeof name !== 'string') return `must be a string, not ${typeof name}`;
  if (name === '') return 'must not be empty';
  if (name.length * 3 > maxNameBytes && Buffer.byteLength(name) > maxNameBytes) {
    return `must be at most ${maxNameBytes} bytes long`;
  }
  return unstorable.test(name) ? 'must not contain NUL or a lone surrogate' : undefined;
}

/** Any text as one that Postgres can hold, for columns that only people read. */
export const storable = (text: string) => text.slice(0, 2000).replaceAll('\0', '\ufffd');

/** A short name for some texts, which can be stored and indexed. */
export const digest = (...parts: string[]) =>
  hash('sha256', JSON.stringify(parts), 'base64url').slice(0, 32);

export function mailboxProblem(name: unknown): string | undefined {
  return (
    nameProblem(name) ??
    ((name as string).includes('#')
      ? 'must not contain "#", which marks a reply address'
      : undefined)
  );
}

export function checkName(
  what: string,
  name: unknown,
  problemOf = nameProblem,
): asserts name is string {
  const problem = problemOf(name);
  if (problem === undefined) return;
  const shown = typeof name === 'string' && name !== '' ? ` ${quote(name)}` : '';
  throw new ServerConnError('INVALID_ARGUMENT', `The ${what}${shown} ${problem}.`);
}

const optionWithout = (problemOf: typeof nameProblem) =>
  v.pipe(
    v.string(),
    v.check(
      (name) => problemOf(name) === undefined,
      ({ input }) => problemOf(input) ?? '',
    ),
  );

export const nameOption = optionWithout(nameProblem);
export const mailboxOption = optionWithout(mailboxProblem);

/** Where one process of a mailbox gets its replies. */
export const replyAddress = (mailbox: string, instance: string) => `${mailbox}#${instance}`;

export const isReplyAddress = (address: string) => address.includes('#');

/** The mailbox that owns an address: itself, or the first half of a reply address. */
export function mailboxOf(address: string): string {
  const mark = address.indexOf('#');
  return mark < 0 ? address : address.slice(0, mark);
}

/**
 * A wavelength client writes to `<server>:<client>`, and its server answers as plain `<server>`.
 * This gives that plain name, or the address itself if it does not end in this client's name.
 */
export function serverOf(address: string, client: string): string {
  const length = address.length - client.length - 1;
  return length > 0 && address.endsWith(client) && address[length] === ':'
    ? address.slice(0, length)
    : address;
}

/** Whether mail from `sender` comes from the one whom `client` knows as `address`. */
export const speaksFor = (sender: string, address: string, client: string) =>
  sender === address || sender === serverOf(address, client);
