import { deferred, quote, ServerConnError, type Deferred, type LimitWatch } from '#base';
import type { ActorAddress, Job } from '#durable';
import { measureQueues, parseQueueName, type Store } from '#store';
import { divideInbox, type Place } from './inbox-shares.js';

const maxPlacesNamed = 10;
const shortestRestMs = 250;

function nameOf({ queue, key }: Place): string {
  const { kind, name } = parseQueueName(queue);
  if (kind === 'live') return `The live actor ${name}`;
  if (kind === 'route')
    return `The route ${name}${key === undefined ? '' : `, for the sender ${quote(key)},`}`;
  return key === undefined ? `The actor type ${name}` : `The actor ${name} ${quote(key)}`;
}

/**
 * Knows who has used up their share of the inbox. It measures only when what has been added since
 * could have filled a good part of some share, and now and then while any is full.
 */
export class InboxGauge {
  #full: Place[] = [];
  /** The entries that this process has added, and the number of them at which it measures again. */
  #added = 0;
  #measureAtAdded = 0;
  /** Measuring before this time would take too much of the database's. */
  #restUntil = -Infinity;
  /** Set while ingress waits. */
  #room: Deferred<void> | undefined;
  readonly #measuring: Job;
  readonly #reached: () => void;

  constructor(
    private readonly store: Store,
    private readonly limit: number,
    limitWatch: LimitWatch,
    /** The queues to which this runtime's routes take mail. */
    private readonly mailQueues: () => string[],
  ) {
    store.writer.onAppended = (entries) => this.added(entries);
    this.#measuring = store.jobs.create('inbox count', () =>
      store.opened.then(() => this.measure()),
    );
    this.#reached = limitWatch.add(() => this.#describe());
  }

  async measure(): Promise<void> {
    const { sql, clock } = this.store;
    const began = clock.now();
    const addedBefore = this.#added;
    this.#restUntil = began + shortestRestMs;
    const { full, headroom } = divideInbox(this.limit, await measureQueues(sql));
    this.#full = full;
    this.#measureAtAdded = addedBefore + Math.ceil(Math.max(headroom / 4, this.limit / 100));
    this.#restUntil = clock.now() + shortestRestMs + 20 * (clock.now() - began);
    if (this.#added >= this.#measureAtAdded) this.#measuring.trigger();
    else if (full.length > 0) this.#measuring.triggerAt(this.#restUntil);
    if (this.#refusesAllMail()) {
      this.#room ??= deferred();
    } else {
      this.#room?.resolve();
      this.#room = undefined;
    }
    this.#reached();
  }

  /** Measures again unless it just has, since other processes add to the inbox too. */
  async refresh(): Promise<void> {
    if (this.store.clock.now() >= this.#restUntil) await this.measure();
  }

  /** Undefined while mail is to be read. */
  whileFull(): Promise<void> | undefined {
    return this.#room?.promise;
  }

  added(entries: number): void {
    const left = this.#measureAtAdded - this.#added;
    this.#added += entries;
    if (left > 0 && entries >= left) this.#measuring.trigger();
  }

  /** For one event from a caller. */
  admit({ actor, key }: ActorAddress): void {
    if (this.#full.length === 0) return;
    const place = this.#full.find((each) => each.queue === actor && (each.key ?? key) === key);
    if (!place) return;
    throw new ServerConnError(
      'INBOX_FULL',
      `${this.#usedUp(place)} See whether it is paused, suspended or slow, or raise the limit.`,
    );
  }

  /**
   * Mail is one stream with one cursor, so to leave one place's mail on the edge is to leave all
   * that is behind it. That is done only when no route has room.
   */
  #refusesAllMail(): boolean {
    const isFull = (queue: string) =>
      this.#full.some((place) => place.queue === queue && place.key === undefined);
    const queues = this.mailQueues();
    return queues.length > 0 && queues.every(isFull);
  }

  #usedUp(place: Place): string {
    return `${nameOf(place)} has used up its share of limits.maxInboxEvents (${this.limit}).`;
  }

  #describe(): string[] {
    const mailQueues = this.mailQueues();
    const mail = this.#room
      ? ' No route has room, so mail waits on the edge.'
      : ' Its mail is still stored, beyond the limit, so that other mail can arrive.';
    return this.#full
      .toSorted((a, b) => Number(a.key !== undefined) - Number(b.key !== undefined))
      .slice(0, maxPlacesNamed)
      .map((place) => {
        const sends =
          parseQueueName(place.queue).kind === 'actor' ? ' Sends to it are refused.' : '';
        return `${this.#usedUp(place)}${sends}${mailQueues.includes(place.queue) ? mail : ''}`;
      });
  }
}
