import { ChurningMap } from '#base';
import type { Outgoing, Refusal } from '#wire';
import type { Outbox, OutboxItem, TakeLimits } from '../seams/outbox.js';

/** An envelope that is sent without being stored. */
export interface MemoryItem extends OutboxItem {
  /** How often it was handed to a transport. After the first, it may have arrived. */
  tries: number;
  /** Called once the edge has confirmed it, or refused it for good. */
  settle(refusal?: Refusal): void;
}

/** The outbox, in memory, of live calls, their responses, notifications and heartbeats. */
export class MemoryOutbox implements Outbox {
  readonly #lanes = new Map<string, ChurningMap<number, MemoryItem>>();
  #listener: (() => void) | undefined;
  #wakeIsDue = false;
  #seq = 0;

  post({ recipient, bytes }: Outgoing, settle: MemoryItem['settle']): MemoryItem {
    const item = { seq: ++this.#seq, recipient, bytes, tries: 0, settle };
    let lane = this.#lanes.get(recipient);
    if (!lane) this.#lanes.set(recipient, (lane = new ChurningMap()));
    lane.set(item.seq, item);
    if (!this.#wakeIsDue) {
      this.#wakeIsDue = true;
      // Unlike a microtask, this waits for every promise that is ready, and so for their envelopes.
      queueMicrotask(() => process.nextTick(this.#wake));
    }
    return item;
  }

  /** Returns whether it was still waiting. */
  withdraw(item: MemoryItem): boolean {
    const lane = this.#lanes.get(item.recipient);
    if (!lane?.delete(item.seq)) return false;
    if (lane.size === 0) this.#lanes.delete(item.recipient);
    return true;
  }

  mayHold(isOpen: (recipient: string) => boolean): boolean {
    for (const recipient of this.#lanes.keys()) if (isOpen(recipient)) return true;
    return false;
  }

  async take({ skip, maxEnvelopes, maxBytes }: TakeLimits): Promise<MemoryItem[]> {
    const skipped = new Set(skip);
    const taken: MemoryItem[] = [];
    let bytes = 0;
    for (const [recipient, lane] of this.#lanes) {
      if (skipped.has(recipient)) continue;
      for (const item of lane.values()) {
        bytes += item.bytes.length;
        if (taken.length >= maxEnvelopes || (bytes > maxBytes && taken.length > 0)) return taken;
        item.tries++;
        taken.push(item);
      }
    }
    return taken;
  }

  async done(items: readonly OutboxItem[]): Promise<void> {
    for (const item of items as MemoryItem[]) if (this.withdraw(item)) item.settle();
  }

  async reject(item: OutboxItem, refusal: Refusal): Promise<void> {
    if (this.withdraw(item as MemoryItem)) (item as MemoryItem).settle(refusal);
  }

  watch(listener: () => void): () => void {
    this.#listener = listener;
    return () => (this.#listener = undefined);
  }

  readonly #wake = () => {
    this.#wakeIsDue = false;
    this.#listener?.();
  };
}
