import { readIncoming, type Connection } from '#connection';
import { fromBase64, hasMore, type WaitingEntry } from '#durable';
import { mailQueues, waitingKeys, type Store } from '#store';
import { routeOf } from '#wire';
import type { StoredIntake } from './stored-intake.js';

/** How long mail without any route stays in its queue, in case its process is only restarting. */
const restartMs = 60_000;

interface Context {
  store: Store;
  mailbox: string;
  connection: Connection;
  intake: StoredIntake;
  /** Whether a live process has the queue, even if it is disabled or stopping. */
  hasQueue(queue: string): boolean;
  /** Whether a live process has the route, wherever that leads now. */
  hasRoute(route: string): boolean;
}

/**
 * Mail that waits for a handler or a live actor that a deploy has removed. It goes before the routers
 * again, in order, and so to its new route or to the dead letters.
 */
export class StrandedMail {
  /** The queues that no process has, each with the time at which its process is given up. */
  #deadlines = new Map<string, number>();

  constructor(private readonly context: Context) {}

  /** Resolves with the time at which to look again, if some mail is still to wait. */
  async move(): Promise<number | undefined> {
    const { store, mailbox } = this.context;
    const now = store.clock.now();
    const queues = (await mailQueues(store.sql, mailbox)).filter(
      (it) => !this.context.hasQueue(it),
    );
    this.#deadlines = new Map(queues.map((it) => [it, this.#deadlines.get(it) ?? now + restartMs]));
    for (const [queue, deadline] of this.#deadlines) {
      for await (const keys of waitingKeys(store.sql, queue, { held: true }))
        await this.#empty(queue, keys, deadline <= now);
    }
    const ahead = [...this.#deadlines.values()].filter((deadline) => deadline > now);
    return ahead.length > 0 ? Math.min(...ahead) : undefined;
  }

  /** A queue whose process has come back, even briefly, is waited for anew when that process next stops. */
  membersChanged(): void {
    for (const queue of this.#deadlines.keys())
      if (this.context.hasQueue(queue)) this.#deadlines.delete(queue);
  }

  async #empty(queue: string, keys: string[], givenUp: boolean): Promise<void> {
    const { store, connection, intake } = this.context;
    const read = ({ body }: WaitingEntry) => readIncoming(fromBase64(body));
    const stays = (entry: WaitingEntry) =>
      !givenUp && !this.context.hasRoute(routeOf(read(entry).envelope));
    while (keys.length > 0 && !this.context.hasQueue(queue)) {
      const pages = await Promise.all(keys.map((key) => store.readInbox({ queue, key })));
      const consumed: WaitingEntry[] = [];
      keys = keys.filter((_, index) => {
        const page = pages[index]!;
        const first = page.entries.findIndex(stays);
        consumed.push(...(first < 0 ? page.entries : page.entries.slice(0, first)));
        return first < 0 && hasMore(page);
      });
      if (consumed.length === 0) return;
      const unserved = consumed.filter(({ duplicate }) => !duplicate).sort((a, b) => a.seq - b.seq);
      await intake.deliver(connection.decide(unserved.map(read)), () => ({ consumed }));
    }
  }
}
