import { digest, storable, waitAtMost, type Notice } from '#base';
import type { Outbox, TakeLimits } from '#connection';
import { shardCount } from '#durable';
import { outboxRow, settleItems, takeOutbox, topics, type Store, type StoredItem } from '#store';
import { decodeEnvelope, identityOf, routeOf, standInFor, type Refusal } from '#wire';

const maxTrackedLanes = 10_000;
const floodBatch = 32;
const gatherMs = 10;

/** The lanes of a mailbox's outbox that this process holds. */
export class StoredOutbox implements Outbox {
  readonly #topic: string;
  /** Where the last take stopped, so that a long lane does not starve those after it. */
  #after = '';
  /** The lanes that may hold something. Undefined if any may. */
  #mayHaveMail: Set<string> | undefined;
  /** The last take that found anything left more behind. */
  #behind = false;

  constructor(
    private readonly store: Store,
    private readonly mailbox: string,
    hosts: boolean,
    private readonly notify: (notice: Notice) => void,
  ) {
    this.#topic = topics.outbox(mailbox);
    store.hints.on(this.#topic, (recipient) => {
      if (recipient === undefined || (this.#mayHaveMail?.size ?? 0) >= maxTrackedLanes)
        this.#mayHaveMail = undefined;
      else this.#mayHaveMail?.add(recipient);
    });
    store.leases.add({
      name: this.#topic,
      shards: shardCount,
      offer: () => ({ rank: hosts ? 1 : 0, fingerprint: '' }),
      granted: () => store.hints.announce(this.#topic),
      // Two senders that overlap both send a lane from its start, so its order holds.
      revoked: async () => {},
    });
  }

  mayHold(isOpen: (recipient: string) => boolean): boolean {
    for (const recipient of this.#mayHaveMail ?? []) if (isOpen(recipient)) return true;
    return this.#mayHaveMail === undefined;
  }

  async take(limits: TakeLimits): Promise<StoredItem[]> {
    const { store, mailbox } = this;
    const shards = [...store.leases.held(this.#topic)];
    // A lane is crossed off only by a take that looked at it and found it empty.
    const mayHaveMail = (this.#mayHaveMail = new Set(limits.skip));
    if (shards.length === 0) return [];
    const after = this.#after;
    const { items, cutShort } = await store.jobs
      .throughOutages(() => takeOutbox(store.sql, { mailbox, shards, after }, limits))
      .catch((error: unknown) => {
        this.#mayHaveMail = undefined;
        throw error;
      });
    for (const { recipient } of items) mayHaveMail.add(recipient);
    this.#behind = cutShort || (this.#behind && items.length === 0);
    this.#after = cutShort ? items.at(-1)!.recipient : '';
    if (after !== '' && items.length === 0) return this.take(limits);
    if (after !== '' || cutShort) store.hints.announce(this.#topic);
    return items;
  }

  /**
   * The lanes stay closed until this resolves. Every hop pays by the batch, so in a flood they stay
   * closed a little longer, for as long as more is being committed.
   */
  async done(items: readonly StoredItem[]): Promise<void> {
    const { writer, totals, clock } = this.store;
    await writer.commit(settleItems(this.mailbox, items));
    totals.sent += items.length;
    if (items.length >= floodBatch && !this.#behind)
      await waitAtMost(clock, gatherMs, writer.whenIdle);
  }

  async reject(item: StoredItem, { code, message }: Refusal): Promise<void> {
    const envelope = decodeEnvelope(item.bytes);
    const route = storable(routeOf(envelope));
    // Two senders that overlap are both refused it.
    const id = digest(this.mailbox, item.recipient, String(item.seq), route, identityOf(envelope));
    const letter = { id, reason: storable(code), message: storable(message) };
    const standIn = standInFor(item.bytes, code, this.store.clock.now());
    await this.store.writer.commit({
      ...settleItems(this.mailbox, [item]),
      deadLetters: [
        {
          ...letter,
          origin: 'outbox',
          place: this.mailbox,
          key: item.recipient,
          sender: this.mailbox,
          route,
          envelope: item.bytes,
        },
      ],
      posted: standIn ? [outboxRow(standIn)] : [],
    });
    this.notify({ type: 'deadLetter', ...letter });
  }

  watch(listener: () => void): () => void {
    const { hints, leases } = this.store;
    return hints.on(this.#topic, (recipient) => {
      if (recipient === undefined || leases.holds(this.#topic, recipient)) listener();
    });
  }
}
