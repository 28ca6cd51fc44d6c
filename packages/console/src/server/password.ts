import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { ServerConnError, systemClock, type Clock } from '#base';

const windowMs = 60_000;
const maxGuessesPerAddress = 10;
/** Whoever has many addresses must not have as many allowances. */
const maxGuessingAddresses = 100;

const digest = (text: string) => createHash('sha256').update(text).digest();

const askForIt = () =>
  new ServerConnError('UNAUTHENTICATED', 'Give the password, under any user name.');

function passwordIn({ headers }: IncomingMessage): string | undefined {
  const [, encoded] = /^Basic +(.*)$/i.exec(headers.authorization ?? '') ?? [];
  if (encoded === undefined) return undefined;
  const pair = Buffer.from(encoded, 'base64').toString();
  return pair.slice(pair.indexOf(':') + 1);
}

/** Makes a check of HTTP Basic, which throws for a wrong password and limits the guesses. */
export function passwordCheck(password: string, clock: Pick<Clock, 'now'> = systemClock) {
  const expected = digest(password);
  /** Each counts once, since a page that is left open repeats an old password for ever. */
  const guessesByAddress = new Map<string, Set<string>>();
  let windowBegan = clock.now();

  return (request: IncomingMessage): void => {
    const given = passwordIn(request);
    if (given === undefined) throw askForIt();
    if (Math.abs(clock.now() - windowBegan) >= windowMs) {
      windowBegan = clock.now();
      guessesByAddress.clear();
    }
    const address = request.socket.remoteAddress ?? '';
    const guesses = guessesByAddress.get(address);
    const spent = guesses
      ? guesses.size >= maxGuessesPerAddress
      : guessesByAddress.size >= maxGuessingAddresses;
    // The right password is refused too, or the refusal would still answer each guess.
    if (spent) {
      const message = 'Too many wrong passwords have been given. Try again in a minute.';
      throw new ServerConnError('TOO_MANY_GUESSES', message);
    }
    const guess = digest(given);
    if (timingSafeEqual(guess, expected)) return;
    guessesByAddress.set(address, (guesses ?? new Set<string>()).add(guess.toString('base64')));
    throw askForIt();
  };
}
