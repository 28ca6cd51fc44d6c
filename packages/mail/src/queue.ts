import { deadLetterNotice, formerIdOf, messageOf, type LimitWatch, type Notice } from '#base';
import { Conflict, fromBase64, hasMore, type Job, type Offer, type Resource } from '#durable';
import { letterFor, parseQueueName, receiptExpiry, releaseHeldEvents, waitingKeys } from '#store';
import type { Changes, QueuedEntry, Store } from '#store';
import { decodeEnvelope, routeOf } from '#wire';
import { nextFault, type HandlerRetry } from './handler-retry.js';
import { RetrySchedule } from './retry-schedule.js';
import { killedProcess } from './supervisor.js';

const maxKeysAtOnce = 1024;

export interface QueueContext {
  store: Store;
  limitWatch: LimitWatch;
  mailbox: string;
  /** A hash of its handler. */
  code: string;
  retry: HandlerRetry;
  maxRetriesAtOnce: number;
  receiptWindowMs: number;
  /** Aborts when `stop` can wait no longer. */
  signal: AbortSignal;
  /** Undefined while this process takes no mail. */
  offer(): Offer | undefined;
  serve(envelope: Uint8Array, signal: AbortSignal): Promise<void>;
  notify: (notice: Notice) => void;
}

/** What became of one try of an entry. */
interface Served {
  changes: Changes;
  /** Given once the changes are committed. */
  notice?: Notice;
  /** Set if the entry stays in its place, to be tried again then, or with null not by itself. */
  retryAt?: number | null;
}

/** Serves one inbox queue of mail for a handler or a live actor, at least once and key by key. */
export class Queue implements Resource {
  readonly shards = 1;
  /** The keys being served, and whether more has come for each since it was read. */
  readonly #workers = new Map<string, { again: boolean; done: Promise<void> }>();
  readonly #scan: Job;
  readonly #retries: RetrySchedule;
  readonly #limitReached: () => void;
  #overflowed = false;
  #mayHaveMended = true;

  constructor(
    readonly name: string,
    private readonly context: QueueContext,
  ) {
    const { jobs, hints, sql, clock } = context.store;
    this.#retries = new RetrySchedule(
      context.store,
      { name, serving: () => this.#serving, wake: (key) => this.#wake(key) },
      Math.min(context.maxRetriesAtOnce, maxKeysAtOnce / 4),
    );
    this.#scan = jobs.create(name, async () => {
      if (!this.#serving) return;
      if (this.#mayHaveMended) await releaseHeldEvents(sql, name, context.code, clock.now());
      this.#mayHaveMended = false;
      this.#retries.look();
      for await (const keys of waitingKeys(sql, name)) {
        for (const key of keys) this.#wake(key);
        if (this.#overflowed) return;
      }
    });
    const reached = `Mail for ${parseQueueName(name).name} waits, since one route serves at most ${maxKeysAtOnce} senders and requests at once.`;
    this.#limitReached = context.limitWatch.add(() => (this.#overflowed ? [reached] : []));
    hints.on(name, (key) => (key === undefined ? this.#scan.trigger() : this.#wake(key)));
  }

  offer(): Offer | undefined {
    return this.context.offer();
  }

  granted(): void {
    this.#mayHaveMended = true;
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
      this.#limitReached();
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
        const fault = page.entries[0]?.fault;
        const serve = () => this.#serveAll(page.entries);
        const passed = await (fault ? this.#retries.ifDue(key, fault, serve) : serve());
        worker.again ||= passed && hasMore(page);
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

  /**
   * False if an entry stays in its place, and the rest behind it. The next entry does not wait for
   * the commit that removes the last.
   */
  async #serveAll(entries: readonly QueuedEntry[]): Promise<boolean> {
    const seen = new Set<string>();
    const commits: Promise<void>[] = [];
    try {
      for (const entry of entries) {
        if (!this.#serving) return false;
        const { sender, id } = entry;
        // An entry that format 1 stored has no method in its id, and its repeat may be on this page.
        const repeated =
          id !== null &&
          [id, formerIdOf(sender, id) ?? id].some((it) => seen.has(`${sender}\0${it}`));
        if (id !== null) seen.add(`${sender}\0${id}`);
        const served: Served =
          entry.duplicate || repeated
            ? { changes: { consumed: [entry] } }
            : await this.#serve(entry);
        commits.push(this.#commit(served));
        if (served.retryAt !== undefined) return false;
      }
      return true;
    } finally {
      await Promise.all(commits);
    }
  }

  /** Tries one entry, once. */
  async #serve(entry: QueuedEntry): Promise<Served> {
    const { store, receiptWindowMs, signal } = this.context;
    const bytes = fromBase64(entry.body);
    try {
      await this.context.serve(bytes, signal);
    } catch (error) {
      // An event that kills its process must be stored as held even after a handover, or the next holder would run it again.
      const isLeft = !this.#serving && !killedProcess(error);
      if (entry.kind === 'request' || isLeft || signal.aborted) throw error;
      return this.#failed(entry, bytes, error);
    }
    const { queue, key, sender, id } = entry;
    const expiresAt = receiptExpiry(store.clock.now(), receiptWindowMs);
    const receipts = id === null ? [] : [{ queue, key, sender, id, answer: null, expiresAt }];
    return { changes: { consumed: [entry], receipts } };
  }

  #failed(entry: QueuedEntry, bytes: Uint8Array, error: unknown): Served {
    const { store, mailbox, retry, code } = this.context;
    const envelope = decodeEnvelope(bytes);
    const fault = nextFault(retry, entry.fault, error, store.clock.now());
    if (!fault) {
      const letter = letterFor(mailbox, { envelope, bytes }, 'HANDLER_FAILED', messageOf(error));
      return {
        changes: { consumed: [entry], deadLetters: [letter] },
        notice: deadLetterNotice(letter),
      };
    }
    const { queue, key, seq, sender } = entry;
    const { retryAt } = fault;
    const about = {
      route: routeOf(envelope),
      sender,
      retryAt: retryAt === null ? undefined : new Date(retryAt),
    };
    return {
      changes: { handlerFaults: [{ queue, key, seq, code, ...fault }] },
      notice: { type: 'error', source: 'handler', ...about, error },
      retryAt,
    };
  }

  #commit({ changes, notice, retryAt }: Served): Promise<void> {
    const committed = this.context.store.writer.commit(changes);
    committed.then(
      () => {
        if (typeof retryAt === 'number') this.#retries.lookAt(retryAt);
        if (notice) this.context.notify(notice);
      },
      () => {},
    );
    return committed;
  }
}
