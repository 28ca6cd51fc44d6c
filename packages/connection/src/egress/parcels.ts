import { ChurningMap } from '#protocol';
import type { Outbox, OutboxItem, Outgoing, Refusal, TakeLimits } from '#protocol';

/** An envelope that is sent without being stored. */
export interface Parcel extends OutboxItem {
  /** How often it was handed to a transport. After the first, it may have arrived. */
  tries: number;
  /** Called once the edge has confirmed it, or refused it for good. */
  settle(refusal?: Refusal): void;
}

/**
 * A long lane goes in halves. Were all calls to travel as one batch, the caller, the edge and the
 * handler would take turns at it rather than work at once.
 */
const smallestShare = 96;

/** The outbox, in memory, of live calls, their responses, notifications and heartbeats. */
export class Parcels implements Outbox {
  readonly #lanes = new Map<string, ChurningMap<number, Parcel>>();
  #listener: (() => void) | undefined;
  #stirring = false;
  #seq = 0;

  post({ recipient, bytes }: Outgoing, settle: Parcel['settle']): Parcel {
    const parcel = { seq: ++this.#seq, recipient, bytes, tries: 0, settle };
    let lane = this.#lanes.get(recipient);
    if (!lane) this.#lanes.set(recipient, (lane = new ChurningMap()));
    lane.set(parcel.seq, parcel);
    if (!this.#stirring) {
      this.#stirring = true;
      // Unlike a microtask, this waits for every promise that is ready, and so for their parcels.
      queueMicrotask(() => process.nextTick(this.#stir));
    }
    return parcel;
  }

  /** Returns whether it was still waiting. */
  withdraw(parcel: Parcel): boolean {
    const lane = this.#lanes.get(parcel.recipient);
    if (!lane?.delete(parcel.seq)) return false;
    if (lane.size === 0) this.#lanes.delete(parcel.recipient);
    return true;
  }

  mayHold(isOpen: (recipient: string) => boolean): boolean {
    for (const recipient of this.#lanes.keys()) if (isOpen(recipient)) return true;
    return false;
  }

  async take({ skip, maxEnvelopes, maxBytes }: TakeLimits): Promise<Parcel[]> {
    const skipped = new Set(skip);
    const taken: Parcel[] = [];
    let bytes = 0;
    for (const [recipient, lane] of this.#lanes) {
      if (skipped.has(recipient)) continue;
      let share = Math.max(smallestShare, lane.size / 2);
      for (const parcel of lane.values()) {
        if (share-- <= 0) break;
        bytes += parcel.bytes.length;
        if (taken.length >= maxEnvelopes || (bytes > maxBytes && taken.length > 0)) return taken;
        parcel.tries++;
        taken.push(parcel);
      }
    }
    return taken;
  }

  async done(items: readonly OutboxItem[]): Promise<void> {
    for (const parcel of items as Parcel[]) if (this.withdraw(parcel)) parcel.settle();
  }

  async reject(item: OutboxItem, refusal: Refusal): Promise<void> {
    if (this.withdraw(item as Parcel)) (item as Parcel).settle(refusal);
  }

  watch(listener: () => void): () => void {
    this.#listener = listener;
    return () => (this.#listener = undefined);
  }

  readonly #stir = () => {
    this.#stirring = false;
    this.#listener?.();
  };
}
