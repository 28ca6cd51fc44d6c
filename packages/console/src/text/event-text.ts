/** JSON.parse would round an id such as 9007199254740993 without a word. */
function exact(name: string, value: unknown): unknown {
  if (typeof value !== 'number' || Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value;
  throw new RangeError(
    `The number in ${JSON.stringify(name)} is too large to keep exactly. Write it as a string.`,
  );
}

/** Reads an event that an operator has typed, in the terminal or in the browser. */
export function parseEvent(text: string): unknown {
  try {
    return JSON.parse(text, exact);
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    // The parser's own message may quote the payload.
    const [place = ''] = / at position \d+/.exec(error.message) ?? [];
    throw new SyntaxError(`The event is not JSON${place}. Write it as {"type":"join"}.`);
  }
}
