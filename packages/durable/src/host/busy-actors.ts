import type { Cell } from './cell.js';
import type { Surroundings } from './surroundings.js';

/**
 * The cells that run effects, or will once their turn has committed. Half of the places are kept
 * for the types in equal parts, so that one whose invokes never end cannot take them all.
 */
export class BusyActors {
  size = 0;
  readonly #byType = new Map<Surroundings, Set<Cell>>();

  constructor(private readonly limit: number) {}

  /** A type has places kept for it from the first call. */
  of(type: Surroundings): Set<Cell> {
    if (!this.#byType.has(type)) this.#byType.set(type, new Set());
    return this.#byType.get(type)!;
  }

  get all(): Cell[] {
    return [...this.#byType.values()].flatMap((cells) => [...cells]);
  }

  /** At most this many more have room, where any has. */
  get free(): number {
    return Math.max(1, this.limit - this.size);
  }

  /** The types that have no room. */
  get full(): Surroundings[] {
    return [...this.#byType.keys()].filter((type) => !this.hasRoom(type));
  }

  hasRoom(type: Surroundings): boolean {
    const kept = Math.ceil(this.limit / (2 * this.#byType.size));
    if (this.size < kept || this.of(type).size < kept) return true;
    let spokenFor = 0;
    for (const { size } of this.#byType.values()) spokenFor += Math.max(size, kept);
    return spokenFor < this.limit;
  }

  set(cell: Cell, busy: boolean): void {
    if (!busy && this.size === 0) return;
    const cells = this.of(cell.around);
    this.size -= cells.size;
    if (busy) cells.add(cell);
    else cells.delete(cell);
    this.size += cells.size;
  }
}
