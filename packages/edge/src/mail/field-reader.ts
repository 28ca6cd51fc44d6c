import { isUtf8 } from 'node:buffer';
import { asBuffer } from '#wire';

export const varintType = 0;
export const bytesType = 2;

/**
 * Walks the fields of a protobuf message without copying them. It throws on anything that two
 * protobuf libraries might read differently, so what the edge checks is what the recipient sees.
 */
export class FieldReader {
  /** The number of the current field. */
  field = 0;
  type = 0;
  /** Its value, if it is a varint. It is exact up to 2^53. */
  value = 0;
  #start = 0;
  #at: number;

  constructor(
    private readonly buffer: Buffer,
    start = 0,
    private readonly end = buffer.length,
  ) {
    this.#at = start;
  }

  static over(bytes: Uint8Array): FieldReader {
    return new FieldReader(bytes instanceof Buffer ? bytes : asBuffer(bytes));
  }

  next(): boolean {
    if (this.#at === this.end) return false;
    const tag = this.#varint(5);
    if (tag < 8 || tag >= 2 ** 32) throw new Error('a field has no valid number');
    this.field = tag >>> 3;
    this.type = tag & 7;
    const length = this.type === bytesType ? this.#varint(5) : 0;
    this.#start = this.#at;
    if (this.type === varintType) this.value = this.#varint(10);
    else if (this.type === bytesType) this.#at += length;
    else if (this.type === 1) this.#at += 8;
    else if (this.type === 5) this.#at += 4;
    else throw new Error(`field ${this.field} has a wire type that proto3 does not use`);
    if (this.#at > this.end) throw new Error(`field ${this.field} is cut short`);
    return true;
  }

  expect(type: number): void {
    if (this.type !== type) throw new Error(`field ${this.field} has the wrong wire type`);
  }

  uint32(): number {
    this.expect(varintType);
    if (this.value < 2 ** 32 && this.#at - this.#start <= 5) return this.value;
    throw new Error(`field ${this.field} is out of range`);
  }

  bytes(): Buffer {
    this.expect(bytesType);
    return this.buffer.subarray(this.#start, this.#at);
  }

  message(): FieldReader {
    this.expect(bytesType);
    return new FieldReader(this.buffer, this.#start, this.#at);
  }

  checkText(): void {
    this.expect(bytesType);
    for (let at = this.#start; at < this.#at; at++) {
      if (this.buffer[at]! < 128) continue;
      if (isUtf8(this.bytes())) return;
      throw new Error(`field ${this.field} is not UTF-8`);
    }
  }

  text(): string {
    this.checkText();
    const text = this.buffer.toString('utf8', this.#start, this.#at);
    // Some decoders drop it, which would turn one name into another.
    if (text.startsWith('\ufeff')) throw new Error(`field ${this.field} has a byte order mark`);
    return text;
  }

  #varint(maxBytes: number): number {
    let value = 0;
    for (let index = 0, scale = 1; index < maxBytes && this.#at < this.end; index++, scale *= 128) {
      const byte = this.buffer[this.#at++]!;
      value += (byte & 127) * scale;
      if (byte < (index === 9 ? 2 : 128)) return value;
    }
    throw new Error('a number is cut short or too long');
  }
}
