import type { Clock } from '#base';

const fewestUnits = 16;
const smoothing = 0.05;
/** An outage says nothing about what a commit usually takes. */
const longestSampleMs = 100;

/**
 * Callers who wait for a commit come back together, so this process and Postgres would take turns
 * being idle. Two groups keep both busy, but pay for a commit twice. That is a gain only while a
 * commit takes little longer than the work between two, which is not so on a slow disk.
 */
export class Overlap {
  #commitMs = 0;
  #workMs = 0;

  constructor(
    private readonly clock: Clock,
    private readonly network: { readonly roundTripMs: number },
  ) {}

  /** Whether this many units, in flight and waiting, should go in two groups. */
  isFaster(units: number): boolean {
    // Time on the network is not paid twice, since both groups can be on it at once.
    return units >= fewestUnits && this.#commitMs - this.network.roundTripMs <= 2.5 * this.#workMs;
  }

  /** Times a commit from now until its answer. */
  timeCommit(answer: Promise<unknown>, units: number): Promise<unknown> {
    if (units < fewestUnits / 2) return answer;
    const began = this.clock.now();
    return answer.then(() => (this.#commitMs = this.#mix(this.#commitMs, began)));
  }

  /** Times the work that a commit's callers do after it has landed, until the event loop is free again. */
  timeWork(units: number): void {
    if (units < fewestUnits / 2) return;
    const began = this.clock.now();
    setImmediate(() => (this.#workMs = this.#mix(this.#workMs, began)));
  }

  #mix(averageMs: number, began: number): number {
    const tookMs = Math.min(this.clock.now() - began, longestSampleMs);
    return averageMs + smoothing * (tookMs - averageMs);
  }
}
