// Wording that the terminal and the browser share.

/** Counts stop here, so that no page reads a whole table. */
export const mostCounted = 10_000;

/** A backlog whose oldest message has waited this long deserves a warning. */
export const longWaitMs = 60_000;

/** What actors are counted and filtered by. */
export const listedStatuses = ['active', 'done', 'paused', 'suspended'] as const;

/** Users' text, with whatever could steer a terminal or reorder a line spelt out. */
export const printable = (text: string) =>
  text.replace(
    /[\p{Control}\p{Bidi_Control}\u2028\u2029]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );

/** Still valid JSON, with the same value. A short list takes one line. */
export const printableJson = (value: unknown) =>
  (JSON.stringify(value, null, 2) ?? 'null')
    .replace(/\[\n((?:[^\n[\]{}]+\n){1,12}) *\]/g, (whole, items: string) => {
      const joined = items.trim().replace(/\n +/g, ' ');
      return joined.length <= 60 ? `[${joined}]` : whole;
    })
    .split('\n')
    .map(printable)
    .join('\n');

export const shorten = (text: string, length: number) =>
  text.length > length ? `${text.slice(0, length - 1)}…` : text;

export const tally = (count: number, most = mostCounted) =>
  `${Math.min(count, most).toLocaleString('en')}${count >= most ? '+' : ''}`;

export const counted = (count: number, one: string, many = `${one}s`) =>
  `${tally(count)} ${count === 1 ? one : many}`;

const units = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['min', 60_000],
  ['s', 1000],
] as const;

export function span(ms: number): string {
  const [unit, size] = units.find((each) => ms >= each[1]) ?? ['ms', 1];
  const amount = Math.max(0, ms) / size;
  return `${amount < 10 && unit !== 'ms' ? Math.floor(amount * 10) / 10 : Math.floor(amount)} ${unit}`;
}

export function relative(time: number, now: number): string {
  if (Math.abs(time - now) < 1000) return 'now';
  return time > now ? `in ${span(time - now)}` : `${span(now - time)} ago`;
}

/** When a failing event is tried again. One that is overdue waits only for its turn. */
export const nextTry = (retryAt: number | null, now: number) =>
  retryAt === null ? 'when an operator says so' : relative(Math.max(retryAt, now), now);

/** The innermost active states of a state value, each as its keys joined by dots. */
export function leavesOf(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return Object.entries(value ?? {}).flatMap(([key, inner]) => {
    const leaves = leavesOf(inner);
    return leaves.length > 0 ? leaves.map((leaf) => `${key}.${leaf}`) : key;
  });
}

export const stateName = (value: unknown) => leavesOf(value).join(', ');
