import { messageOf, ServerConnError, sleep, type Clock, type Logger } from '#base';
import { Batcher, isTransient, Stalls, type Session, type Sql, type Stall } from '#store';
import { EdgeSession } from './edge-session.js';
import { commitExchange, type BacklogLimits } from './exchange.js';
import { expire } from './expire.js';
import type { FreshMail } from './fresh-mail.js';
import { FullSenders, type SenderLimits } from './full-senders.js';
import { EdgeHints } from './hints.js';
import type { Addressed, Appended, Mailboxes, Page, PageLimits } from './mailboxes.js';
import { Pollers } from './pollers.js';
import { PresenceTable } from './presence.js';
import { findMail, readPages } from './read.js';
import type { Position } from './reconcile.js';
import { WaitingReaders } from './waiting-readers.js';

const sweepEveryMs = 10_000;
const readersAtOnce = 32;
const commitBytes = 4 * 1024 * 1024;
const maxWaitingBytes = 128 * 1024 * 1024;
/** What a row weighs beside its bytes, so that a commit is bounded in rows too. */
const rowBytes = 512;

export interface MailboxStoreOptions {
  clock: Clock;
  logger: Logger;
  limits: BacklogLimits & SenderLimits & { replyTtlMs: number };
  /** A reply address has linked to another edge. */
  onMoved: (address: string) => void;
  /** The edge has a new connection, to a database that may have lost its latest acks in a restore. */
  onConnected?: () => void;
  /** False without a connection, and while the database keeps refusing to store or read mail. */
  onAvailable: (available: boolean) => void;
}

interface Write {
  envelopes: readonly Addressed[];
  ack?: Position;
}

