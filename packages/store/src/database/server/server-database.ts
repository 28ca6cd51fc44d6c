import { messageOf, ServerConnError } from '#protocol';
import type { Database, Logger, Session, Statement } from '#protocol';
import pg from 'pg';
import { databaseClosed } from '../errors.js';
import { indexReading, setAll } from '../planner.js';
import { Connection, type PostgresPool } from './connection.js';
import { checkOwnBackend } from './pooler.js';
import { openSession } from './session.js';

const connectTimeoutMs = 10_000;
const scriptTimeoutMs = 600_000;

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
    // PgBouncer refuses them as start-up options. The pool awaits this, whatever its types say.
    onConnect: (client) =>
      client.query({
        text: setAll(indexReading),
        query_timeout: connectTimeoutMs,
      } as pg.QueryConfig),
  });
}

/** A Postgres server, through a pool of our own or the user's. */
export class ServerDatabase implements Database {
  readonly #pool: PostgresPool;
  readonly #sessionPool: PostgresPool;
  readonly #ownPools: pg.Pool[] = [];
  readonly #place: string;
  readonly #held = new Set<Connection>();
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
    for (const pool of new Set([this.#pool, this.#sessionPool]))
      pool.on('error', this.#onIdleError);
  }

  readonly #onIdleError = (error: Error) =>
    this.logger.debug({ error: messageOf(error) }, 'An idle connection to Postgres was lost.');

  async #checkOut(pool = this.#pool): Promise<Connection> {
    if (this.#closing) throw databaseClosed();
    const connection = await Connection.checkOut(pool, this.#place, this.timeoutMs);
    if (this.#closing) {
      connection.release();
      throw databaseClosed();
    }
    this.#held.add(connection);
    void connection.ended.then(() => this.#held.delete(connection));
    return connection;
  }

  async query<Row>(statement: Statement, timeoutMs?: number): Promise<Row[]> {
    const connection = await this.#checkOut();
    try {
      // The user's pool keeps its own settings, so there a plan must not outlive the table's size.
      const name = this.#ownPools.length > 0 ? statement.name : undefined;
      return await connection.query<Row>({ ...statement, name }, timeoutMs);
    } finally {
      connection.release();
    }
  }

  async script(text: string): Promise<void> {
    await this.query({ text }, scriptTimeoutMs);
  }

  async connect(): Promise<Session> {
    const pool = this.#sessionPool;
    const needed = countSession(pool, 1) + 1;
    let connection: Connection | undefined;
    try {
      const { max = Infinity } = pool.options;
      if (max < needed) {
        throw new ServerConnError(
          'DATABASE_POOL_TOO_SMALL',
          `The pool's max is ${max}. Each runtime or edge keeps one of its connections, and queries need another: set max to ${needed} or more.`,
        );
      }
      connection = await this.#checkOut(pool);
      await checkOwnBackend(connection, () => this.#checkOut());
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
    if (this.#ownPools.length === 0) this.#pool.off('error', this.#onIdleError);
    await Promise.all(this.#ownPools.map((pool) => pool.end()));
  }
}
