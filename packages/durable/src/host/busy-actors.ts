/**
 * The actors that run effects, or will once their turn has committed. Half of the places are kept
 * for the types in equal parts, so that one whose invokes never end cannot take them all.
 */
export class BusyActors<Actor extends { address: { actor: string } }> {
  size = 0;
  readonly #byType: Map<string, Set<Actor>>;

  constructor(
    private readonly limit: number,
    types: string[],
  ) {
    this.#byType = new Map(types.map((type) => [type, new Set()]));
  }

  get all(): Actor[] {
    return [...this.#byType.values()].flatMap((actors) => [...actors]);
  }

  /** At most this many more have room, where any has. */
  get free(): number {
    return Math.max(1, this.limit - this.size);
  }

  /** The types that have no room. */
  get full(): string[] {
    return [...this.#byType.keys()].filter((type) => !this.hasRoom(type));
  }

  has(actor: Actor): boolean {
    return this.#byType.get(actor.address.actor)!.has(actor);
  }

  hasRoom(type: string): boolean {
    const kept = Math.ceil(this.limit / (2 * this.#byType.size));
    if (this.size < kept || this.#byType.get(type)!.size < kept) return true;
    let spokenFor = 0;
    for (const { size } of this.#byType.values()) spokenFor += Math.max(size, kept);
    return spokenFor < this.limit;
  }

  set(actor: Actor, busy: boolean): void {
    if (!busy && this.size === 0) return;
    const actors = this.#byType.get(actor.address.actor)!;
    this.size -= actors.size;
    if (busy) actors.add(actor);
    else actors.delete(actor);
    this.size += actors.size;
  }
}
