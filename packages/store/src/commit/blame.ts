import type { Clock } from '#base';
import { isTransient, mayDependOnRows, sqlStateOf } from '../database/errors.js';
import { fenced, sizeOf } from './batch.js';
import type { Changes } from './changes.js';

/** A change is refused for good after failing this many times, or twice if that took this long. */
const mostTries = 5;
const longEnoughMs = 1000;

/** Tells changes that can never land from those that met a blip, such as one cancel or deadlock. */
export class FailedTries {
  #count = 0;
  #since = 0;

  constructor(private readonly clock: Clock) {}

  /** Counts a failure that the changes met alone, while the database worked. True if it is final. */
  add(error: unknown, triedAt: number): boolean {
    if (this.#count++ === 0) this.#since = triedAt;
    if (!isTransient(error) || this.#count >= mostTries) return true;
    return this.#count > 1 && this.clock.now() - this.#since >= longEnoughMs;
  }

  clear(): void {
    this.#count = 0;
  }
}

/** Whether other changes might have landed where these failed. In an outage, none would. */
export function isWorthIsolating(error: unknown): boolean {
  if (isTransient(error)) return mayDependOnRows(error);
  const state = sqlStateOf(error);
  return state !== undefined && state !== fenced;
}

/**
 * Cuts a batch that failed into smaller ones of about equal size, in order. A large unit so gets a
 * batch to itself at once. Each failure by a timeout keeps everyone waiting, while a commit that
 * lands costs little, so after a timeout the pieces are many.
 */
export function split<Unit extends { changes: Changes }>(units: Unit[], error: unknown): Unit[][] {
  const sizes = units.map(({ changes }) => sizeOf(changes) + 1);
  const share = sizes.reduce((sum, size) => sum + size) / (isTransient(error) ? 16 : 2);
  const pieces: Unit[][] = [];
  let room = 0;
  sizes.forEach((size, index) => {
    if (size > room) {
      pieces.push([]);
      room = share;
    }
    pieces.at(-1)!.push(units[index]!);
    room -= size;
  });
  return pieces;
}
