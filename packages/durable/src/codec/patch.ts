/** A text in terms of another, its base: each piece is literal, or a stretch of the base. */
export type Patch = (string | [from: number, length: number])[];

/** A match this long is seldom chance, and is worth a piece of its own. */
const probeLength = 32;
/** Each search may read the whole base, so their number bounds the time that a patch takes. */
const maxSearches = 128;
const blockLength = 1024;

function commonLength(a: string, i: number, b: string, j: number): number {
  const most = Math.min(a.length - i, b.length - j);
  const block = (text: string, from: number) => text.slice(from, from + blockLength);
  let length = 0;
  // Comparing slices is many times faster than comparing their characters.
  while (length + blockLength <= most && block(a, i + length) === block(b, j + length))
    length += blockLength;
  while (length < most && a.charCodeAt(i + length) === b.charCodeAt(j + length)) length++;
  return length;
}

/** It is small where the text differs from the base in a few places, and is right in any case. */
export function makePatch(base: string, text: string): Patch {
  const patch: Patch = [];
  let [at, from, searches] = [0, 0, 0];
  while (at < text.length) {
    const length = commonLength(text, at, base, from);
    if (length > 0) patch.push([from, length]);
    at += length;
    from += length;

    // The two differ here. Look ever further ahead for a place where they agree again.
    let [end, found] = [at, -1];
    for (let gap = 8; found < 0 && end < text.length; gap *= 2) {
      end =
        at + gap + probeLength > text.length || searches++ >= maxSearches ? text.length : at + gap;
      if (end < text.length) found = base.indexOf(text.slice(end, end + probeLength), from);
    }
    if (found < 0) found = base.length;
    while (end > at && found > from && text[end - 1] === base[found - 1])
      [end, found] = [end - 1, found - 1];
    if (end > at) patch.push(text.slice(at, end));
    [at, from] = [end, found];
  }
  return patch;
}

export const applyPatch = (base: string, patch: Patch) =>
  patch
    .map((piece) => (typeof piece === 'string' ? piece : base.slice(piece[0], piece[0] + piece[1])))
    .join('');
