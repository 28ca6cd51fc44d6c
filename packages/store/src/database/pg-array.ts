interface Items {
  text: string;
  bytea: Uint8Array;
  int8: number | bigint;
  int4: number;
  bool: boolean;
}

interface Format<Item> {
  oid: number;
  size(item: Item): number;
  /** Returns the offset after the item. */
  write(out: Buffer, item: Item, at: number): number;
}

/** Most are numbers, and making a bigint of each would cost more than the rest of its row. */
function writeInt64(out: Buffer, item: number | bigint, at: number): number {
  if (!Number.isSafeInteger(item)) return out.writeBigInt64BE(BigInt(item), at);
  const high = Math.floor((item as number) / 2 ** 32);
  return out.writeUInt32BE((item as number) >>> 0, out.writeInt32BE(high, at));
}

const formats: { [Type in keyof Items]: Format<Items[Type]> } = {
  text: {
    oid: 25,
    size: (item) => Buffer.byteLength(item),
    write: (out, item, at) => at + out.write(item, at),
  },
  bytea: {
    oid: 17,
    size: (item) => item.length,
    write: (out, item, at) => (out.set(item, at), at + item.length),
  },
  int8: { oid: 20, size: () => 8, write: writeInt64 },
  int4: { oid: 23, size: () => 4, write: (out, item, at) => out.writeInt32BE(item, at) },
  bool: { oid: 16, size: () => 1, write: (out, item, at) => out.writeUInt8(item ? 1 : 0, at) },
};

/** An array parameter in Postgres's binary format. The statement must cast it: `$1::text[]`. */
export function pgArray<Type extends keyof Items>(
  type: Type,
  values: readonly (Items[Type] | null | undefined)[],
): Buffer {
  const format: Format<Items[Type]> = formats[type];
  let size = 20 + 4 * values.length;
  // Indexed loops, since arrays of every kind come here and an iterator would allocate for each item.
  for (let index = 0; index < values.length; index++) {
    const item = values[index];
    if (item != null) size += format.size(item);
  }

  const out = Buffer.allocUnsafe(size);
  // Dimensions, flags (Postgres finds the nulls itself), item type, length, first index.
  let at = 0;
  for (const word of [1, 0, format.oid, values.length, 1]) at = out.writeInt32BE(word, at);
  for (let index = 0; index < values.length; index++) {
    const item = values[index];
    const end = item == null ? at + 4 : format.write(out, item, at + 4);
    out.writeInt32BE(item == null ? -1 : end - at - 4, at);
    at = end;
  }
  return out;
}
