import type { Job } from '#durable';
import { nextRetries, type HandlerFault, type Store } from '#store';

interface ScheduledQueue {
  name: string;
  serving(): boolean;
  wake(key: string): void;
}

/**
 * Wakes a queue's keys when their failing events are due. The times are in Postgres, so memory holds
 * one timer however many wait. Only `maxAtOnce` are tried together, which leaves room for the rest.
 */
export class RetrySchedule {
  readonly #trying = new Set<string>();
  readonly #look: Job;

  constructor(
    private readonly store: Store,
    queue: ScheduledQueue,
    private readonly maxAtOnce: number,
  ) {
    this.#look = store.jobs.create(`retries of ${queue.name}`, async () => {
      if (!queue.serving()) return;
      for (const { key, retryAt } of await nextRetries(store.sql, queue.name, maxAtOnce)) {
        if (retryAt > store.clock.now()) return this.lookAt(retryAt);
        if (!this.#trying.has(key)) queue.wake(key);
      }
    });
  }

  look(): void {
    this.#look.trigger();
  }

  lookAt(time: number): void {
    this.#look.triggerAt(time);
  }

  /** Runs `attempt` if the key's event is due and there is room. If not, gives false and wakes it later. */
  async ifDue(key: string, { retryAt }: HandlerFault, attempt: () => Promise<boolean>) {
    if (retryAt === null || this.#trying.size >= this.maxAtOnce) return false;
    if (retryAt > this.store.clock.now()) {
      this.lookAt(retryAt);
      return false;
    }
    this.#trying.add(key);
    const passed = await attempt().finally(() => this.#trying.delete(key));
    this.look();
    return passed;
  }
}
