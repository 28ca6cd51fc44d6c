import { deferred } from '#base';
import type { Waiter } from './mailboxes.js';
import type { Position } from './reconcile.js';

/** The readers on this edge that wait for mail. */
export class WaitingReaders {
  readonly #byAddress = new Map<string, Map<() => void, number>>();

  add(address: string, cursor: number): Waiter {
    const { promise, resolve } = deferred();
    const waiting = this.#byAddress.get(address) ?? new Map<() => void, number>();
    const cancel = () => {
      if (waiting.delete(cancel) && waiting.size === 0) this.#byAddress.delete(address);
      resolve();
    };
    this.#byAddress.set(address, waiting.set(cancel, cursor));
    return { arrived: promise, cancel };
  }

  wake(addresses: Iterable<string>): void {
    for (const address of addresses) {
      for (const cancel of this.#byAddress.get(address)?.keys() ?? []) cancel();
    }
  }

  positions(): Position[] {
    return [...this.#byAddress].flatMap(([address, waiting]) =>
      [...waiting.values()].map((cursor) => ({ address, cursor })),
    );
  }
}
