import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { deferred, type Deferred } from '#base';

const readsInOneQuery = 256;
const queriesAtOnce = 2;

interface Entry<Item, Result> {
  item: Item;
  weight: number;
  result: Deferred<Result>;
}

/** Runs batches of whatever gathered during the last one. It never waits to fill one. */
export class Batcher<Item, Result> {
  /** The weight of the items that wait for their turn. */
  waitingWeight = 0;
  readonly #waiting: Entry<Item, Result>[] = [];
  #running = 0;
  #idle = deferred();

  constructor(
    private readonly maxWeight: number,
    private readonly run: (items: Item[]) => Promise<Result[]>,
    /** A further batch runs beside these only if more waits than they could take next. */
    private readonly maxAtOnce = 1,
  ) {}

  add(item: Item, weight = 1): Promise<Result> {
    const result = deferred<Result>();
    this.#waiting.push({ item, weight, result });
    this.waitingWeight += weight;
    const wanted = this.#running === 0 || this.waitingWeight > this.#running * this.maxWeight;
    if (wanted && this.#running < this.maxAtOnce) void this.#drain();
    return result.promise;
  }

  async settled(): Promise<void> {
    if (this.#running > 0) await this.#idle.promise;
  }

  async #drain() {
    if (this.#running++ === 0) this.#idle = deferred();
    while (this.#waiting.length > 0) {
      // Lets every socket that is ready, and every caller just answered, join this batch.
      await yieldToEventLoop();
      const batch = this.#take();
      if (batch.length === 0) break;
      try {
        const results = await this.run(batch.map(({ item }) => item));
        batch.forEach(({ result }, index) => result.resolve(results[index]!));
      } catch (error) {
        for (const { result } of batch) result.reject(error);
      }
    }
    if (--this.#running === 0) this.#idle.resolve();
  }

  #take() {
    let count = 0;
    let weight = 0;
    while (count < this.#waiting.length && weight < this.maxWeight) {
      weight += this.#waiting[count++]!.weight;
    }
    this.waitingWeight -= weight;
    return this.#waiting.splice(0, count);
  }
}

/** Turns many single reads made at about the same time into a few queries. */
export function batched<Question, Result>(
  read: (questions: Question[]) => Promise<Result[]>,
): (question: Question) => Promise<Result> {
  const batcher = new Batcher(readsInOneQuery, read, queriesAtOnce);
  return (question) => batcher.add(question);
}
