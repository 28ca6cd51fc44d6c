/** Shards are stored in rows, so their number and their hash are part of the stored format. */
export const shardCount = 64;

/** FNV-1a, with a final mix so that similar texts land far apart. */
export function hash32(text: string): number {
  let hash = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return (hash ^ (hash >>> 16)) >>> 0;
}

export const shardOf = (key: string, shards = shardCount) => hash32(key) % shards;
