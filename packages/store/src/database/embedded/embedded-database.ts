import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { deferred } from '#base';
import pg from 'pg';
import type { Database, Session, Statement } from '../database.js';
import { connectionLost, databaseClosed } from '../errors.js';
import { Mutex } from '../mutex.js';
import type { Engine } from './engine.js';

interface SessionState {
  locks: Set<number>;
  listeners: { channel: string; listener: (payload: string) => void }[];
}

/** PGlite, on a directory or in memory. Its sessions share its one connection. */
export class EmbeddedDatabase implements Database {
  readonly #mutex = new Mutex();
  readonly #sessions = new Map<Session, SessionState>();
  #engine: Engine | undefined;
  #closed = false;

  constructor(private readonly directory?: string) {}

  query<Row>(statement: Statement): Promise<Row[]> {
    return this.#use((engine) => engine.query<Row>(statement, statement.name !== undefined));
  }

  script(text: string): Promise<void> {
    return this.#use((engine) => engine.script(text));
  }

  connect(): Promise<Session> {
    return this.#use(async () => this.#openSession());
  }

  close(): Promise<void> {
    this.#closed = true;
    return this.#mutex.run(async () => {
      this.#endSessions();
      const engine = this.#engine;
      this.#engine = undefined;
      await engine?.close();
    });
  }

  #use<T>(work: (engine: Engine) => Promise<T>): Promise<T> {
    return this.#mutex.run(async () => {
      // PGlite never waits for I/O, so a loop of queries would starve timers and sockets.
      await yieldToEventLoop();
      if (this.#closed) throw databaseClosed();
      const engine = (this.#engine ??= await this.#start());
      if (engine.failure) throw engine.failure;
      try {
        return await work(engine);
      } finally {
        if (engine.failure) this.#endSessions();
      }
    });
  }

  async #start(): Promise<Engine> {
    const { Engine } = await import('./engine.js');
    const engine = await Engine.start(this.directory);
    engine.pglite.onNotification((channel, payload) => {
      for (const { listeners } of this.#sessions.values()) {
        for (const each of listeners) if (each.channel === channel) each.listener(payload);
      }
    });
    return engine;
  }

  #endSessions() {
    for (const session of this.#sessions.keys()) void session.close();
  }

  #openSession(): Session {
    const state: SessionState = { locks: new Set(), listeners: [] };
    const ended = deferred();
    const use = <T>(work: (engine: Engine) => Promise<T>) =>
      this.#use((engine) => {
        if (!this.#sessions.has(session)) throw connectionLost();
        return work(engine);
      });
    const otherHolder = (key: number) =>
      [...this.#sessions].find(([other, { locks }]) => other !== session && locks.has(key))?.[0];

    const session: Session = {
      ended: ended.promise,
      query: (statement) => use((engine) => engine.query(statement, true)),
      listen: (channel, listener) =>
        use(async (engine) => {
          await engine.script(`listen ${pg.escapeIdentifier(channel)}`);
          state.listeners.push({ channel, listener });
        }),
      seizeLock: (key) =>
        use(async () => {
          await otherHolder(key)?.close();
          state.locks.add(key);
        }),
      freeLocks: (keys) => use(async () => keys.filter((key) => !otherHolder(key))),
      close: async () => {
        this.#sessions.delete(session);
        ended.resolve();
      },
    };
    this.#sessions.set(session, state);
    return session;
  }
}
