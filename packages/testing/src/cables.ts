import { deferred, type Deferred } from '#base';
import type { OpenLink } from '#connection';
import { connectionLost, type Database, type Session } from '#store';

/** With gRPC's code for UNAVAILABLE, as a real stream would end. */
const unavailable = () => Object.assign(new Error('The network is partitioned.'), { code: 14 });

/** One runtime's ways to the database and to the edge, which a test can cut. */
export class Cables {
  readonly #sessions = new Set<Session>();
  readonly #linkCutters = new Set<() => void>();
  #partition: Deferred<void> | undefined;
  #dead = false;

  constructor(
    private readonly inner: Database,
    private readonly reachEdge: OpenLink,
  ) {}

  readonly database: Database = {
    query: (statement) => this.#ifAlive(() => this.inner.query(statement)),
    script: (text) => this.#ifAlive(() => this.inner.script(text)),
    connect: async () => {
      const session = await this.#ifAlive(() => this.inner.connect());
      this.#sessions.add(session);
      if (this.#dead) await session.close();
      return session;
    },
    close: async () => {},
  };

  /** During a partition an attempt hangs, so that it succeeds the moment the partition heals. */
  readonly openLink: OpenLink = async (target, listener) => {
    await this.#partition?.promise;
    target.signal.throwIfAborted();
    const stream = await this.reachEdge(target, listener);
    const close = () => {
      this.#linkCutters.delete(cut);
      stream.close();
    };
    const cut = () => {
      close();
      listener.end(unavailable());
    };
    this.#linkCutters.add(cut);
    if (this.#partition) queueMicrotask(cut);
    return { write: (frame) => stream.write(frame), close };
  };

  partition(): void {
    this.#partition ??= deferred();
    for (const cut of this.#linkCutters) cut();
  }

  heal(): void {
    if (this.#dead) return;
    this.#partition?.resolve();
    this.#partition = undefined;
  }

  /** As `kill -9` leaves them. */
  async cutAll(): Promise<void> {
    this.#dead = true;
    this.partition();
    await Promise.all([...this.#sessions].map((session) => session.close()));
  }

  #ifAlive<T>(work: () => Promise<T>): Promise<T> {
    return this.#dead ? Promise.reject(connectionLost('the process has crashed')) : work();
  }
}
