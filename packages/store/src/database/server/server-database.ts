import type { EventEmitter } from 'node:events';
import { messageOf, ServerConnError, type Logger } from '#base';
import pg from 'pg';
import type { Database, Session, Statement } from '../database.js';
import { commitDurably } from '../durability.js';
import { databaseClosed } from '../errors.js';
import { indexReading, setAll } from '../planner.js';
import { checkEncoding, checkOwnBackend } from './checks.js';
import { PooledClient, type PostgresPool } from './connection.js';
import { queryOnLent } from './lent-connection.js';
import { openSession } from './session.js';

const connectTimeoutMs = 10_000;
const scriptTimeoutMs = 600_000;

/** For each connection of our own pool. PgBouncer refuses these as start-up options. */
const setUp = `${setAll(indexReading)} select ${commitDurably('session')}`;

/** Counted by pool, because a runtime and an edge may be given the same one. */
const sessionCounts = new WeakMap<PostgresPool, number>();
const countSession = (pool: PostgresPool, change: number) =>
  sessionCounts.set(pool, (sessionCounts.get(pool) ?? 0) + change).get(pool)!;

function ownPool(connectionString: string, config: pg.PoolConfig) {
  return new pg.Pool({
    connectionString,
    ...config,
    fallback_application_name: 'serverconn',
    connectionTimeoutMillis: connectTimeoutMs,
    keepAlive: true,
    keepAliveInitialDelayMillis: 10_000,
    allowExitOnIdle: true,
  });
}

const ignore = () => {};

/**
 * The pool stops listening to a client before the promise of `connect` resolves, and an error in
 * between would end the process. The client's next query fails in its place.
 */
function hearErrors(client: EventEmitter): void {
  if (!client.listeners('error').includes(ignore)) client.on('error', ignore);
}

function checkRoom({ options: { max = Infinity } }: PostgresPool, needed: number): void {
  if (max >= needed) return;
  throw new ServerConnError(
    'DATABASE_POOL_TOO_SMALL',
    `The pool's max is ${max}. Each runtime or edge keeps one of its connections, and queries need another: set max to ${needed} or more.`,
  );
}

/**
 * A Postgres server, through a pool of our own or the user's. Until it has passed the checks, it is
 * sent nothing that changes anything, since its backends may be shared with other applications.
 */
export class ServerDatabase implements Database {
  readonly #pool: PostgresPool;
  readonly #sessionPool: PostgresPool;
  readonly #ownPools: pg.Pool[] = [];
  readonly #place: string;
  readonly #held = new Set<PooledClient>();
  readonly #clientsSetUp = new WeakSet<object>();
  #checked: Promise<void> | undefined;
  #closing: Promise<void> | undefined;

  constructor(
    source: string | PostgresPool,
    private readonly logger: Logger,
    private readonly timeoutMs: number,
  ) {
    if (typeof source === 'string') {
      const { host, port } = new pg.Client(source);
      this.#place = `at ${host}:${port}`;
      const pools = [
        ownPool(source, { max: 10 }),
        ownPool(source, { max: Infinity, pipeline: true }),
      ] as const;
      [this.#pool, this.#sessionPool] = pools;
      this.#ownPools.push(...pools);
    } else {
      this.#place = 'behind the given pool';
      this.#pool = this.#sessionPool = source;
    }
    // Without a listener, the loss of an idle connection would end the process.
    for (const pool of new Set([this.#pool, this.#sessionPool])) {
      pool.on('error', this.#onIdleError);
      pool.on('acquire', hearErrors);
    }
  }

  readonly #onIdleError = (error: Error) =>
    this.logger.debug({ error: messageOf(error) }, 'An idle connection to Postgres was lost.');

  async #checkOut(pool = this.#pool): Promise<PooledClient> {
    if (this.#closing) throw databaseClosed();
    const connection = await PooledClient.checkOut(pool, this.#place, this.timeoutMs);
    if (this.#closing) {
      connection.release();
      throw databaseClosed();
    }
    this.#held.add(connection);
    void connection.ended.then(() => this.#held.delete(connection));
    return connection;
  }

  /** Once it has passed, it is not made again. */
  #check(): Promise<void> {
    return (this.#checked ??= this.#withConnection(async (connection) => {
      await this.#checkOwnBackend(connection);
      await checkEncoding(connection);
    }).catch((error: unknown) => {
      this.#checked = undefined;
      throw error;
    }));
  }

  #checkOwnBackend(connection: PooledClient): Promise<void> {
    return checkOwnBackend(connection, () => {
      checkRoom(this.#pool, 2);
      return this.#checkOut();
    });
  }

  async #withConnection<T>(work: (connection: PooledClient) => Promise<T>): Promise<T> {
    const connection = await this.#checkOut();
    try {
      return await work(connection);
    } finally {
      connection.release();
    }
  }

  async query<Row>(statement: Statement, timeoutMs?: number): Promise<Row[]> {
    await this.#check();
    return this.#withConnection(async (connection) => {
      if (this.#ownPools.length === 0) return queryOnLent<Row>(connection, statement, timeoutMs);
      if (!this.#clientsSetUp.has(connection.client)) {
        await connection.query({ text: setUp }, connectTimeoutMs);
        this.#clientsSetUp.add(connection.client);
      }
      return connection.query<Row>(statement, timeoutMs);
    });
  }

  async script(text: string): Promise<void> {
    await this.query({ text }, scriptTimeoutMs);
  }

  async connect(): Promise<Session> {
    const pool = this.#sessionPool;
    const needed = countSession(pool, 1) + 1;
    let connection: PooledClient | undefined;
    try {
      checkRoom(pool, needed);
      await this.#check();
      connection = await this.#checkOut(pool);
      // Again for each session, since a pooler may have been put in the way during an outage.
      await this.#checkOwnBackend(connection);
      const session = await openSession(connection);
      void session.ended.then(() => countSession(pool, -1));
      return session;
    } catch (error) {
      countSession(pool, -1);
      await connection?.destroy();
      throw error;
    }
  }

  close(): Promise<void> {
    return (this.#closing ??= this.#close());
  }

  async #close() {
    await Promise.all([...this.#held].map((connection) => connection.destroy()));
    if (this.#ownPools.length === 0) {
      this.#pool.off('error', this.#onIdleError);
      this.#pool.off('acquire', hearErrors);
    }
    await Promise.all(this.#ownPools.map((pool) => pool.end()));
  }
}