/** One edge's access to the mailboxes. */
export class MailboxStore implements Mailboxes {
  readonly presence: PresenceTable;
  readonly #session: EdgeSession;
  #connected = false;
  readonly #stalls: Stalls;
  readonly #storing: Stall;
  readonly #reading: Stall;
  readonly #hints: EdgeHints;
  readonly #fullSenders: FullSenders;
  readonly #pollers: Pollers;
  readonly #waiters = new WaitingReaders();
  /** Kept only for one turn of the event loop, since another edge may free it. */
  #fresh: FreshMail | undefined;
  readonly #stop = new AbortController();
  readonly #writes = new Batcher<Write, Appended[]>(commitBytes, (writes) => this.#commit(writes));
  readonly #reads = new Batcher<Position & PageLimits, Page>(readersAtOnce, (readers) =>
    this.#use(this.#reading, (on) =>
      readPages(this.queries, on, readers, this.options.clock.now()),
    ),
  );
  /** Wakes the readers that no hint named. Calls made during a search share the next one. */
  readonly #searches = new Batcher<void, void>(Infinity, async () => {
    const positions = this.#waiters.positions();
    if (positions.length > 0) {
      this.#waiters.wake(await this.#use(undefined, (on) => findMail(this.queries, on, positions)));
    }
    return [];
  });

  constructor(
    private readonly queries: Sql,
    private readonly options: MailboxStoreOptions,
  ) {
    this.#hints = new EdgeHints(queries.schema);
    this.presence = new PresenceTable(queries, this.#hints, () => this.#session.current);
    this.#fullSenders = new FullSenders(queries, options.clock, options.limits);
    this.#pollers = new Pollers(queries, options.clock, () => this.#session.current);
    const report = () => options.onAvailable(this.#connected && this.#stalls.cause === undefined);
    this.#stalls = new Stalls(options.clock, options.logger, report);
    this.#storing = this.#stalls.track('The edge cannot store mail');
    this.#reading = this.#stalls.track('The edge cannot read mail');
    this.#session = new EdgeSession(options.clock, this.#stalls, this.#stop.signal, {
      open: () => this.#open(),
      onAvailable: (connected) => {
        this.#connected = connected;
        report();
        if (!connected) return;
        this.#search();
        options.onConnected?.();
      },
    });
  }

  async start(): Promise<void> {
    await this.#session.start();
    void this.#sweep();
  }

  /** Resolves when what was given has been written. The caller then closes the database. */
  async stop(): Promise<void> {
    this.#stop.abort();
    await Promise.all([this.#writes.settled(), this.presence.settled()]);
  }

  async append(envelopes: readonly Addressed[]): Promise<Appended[]> {
    const weight = envelopes.reduce((sum, { bytes }) => sum + bytes.length + rowBytes, 0);
    return this.#write({ envelopes }, weight);
  }

  async ack(address: string, cursor: number): Promise<void> {
    await this.#write({ envelopes: [], ack: { address, cursor } }, rowBytes);
  }

  async read(address: string, cursor: number, limits: PageLimits): Promise<Page> {
    const reader = { address, cursor, ...limits };
    return this.#fresh?.read(reader, this.options.clock.now()) ?? this.#reads.add(reader);
  }

  wait(address: string, cursor: number) {
    return this.#waiters.add(address, cursor);
  }

  noteVersion(mailbox: string, appVersion: number): Promise<void> {
    return this.#pollers.note(mailbox, appVersion);
  }

  versionOf(mailbox: string): Promise<number | undefined> {
    return this.#pollers.versionOf(mailbox);
  }

  #write(write: Write, weight: number) {
    if (this.#writes.waitingWeight < maxWaitingBytes) return this.#writes.add(write, weight);
    const message = `The edge has reached its limit of ${maxWaitingBytes} bytes waiting to be stored.`;
    throw new ServerConnError('EDGE_BUSY', message);
  }

  async #commit(writes: Write[]): Promise<Appended[][]> {
    const envelopes = writes.flatMap((write) => write.envelopes);
    const recipients = new Set(envelopes.map(({ recipient }) => recipient));
    const acks = new Map<string, number>();
    for (const { ack } of writes) {
      if (ack) acks.set(ack.address, Math.max(ack.cursor, acks.get(ack.address) ?? 0));
    }
    const { clock, limits } = this.options;
    const hint = this.#hints.ofMail(recipients);
    const senders = this.#fullSenders;
    const { appended, fresh } = await this.#use(this.#storing, async (on) => {
      if (senders.isStaleFor(envelopes)) await senders.measure(on);
      const work = { envelopes, acks, now: clock.now(), limits, hint };
      return commitExchange(this.queries, on, { ...work, fullSenders: senders.names });
    });
    envelopes.forEach((envelope, index) => appended[index] === 'stored' && senders.count(envelope));
    this.#fresh = fresh;
    setImmediate(() => (this.#fresh = undefined));
    this.#waiters.wake(recipients);
    let end = 0;
    return writes.map(({ envelopes: { length } }) => appended.slice(end, (end += length)));
  }

  /** Work that has no `stall` is not waited for by any caller, so its failure is only logged. */
  async #use<T>(stall: Stall | undefined, work: (session: Session) => Promise<T>): Promise<T> {
    const { clock, logger } = this.options;
    const session = await this.#session.current;
    const began = clock.now();
    try {
      const result = await work(session);
      stall?.end();
      return result;
    } catch (error) {
      if (this.#stop.signal.aborted) throw error;
      const message = 'A query on the mailboxes failed.';
      if (!isTransient(error)) logger.error({ error: messageOf(error) }, message);
      else if (!stall) this.#stalls.warn(error, message);
      stall?.failed(error, began);
      throw error;
    }
  }

  async #open(): Promise<Session> {
    const session = await this.queries.database.connect();
    try {
      await session.listen(this.#hints.channel, (payload) => this.#hear(payload));
      await this.presence.enter(session);
      return session;
    } catch (error) {
      await session.close();
      throw error;
    }
  }

  #hear(payload: string) {
    const { mail, moved } = this.#hints.read(payload);
    if (Array.isArray(mail)) this.#waiters.wake(mail);
    else if (mail) this.#search();
    if (moved) this.options.onMoved(moved);
  }

  #search() {
    this.#searches.add().catch(() => {});
  }

  async #sweep() {
    const { clock, limits, onMoved } = this.options;
    const { signal } = this.#stop;
    for (;;) {
      await sleep(clock, sweepEveryMs, signal);
      if (signal.aborted) return;
      this.#search();
      await this.#use(undefined, async (session) => {
        await this.presence.beat(session);
        // An edge that is not available may be sent no mail, and so never learn that all is well.
        for (const stall of [this.#storing, this.#reading]) stall.endIfQuiet(sweepEveryMs);
        for (const address of await this.presence.findMoved(session)) onMoved(address);
        await expire(this.queries, session, clock.now(), limits.replyTtlMs);
      }).catch(() => {});
    }
  }
}
