/** Time, as XState's clock gives it, with the current time added. */
export interface Clock {
  now(): number;
  setTimeout(callback: () => void, delayMs: number): unknown;
  clearTimeout(timer: unknown): void;
}

/** Node fires a longer timeout at once. */
export const longestTimeoutMs = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: () => Date.now(),
  setTimeout: (callback, delayMs) => setTimeout(callback, Math.min(delayMs, longestTimeoutMs)),
  clearTimeout: (timer) => clearTimeout(timer as NodeJS.Timeout),
};

/** The user's clock, in whole milliseconds, as the tables and the envelopes hold times. */
export const wholeClock = (given: Omit<Clock, 'now'> & Partial<Pick<Clock, 'now'>>): Clock => ({
  now: () => Math.floor(given.now?.() ?? Date.now()),
  setTimeout: (callback, delayMs) => given.setTimeout(callback, delayMs),
  clearTimeout: (timer) => given.clearTimeout(timer),
});
