import { setMaxListeners } from 'node:events';
import { digest, type LimitWatch, type Notice } from '#base';
import { createConnection } from '#connection';
import type { Connection, ConnectionDependencies, Route } from '#connection';
import type { Host, Job, Offer } from '#durable';
import { readSecret, topics, type Store } from '#store';
import type { EnvelopeMaker } from './envelope-maker.js';
import type { HandlerRetry } from './handler-retry.js';
import type { InboxGauge } from './inbox-gauge.js';
import type { LiveSystems } from './live-systems.js';
import { Queue } from './queue.js';
import { queuesOf } from './queue-entries.js';
import { redeliver } from './redelivery.js';
import { storedClaims } from './stored-claims.js';
import { StoredIntake } from './stored-intake.js';
import { StoredOutbox } from './stored-outbox.js';
import { StrandedMail } from './stranded-mail.js';
import { codeOf, supervisor } from './supervisor.js';

export interface StoredMailParts {
  settings: Pick<ConnectionDependencies, 'clock' | 'logger' | 'inspect'> & {
    connection: ConnectionDependencies['settings'];
    host: boolean;
    receiptWindowMs: number;
    handlerRetry: HandlerRetry;
  };
  store: Store;
  host: Host;
  envelopeMaker: EnvelopeMaker;
  inbox: InboxGauge;
  limitWatch: LimitWatch;
  live: LiveSystems;
  routes: ReadonlyMap<string, Route>;
  notify: (notice: Notice) => void;
  openLink?: ConnectionDependencies['openLink'];
}

/** Joins the connection to the store: its seams, its leases, and the queues of its routes. */
export class StoredMail {
  readonly connection: Connection;
  readonly #mailbox: string;
  readonly #ingress: string;
  readonly #queues = new Map<string, Queue>();
  readonly #redelivery: Job;
  readonly #cutOff = new AbortController();
  #taking: 'not yet' | 'yes' | 'no more' = 'not yet';

  constructor(private readonly context: StoredMailParts) {
    const { settings, store, routes, notify, live, limitWatch, openLink } = context;
    const { mailbox } = settings.connection;
    this.#mailbox = mailbox;
    this.#ingress = `@ingress:${mailbox}`;
    setMaxListeners(0, this.#cutOff.signal);
    const readers = () => store.roster.members.flatMap(({ offers }) => offers[this.#ingress] ?? []);
    const servedElsewhere = (route: string) =>
      readers().some(({ serves }) => serves?.includes(route));
    const intake = new StoredIntake({
      ...context,
      stamp: settings.connection,
      servedElsewhere,
      caughtUp: () => this.#redelivery.settled(),
    });
    this.connection = createConnection({
      settings: settings.connection,
      intake,
      outbox: new StoredOutbox(store, mailbox, settings.host, notify),
      claims: storedClaims(store, settings.receiptWindowMs),
      clock: settings.clock,
      logger: settings.logger,
      inspect: settings.inspect,
      notify,
      live,
      supervise: supervisor(store, mailbox),
      limitWatch,
      openLink,
    });
    const stranded = new StrandedMail({
      store,
      mailbox,
      connection: this.connection,
      intake,
      // A process of the first release does not name its queues, and so may have any.
      hasQueue: (queue) =>
        this.#queues.has(queue) || readers().some(({ queues }) => queues?.includes(queue) ?? true),
      hasRoute: (route) => routes.has(route) || servedElsewhere(route),
    });
    this.#redelivery = store.jobs.create('redelivery', async () => {
      if (!this.#takesMail || this.#taking !== 'yes') return;
      // The reader of the mailbox moves stranded mail, since it can hold newer mail back meanwhile.
      const again = store.leases.held(this.#ingress).size > 0 ? await stranded.move() : undefined;
      if (again !== undefined) this.#redelivery.triggerAt(again);
      await redeliver(store, mailbox, [...routes.keys()], this.connection, intake);
    });
    if (!settings.host) return;
    store.hints.on(topics.redelivery(mailbox), () => this.#redelivery.trigger());
    live.onChange = () => store.leases.offersChanged();
    store.leases.add({
      name: this.#ingress,
      shards: 1,
      offer: () => this.#ingressOffer(),
      granted: () => {
        this.#redelivery.trigger();
        if (this.#taking !== 'no more') void this.connection.setReading(true);
      },
      revoked: () => this.connection.setReading(false),
      membersChanged: () => {
        stranded.membersChanged();
        this.#redelivery.trigger();
      },
    });
  }

  /** A process that does not host serves no routes. It needs them only to encode replies. */
  addRoutes(routes: readonly Route[]): void {
    const { settings, store, live, limitWatch, notify } = this.context;
    if (!settings.host) return;
    this.connection.addRoutes(routes);
    for (const route of routes) {
      for (const name of queuesOf(this.#mailbox, route)) {
        if (this.#queues.has(name)) continue;
        const queue = new Queue(name, {
          store,
          limitWatch,
          notify,
          mailbox: this.#mailbox,
          code: codeOf(route),
          retry: settings.handlerRetry,
          maxRetriesAtOnce: Math.ceil(settings.connection.maxConcurrentHandlers / 2),
          receiptWindowMs: settings.receiptWindowMs,
          signal: this.#cutOff.signal,
          offer: () =>
            this.#takesMail
              ? { rank: route.kind === 'live' && live.attached ? 1 : 0, fingerprint: '' }
              : undefined,
          serve: (envelope, signal) => this.connection.serve(envelope, signal),
        });
        this.#queues.set(name, queue);
        store.leases.add(queue);
      }
    }
    this.#reconsider();
  }

  async prepare(): Promise<void> {
    this.context.envelopeMaker.callIds.useSecret(await readSecret(this.context.store.sql, 'calls'));
  }

  start(): Promise<void> {
    if (this.#taking === 'not yet') this.#taking = 'yes';
    this.#redelivery.trigger();
    return this.connection.start();
  }

  async setEnabled(enabled: boolean): Promise<void> {
    const confirmed = enabled ? this.connection.enable() : this.connection.disable();
    this.#reconsider();
    // A queue that was disabled too briefly to lose its lease is not granted again.
    if (enabled) for (const queue of this.#queues.values()) queue.granted();
    await confirmed;
  }

  /** Takes no more mail from the inbox, and waits for the handlers that are running. */
  async drain(): Promise<void> {
    this.#taking = 'no more';
    this.context.store.leases.offersChanged();
    await Promise.all([...this.#queues.values()].map((queue) => queue.finished()));
  }

  cutOff(): void {
    this.#cutOff.abort();
  }

  get #takesMail(): boolean {
    return this.context.settings.host && this.#taking !== 'no more' && this.connection.enabled;
  }

  /** The process with the most routes reads the mailbox. A disabled one reads only if all are, to get their responses. */
  #ingressOffer(): Offer {
    const serves = [...this.context.routes.keys()].sort();
    return {
      rank: this.connection.enabled ? 1 + serves.length : 0,
      fingerprint: digest(...serves),
      serves,
      queues: [...this.#queues.keys()],
    };
  }

  #reconsider(): void {
    this.context.store.leases.offersChanged();
    this.#redelivery.trigger();
  }
}
