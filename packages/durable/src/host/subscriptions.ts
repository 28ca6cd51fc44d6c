import { callListener, deferred, messageOf, ServerConnError, type Deferred } from '#base';
import { hasMore, updatesQueue, type ActorAddress, type Entry } from '../records.js';
import type { Job } from '../storage/cluster.js';
import { entryFor } from '../turn/entries.js';
import type { Reply, TurnResult, Update } from '../turn/result.js';
import type { Environment } from './environment.js';

/** What one commit of an actor has to tell the callers and watchers in one process. Its fields are a stored format. */
interface Message extends ActorAddress {
  version: number;
  results: Reply[];
  updates: Update[];
}

/** A ticket is the id of its process and a number. */
const processOf = (ticket: string) => ticket.slice(0, ticket.indexOf(' '));

export interface Subscriber {
  /** It may throw, or return a promise that rejects. */
  update(update: Update): unknown;
  /** The runtime has stopped. */
  end?(error: unknown): void;
}

interface Watch {
  watchers: Set<Subscriber>;
  /** Of the latest snapshot shown, so that an update that was overtaken shows no older one. */
  version: number;
  /** The actor's host, another process, has been told. */
  registered: boolean;
}

interface Hosts {
  owns(address: ActorAddress): boolean;
  submit(entry: Entry): Promise<void>;
}

/**
 * Carries results and updates from the process that hosts an actor to those who wait on it. Between
 * processes they travel as inbox entries, in the same commit as the step.
 */
export class Subscriptions {
  readonly #process: string;
  readonly #tickets = new Map<string, Deferred<Reply>>();
  readonly #watches = new Map<string, Map<string, Watch>>();
  /** Shown already, and still in the inbox. */
  readonly #delivered = new Set<number>();
  readonly #reader: Job;
  #issued = 0;

