import {
  detached,
  LimitWatch,
  NoticeBoard,
  quote,
  ServerConnError,
  stoppedError,
  waitAtMost,
  withWaitOptions,
} from '#base';
import { refuseDuplicateRoutes } from '#connection';
import type { Connection, ConnectionDependencies, Route } from '#connection';
import { Codec, Host } from '#durable';
import {
  EnvelopeMaker,
  eventQueueOf,
  InboxGauge,
  LiveSystems,
  noConnection,
  StoredMail,
} from '#mail';
import { actorStorage, deployStorage, openDatabase, Store, type Database } from '#store';
import type { WaitOptions } from './actors/types.js';
import { enforceConfinement } from './confinement.js';
import type { RuntimeSettings } from './options.js';
import { Reporter } from './reporter.js';

/** The parts of a runtime, and the order in which they start and stop. */
export class Core {
  phase: 'new' | 'started' | 'stopped' = 'new';
  /** Why `start` rejected. It is set before the stop that follows. */
  startError: unknown;
  readonly routes = new Map<string, Route>();
  readonly live = new LiveSystems();
  readonly notices: NoticeBoard;
  readonly store: Store;
  readonly codec: Codec;
  readonly envelopeMaker: EnvelopeMaker;
  readonly inbox: InboxGauge;
  readonly host: Host;
  readonly storedMail: StoredMail | undefined;
  readonly #limitWatch: LimitWatch;
  readonly #database: Database;
  readonly #reporter: Reporter;
  readonly #checkConfinement: () => Promise<void> | undefined;
  #starting: Promise<void> | undefined;
  #stopping: Promise<void> | undefined;
  /** The connection has been told to start, and so can take calls. */
  #connecting = false;

