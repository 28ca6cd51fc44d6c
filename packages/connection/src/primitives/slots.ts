import { onAbort } from '#base';

interface Share {
  running: number;
  waiting: Set<() => void>;
}

/** Bounded concurrency, shared so that no one user of it can shut the others out. */
export class Slots {
  readonly #shares = new Map<string, Share>();
  readonly #queued = new Set<Share>();
  #running = 0;
  #busyShares = 0;

  constructor(private readonly max: number) {}

  get running(): number {
    return this.#running;
  }

  get waiting(): number {
    return [...this.#queued].reduce((sum, { waiting }) => sum + waiting.size, 0);
  }

  /** From now on, room is kept for this user. */
  expect(user: string): void {
    this.#share(user);
  }

  tryAcquire(user: string): boolean {
    const share = this.#share(user);
    if (share.waiting.size > 0 || !this.#admits(share)) return false;
    this.#take(share);
    return true;
  }

  /** Resolves with false, holding nothing, if the signal aborts first. */
  async acquire(user: string, signal: AbortSignal): Promise<boolean> {
    if (this.tryAcquire(user)) return true;
    const share = this.#share(user);
    return new Promise((resolve) => {
      const leave = (granted: boolean) => {
        share.waiting.delete(grant);
        if (share.waiting.size === 0) this.#queued.delete(share);
        resolve(granted);
      };
      const grant = () => {
        forget();
        leave(true);
      };
      share.waiting.add(grant);
      this.#queued.add(share);
      const forget = onAbort(signal, () => leave(false));
    });
  }

  release(user: string): void {
    this.#running--;
    if (--this.#share(user).running === 0) this.#busyShares--;
    for (let next = this.#neediest(); next && this.#admits(next); next = this.#neediest()) {
      // To the back, so that equals take turns.
      this.#queued.delete(next);
      this.#queued.add(next);
      this.#take(next);
      const [grant] = next.waiting;
      grant?.();
    }
  }

  #neediest(): Share | undefined {
    let best: Share | undefined;
    for (const share of this.#queued) if (!best || share.running < best.running) best = share;
    return best;
  }

  /** One slot is kept for each idle user, up to an eighth of them all. */
  #admits(share: Share): boolean {
    const idle = this.#shares.size - this.#busyShares;
    const kept = share.running === 0 ? 0 : Math.min(idle, Math.ceil(this.max / 8));
    return this.#running + kept < this.max;
  }

  #take(share: Share): void {
    this.#running++;
    if (share.running++ === 0) this.#busyShares++;
  }

  #share(user: string): Share {
    let share = this.#shares.get(user);
    if (!share) this.#shares.set(user, (share = { running: 0, waiting: new Set() }));
    return share;
  }
}
