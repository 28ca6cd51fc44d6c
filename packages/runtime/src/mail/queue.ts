import { fromBase64 } from '#durable';
import { backoffMs, decodeEnvelope, messageOf, sleep, type Backoff } from '#protocol';
import {
  Conflict,
  hasMore,
  receiptExpiry,
  waitingKeys,
  type Changes,
  type Job,
  type Offer,
  type Resource,
  type Store,
  type WaitingEntry,
} from '#store';
import type { Notice } from '../operations/notices.js';
import { letterFor, noticeOf } from './envelope-letters.js';

const maxKeysAtOnce = 1024;

export interface QueueContext {
  store: Store;
  mailbox: string;
  retry: Backoff & { attempts: number };
  receiptWindowMs: number;
  /** Aborts when `stop` can wait no longer. */
  signal: AbortSignal;
  /** Undefined while this process takes no mail. */
  offer(): Offer | undefined;
  serve(envelope: Uint8Array, signal: AbortSignal): Promise<void>;
  notify: (notice: Notice) => void;
}

/** Serves one inbox queue of mail for a handler or a live actor, at least once and key by key. */
export class Queue implements Resource {
  readonly shards = 1;
  /** The keys being served, and whether more has come for each since it was read. */
  readonly #workers = new Map<string, { again: boolean; done: Promise<void> }>();
  readonly #scan: Job;
  #overflowed = false;

  constructor(
    readonly name: string,
    private readonly context: QueueContext,
  ) {
    const { jobs, hints, sql } = context.store;
    this.#scan = jobs.create(name, async () => {
      if (!this.#serving) return;
      for await (const keys of waitingKeys(sql, name)) {
        for (const key of keys) this.#wake(key);
        if (this.#overflowed) return;
      }
    });
    hints.on(name, (key) => (key === undefined ? this.#scan.trigger() : this.#wake(key)));
  }

  offer(): Offer | undefined {
    return this.context.offer();
  }

  granted(): void {
    this.#scan.trigger();
  }

  revoked(): Promise<void> {
    return this.context.store.leases.handover(this.finished());
  }

  async finished(): Promise<void> {
    await Promise.all([...this.#workers.values()].map(({ done }) => done));
  }

  get #serving(): boolean {
    return this.context.store.leases.held(this.name).size > 0 && this.context.offer() !== undefined;
  }

  #wake(key: string): void {
    const running = this.#workers.get(key);
    if (running) running.again = true;
    if (running || !this.#serving) return;
    if (this.#workers.size >= maxKeysAtOnce) {
      this.#overflowed = true;
      return;
    }
    const worker = { again: true, done: Promise.resolve() };
    this.#workers.set(key, worker);
    worker.done = this.#work(key, worker);
  }

  async #work(key: string, worker: { again: boolean }): Promise<void> {
    const { store, signal, notify } = this.context;
    try {
      while (worker.again && this.#serving) {
        worker.again = false;
        const page = await store.readInbox({ queue: this.name, key });
        await this.#serveAll(page.entries);
        worker.again ||= hasMore(page);
      }
    } catch (error) {
      // The entries are still in the inbox. A conflict means that another process served some.
      if (!(error instanceof Conflict) && !signal.aborted && this.#serving)
        notify({ type: 'error', source: 'inbox', error });
      this.#scan.triggerAt(store.clock.now() + 1000);
    }
    this.#workers.delete(key);
    if (this.#overflowed && this.#workers.size <= maxKeysAtOnce / 2) {
      this.#overflowed = false;
      this.#scan.trigger();
    }
  }

  /** The next entry does not wait for the commit that removes the last. */
  async #serveAll(entries: readonly WaitingEntry[]): Promise<void> {
    const { store, notify } = this.context;
    const seen = new Set<string>();
    const commits: Promise<void>[] = [];
    try {
      for (const entry of entries) {
        const identity = `${entry.sender}\0${entry.id}`;
        const repeated = entry.id !== null && seen.has(identity);
        if (entry.id !== null) seen.add(identity);
        const changes = entry.duplicate || repeated ? {} : await this.#serve(entry);
        if (!changes) break;
        const committed = store.writer.commit({ ...changes, consumed: [entry] });
        commits.push(committed);
        committed.then(
          () => changes.deadLetters?.forEach((letter) => notify(noticeOf(letter))),
          () => {},
        );
      }
    } finally {
      await Promise.all(commits);
    }
  }

  /** Undefined if this process stopped serving first. */
  async #serve(entry: WaitingEntry): Promise<Changes | undefined> {
    const { store, mailbox, retry, receiptWindowMs, signal } = this.context;
    const bytes = fromBase64(entry.body);
    for (let attempt = 1; this.#serving; attempt++) {
      try {
        await this.context.serve(bytes, signal);
        const { queue, key, sender, id } = entry;
        const expiresAt = receiptExpiry(store.clock.now(), receiptWindowMs);
        return id === null
          ? {}
          : { receipts: [{ queue, key, sender, id, answer: null, expiresAt }] };
      } catch (error) {
        if (entry.kind === 'request' || !this.#serving || signal.aborted) throw error;
        if (attempt >= retry.attempts) {
          return {
            deadLetters: [
              letterFor(
                mailbox,
                { envelope: decodeEnvelope(bytes), bytes },
                'HANDLER_FAILED',
                messageOf(error),
              ),
            ],
          };
        }
        await sleep(store.clock, backoffMs(attempt, retry), signal);
      }
    }
    return undefined;
  }
}