  constructor(
    private readonly environment: Environment,
    private readonly hosts: Hosts,
  ) {
    const { membership, jobs } = environment.cluster;
    this.#process = membership.id;
    this.#reader = jobs.create('feed', () => this.#read());
    environment.storage.watchUpdates({
      arrived: () => this.#reader.trigger(),
      // The hosts may have dropped our watches while we were taken for dead.
      rejoined: () => {
        for (const actor of this.#watches.keys()) void this.rewatch(actor, () => true);
      },
    });
  }

  issueTicket(): { ticket: string; result: Promise<Reply> } {
    const ticket = `${this.#process} ${++this.#issued}`;
    const result = deferred<Reply>();
    this.#tickets.set(ticket, result);
    return { ticket, result: result.promise };
  }

  /** Ends the wait on a ticket. A result that comes after that is dropped. */
  settle(result: Reply): void {
    this.#tickets.get(result.ticket)?.resolve(result);
    this.#tickets.delete(result.ticket);
  }

  isWatched({ actor, key }: ActorAddress): boolean {
    return this.#watches.get(actor)?.has(key) ?? false;
  }

  watch(address: ActorAddress, watcher: Subscriber): () => void {
    const { actor, key } = address;
    const watches = this.#watches.get(actor) ?? new Map<string, Watch>();
    const watch = watches.get(key) ?? { watchers: new Set(), version: 0, registered: false };
    this.#watches.set(actor, watches.set(key, watch));
    watch.watchers.add(watcher);
    if (watch.watchers.size === 1) void this.#register(address, watch);
    return () => {
      if (!watch.watchers.delete(watcher) || watch.watchers.size > 0) return;
      watches.delete(key);
      if (watch.registered) void this.#tell(address, 'unwatch');
    };
  }

  /** For actors that another process now hosts. */
  async rewatch(actor: string, moved: (key: string) => boolean): Promise<void> {
    const watches = [...(this.#watches.get(actor) ?? [])].filter(([key]) => moved(key));
    await Promise.all(watches.map(([key, watch]) => this.#register({ actor, key }, watch)));
  }

  /** Adds to a turn what other processes are to hear of it, so that it commits with the step. */
  addEntries(result: TurnResult): void {
    const { address, row, replies, watchers } = result;
    if (watchers.length + replies.length === 0) return;
    for (const process of new Set([
      ...watchers,
      ...replies.map(({ ticket }) => processOf(ticket)),
    ])) {
      if (process === this.#process) continue;
      const results = replies.filter(({ ticket }) => processOf(ticket) === process);
      const updates = watchers.includes(process) ? result.updates : [];
      if (results.length + updates.length === 0) continue;
      const body = this.#encode({ ...address, version: row.version, results, updates }, result);
      result.entries.push(entryFor({ actor: updatesQueue, key: process }, 'news', body));
    }
  }

  /** Tells this process of a turn that has committed. */
  publish({ address, row, replies, updates, notices }: TurnResult): void {
    this.#deliver(address, row.version, replies, updates);
    for (const notice of notices) this.environment.notify(notice);
  }

  /** So that no host goes on writing updates for a process that has stopped. */
  async unwatchAll(): Promise<void> {
    const registered = [...this.#watches].flatMap(([actor, watches]) =>
      [...watches].filter(([, watch]) => watch.registered).map(([key]) => ({ actor, key })),
    );
    await Promise.all(registered.map((address) => this.#tell(address, 'unwatch')));
  }

  close(error: unknown): void {
    for (const ticket of this.#tickets.keys()) this.settle({ ticket, failure: { error } });
    for (const watches of this.#watches.values()) {
      for (const { watchers } of watches.values())
        for (const watcher of watchers) watcher.end?.(error);
    }
  }

  async #register(address: ActorAddress, watch: Watch): Promise<void> {
    if (this.hosts.owns(address)) return;
    watch.registered = true;
    await this.#tell(address, 'watch');
  }

  /** It fails only when the runtime stops, and a stopped process's watches lapse. */
  #tell(address: ActorAddress, kind: 'watch' | 'unwatch'): Promise<void> {
    return this.hosts.submit(entryFor(address, kind, this.#process)).catch(() => {});
  }

  /** An error or emitted event that cannot be stored must not fail a step that was fine. */
  #encode(message: Message, { notices, address }: TurnResult): string {
    const { codec } = this.environment;
    const storable = (value: unknown, otherwise: (problem: unknown) => void) => {
      try {
        return codec.encode(value, 'emitted event') !== '';
      } catch (problem) {
        otherwise(problem);
        return false;
      }
    };
    const updates = message.updates.filter(
      (update) =>
        'saved' in update ||
        storable(update.emitted, (error) =>
          notices.push({ type: 'error', source: 'listener', ...address, error }),
        ),
    );
    const results = message.results.map((result) => {
      if (!result.failure || storable(result.failure.error, () => {})) return result;
      return {
        ...result,
        failure: { error: new ServerConnError('STEP_FAILED', messageOf(result.failure.error)) },
      };
    });
    return codec.encode({ ...message, results, updates }, 'news');
  }

  async #read(): Promise<void> {
    const { storage, codec } = this.environment;
    const page = await storage.readInbox({ actor: updatesQueue, key: this.#process });
    if (page.entries.length === 0) return;
    for (const { seq, body } of page.entries) {
      if (this.#delivered.has(seq)) continue;
      this.#delivered.add(seq);
      const message = codec.decode(body) as Message;
      this.#deliver(message, message.version, message.results, message.updates);
    }
    await storage.consume(page.entries);
    this.#delivered.clear();
    if (hasMore(page)) this.#reader.trigger();
  }

  #deliver(
    { actor, key }: ActorAddress,
    version: number,
    results: Reply[],
    updates: Update[],
  ): void {
    for (const result of results) this.settle(result);
    const watch = this.#watches.get(actor)?.get(key);
    if (!watch) return;
    const overtaken = version < watch.version;
    if (!overtaken) watch.version = version;
    for (const update of updates) {
      if (overtaken && 'saved' in update) continue;
      for (const watcher of watch.watchers) {
        callListener(
          () => watcher.update(update),
          (error) =>
            this.environment.notify({ type: 'error', source: 'listener', actor, key, error }),
        );
      }
    }
  }
}