  constructor(settings: RuntimeSettings, openLink?: ConnectionDependencies['openLink']) {
    const { clock, logger, limits, receiptWindowMs, connection, confinement } = settings;
    const { routes, live } = this;
    const notify = (this.notices = new NoticeBoard(logger, clock)).post;
    this.#checkConfinement = () => confinement && enforceConfinement(confinement, logger);
    this.#database = openDatabase(settings.database, { logger });
    const store = (this.store = new Store(this.#database, settings.schema, clock, logger));
    const codec = (this.codec = new Codec(settings.codecs));
    const envelopeMaker = (this.envelopeMaker = new EnvelopeMaker(connection, routes));
    const limitWatch = (this.#limitWatch = new LimitWatch(clock, logger));
    // An operator's routes always have room, so with them ingress would never pause.
    const mailQueues = () =>
      [...routes.values()].flatMap((route) =>
        connection && !route.acceptFrom ? eventQueueOf(connection.mailbox, route) : [],
      );
    const { maxInboxEvents } = limits;
    const inbox = (this.inbox = new InboxGauge(store, maxInboxEvents, limitWatch, mailQueues));
    for (const [name, { migrate, version }] of Object.entries(settings.actors))
      if (migrate) store.migratesTo.set(name, version);
    const [storage, deploys] = [actorStorage(store, receiptWindowMs), deployStorage(store.sql)];
    const seams = { storage, deploys, cluster: store, wire: envelopeMaker };
    const environment = { ...seams, codec, limits, limitWatch, notify };
    const host = (this.host = new Host(environment, settings.actors, settings.host));
    const parts = { store, host, envelopeMaker, inbox, limitWatch, live, routes, notify, openLink };
    this.storedMail =
      connection && new StoredMail({ ...parts, settings: { ...settings, connection } });
    this.#reporter = new Reporter({
      settings,
      store,
      routes,
      connection: this.storedMail?.connection,
      notices: this.notices.counts,
      limitsReached: () => this.limitsReached,
    });
    limitWatch.onReached = () => this.#reporter.reportSoon();
  }

  /** A sentence for each limit that makes work wait or be refused. */
  get limitsReached(): string[] {
    return [...this.#limitWatch.reached, ...this.host.problems];
  }

  get mail(): StoredMail {
    if (!this.storedMail) throw noConnection();
    return this.storedMail;
  }

  /** For a call, which may be made from the moment that `start` is. */
  withConnection<T>(
    wait: WaitOptions | undefined,
    use: (connection: Connection) => Promise<T>,
  ): Promise<T> {
    const { connection } = this.mail;
    if (this.#connecting) return use(connection);
    this.store.assertUsable();
    return withWaitOptions(this.store.clock, wait, () =>
      this.store.opened.then(() => use(connection)),
    );
  }

  addRoutes(routes: readonly Route[]): void {
    if (routes.length === 0) return;
    // Checked here too, since a runtime that does not host gives its connection no routes.
    refuseDuplicateRoutes(this.routes, routes);
    for (const route of routes) {
      if (route.kind === 'actor' && !this.host.types.has(route.actor)) {
        const known = [...this.host.types.keys()].join(', ') || 'none';
        throw new ServerConnError(
          'UNKNOWN_ACTOR',
          `The route for ${route.method.name} goes to the actor ${quote(route.actor)}, which is not in "actors" (${known}). Add it, or correct the name.`,
        );
      }
    }
    for (const route of routes) this.routes.set(route.method.name, route);
    this.storedMail?.addRoutes(routes);
    this.#reporter.routesChanged();
  }

  start(): Promise<void> {
    if (this.#stopping) {
      const message =
        'A runtime does not start again once it has stopped or failed to start. Create a new one.';
      return Promise.reject(new ServerConnError('STOPPED', message, { cause: this.startError }));
    }
    return (this.#starting ??= detached(() => this.#start()));
  }

  stop(timeoutMs = 10_000): Promise<void> {
    return (this.#stopping ??= detached(() => this.#stop(timeoutMs)));
  }

  async #start(): Promise<void> {
    const { store, storedMail } = this;
    this.phase = 'started';
    if (!storedMail && this.routes.size > 0)
      store.logger.warn({}, 'No mail will reach the routes. Give createRuntime a "connection".');
    // Registered before any caller's wait, so that the connection has started when those go on.
    const connected = store.opened.then(() => {
      this.#connecting = true;
      return storedMail?.start();
    });
    try {
      await Promise.all([
        connected,
        store.open(async () => {
          // First, since it may refuse the start.
          await this.host.recordMachines();
          await Promise.all([
            this.inbox.measure(),
            storedMail?.prepare(),
            this.#reporter.recordRoutes(),
          ]);
        }, this.#checkConfinement()),
      ]);
    } catch (error) {
      if (!this.#stopping) this.startError = error;
      await this.stop(1000);
      throw error;
    }
    const fields = { process: store.membership.id, actors: [...this.host.types.keys()] };
    store.logger.info(fields, 'The runtime has started.');
  }

  /** Each stage has a deadline of its own, so that one that is stuck leaves time for the last ack. */
  async #stop(timeoutMs: number): Promise<void> {
    const { store, host, storedMail } = this;
    const { clock } = store;
    const began = clock.now();
    const left = (share: number) => Math.max(0, began + timeoutMs * share - clock.now());
    const until = (share: number, work: Promise<unknown> | undefined) =>
      waitAtMost(clock, left(share), work);

    const started = this.phase === 'started';
    this.phase = 'stopped';
    const draining = started
      ? store.opened.then(() => Promise.all([host.drain(), storedMail?.drain()]))
      : undefined;
    store.leases.beginStop();
    await until(0.8, draining);
    storedMail?.cutOff();
    await until(1, storedMail?.connection.stop({ timeoutMs: left(0.9) }));
    store.refuseCallers();
    await until(1, started ? host.finish().then(() => store.leave()) : undefined);
    host.close(stoppedError('unknown'));
    await store.close();
    await this.#database.close();
    const fields = { process: store.membership.id, tookMs: clock.now() - began };
    if (started) store.logger.info(fields, 'The runtime has stopped.');
  }
}
