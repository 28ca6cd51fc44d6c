import { setMaxListeners } from 'node:events';
import { backoffMs, messageOf, sleep, type Clock, type Logger } from '#base';
import type { Job } from '#durable/storage';
import { isTransient } from '../database/errors.js';
import { outageBackoff, Stalls } from './stalls.js';

const failureBackoff = { retryBaseMs: 200, retryMaxMs: 30_000 };

/** Runs a process's background work, rides out outages, and knows which work is failing. */
export class Jobs {
  readonly #stop = new AbortController();
  readonly #failing = new Map<string, string>();
  #running = 0;
  readonly signal: AbortSignal = this.#stop.signal;
  readonly stalls: Stalls;

  constructor(
    readonly clock: Clock,
    readonly logger: Logger,
  ) {
    this.stalls = new Stalls(clock, logger);
    setMaxListeners(0, this.signal);
  }

  /** Work that fails for another reason than an outage, with its last error. */
  get failing(): ReadonlyMap<string, string> {
    return this.#failing;
  }

  get idle(): boolean {
    return this.#running === 0;
  }

  stop(): void {
    this.#stop.abort();
  }

  /**
   * Tries again through a database outage, until the runtime stops or the time is up. Work without
   * a time limit has nobody to tell of its error, so it shows as a stall, under the words `trouble`.
   */
  throughOutages<T>(
    work: () => Promise<T>,
    timeoutMs = Infinity,
    trouble = 'The database cannot be read',
  ): Promise<T> {
    const giveUp = (error: unknown, afterMs: number) => !isTransient(error) || afterMs >= timeoutMs;
    const shown = timeoutMs === Infinity ? trouble : undefined;
    return this.stalls.keepTrying({ trouble: shown, signal: this.signal, giveUp }, work);
  }

  pause(attempt: number): Promise<void> {
    return sleep(this.clock, backoffMs(attempt, outageBackoff), this.signal);
  }

  failed(name: string, error: unknown): void {
    if (this.signal.aborted) return;
    this.#failing.set(name, messageOf(error));
    this.logger.error(
      { job: name, error: messageOf(error) },
      'Background work failed, and will be tried again.',
    );
  }

  succeeded(name: string): void {
    this.#failing.delete(name);
  }

  create(name: string, work: () => Promise<void>): Job {
    let asked = false;
    let running: Promise<void> | undefined;
    let alarm: { time: number; timer: unknown } | undefined;
    let failures = 0;

    const run = async () => {
      this.#running++;
      await Promise.resolve();
      while (asked && !this.signal.aborted) {
        asked = false;
        try {
          await this.throughOutages(work, Infinity, `Background work (${name}) cannot go on`);
          failures = 0;
          this.succeeded(name);
        } catch (error) {
          this.failed(name, error);
          job.triggerAt(this.clock.now() + backoffMs(++failures, failureBackoff));
        }
      }
      this.#running--;
      running = undefined;
    };
    const disarm = () => {
      if (alarm) this.clock.clearTimeout(alarm.timer);
      alarm = undefined;
    };
    const job: Job = {
      trigger() {
        asked = true;
        running ??= run();
      },
      triggerAt: (time) => {
        if (this.signal.aborted || (alarm && alarm.time <= time)) return;
        disarm();
        const ring = () => {
          alarm = undefined;
          job.trigger();
        };
        // Timers do not follow a clock that is set forward, so a long wait looks at it again.
        const delayMs = Math.min(Math.max(0, time - this.clock.now()), 10 * 60_000);
        alarm = { time, timer: this.clock.setTimeout(ring, delayMs) };
      },
      settled: async () => running,
    };
    this.signal.addEventListener('abort', disarm);
    return job;
  }
}
