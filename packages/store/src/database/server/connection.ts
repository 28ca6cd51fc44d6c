import type { EventEmitter } from 'node:events';
import { deferred, systemClock } from '#base';
import type pg from 'pg';
import type { Statement } from '../database.js';
import { connectFailure, connectionLost, NoAnswer, sqlStateOf } from '../errors.js';
import { parserFor, toParameters } from '../values.js';

/** The part of `pg.Pool` that we use. */
export interface PostgresPool {
  connect(): Promise<object>;
  on(event: 'error', listener: (error: Error) => void): unknown;
  on(event: 'acquire', listener: (client: EventEmitter) => void): unknown;
  off(event: 'error', listener: (error: Error) => void): unknown;
  off(event: 'acquire', listener: (client: EventEmitter) => void): unknown;
  readonly options: { max?: number | undefined };
}

/** `processID` is the backend that the server, or a pooler posing as it, announced at login. */
type Client = pg.PoolClient & pg.Client & { processID: number };

const types = { getTypeParser: parserFor };
const goodbyeTimeoutMs = 1000;

/** One client, while it is checked out of a pool. */
export class PooledClient {
  readonly #ended = deferred();
  /** Resolves when the client has gone back to its pool, or has been destroyed. */
  readonly ended = this.#ended.promise;
  #held = true;
  #unanswered = 0;
  readonly #onError = () => void this.destroy();

  private constructor(
    readonly client: Client,
    readonly timeoutMs: number,
  ) {
    client.on('error', this.#onError);
  }

  /** The deadline is ours, because the user's pool may have none. */
  static checkOut(pool: PostgresPool, place: string, timeoutMs: number): Promise<PooledClient> {
    return new Promise((resolve, reject) => {
      let late = false;
      const timer = systemClock.setTimeout(() => {
        late = true;
        reject(connectFailure(`no connection came free within ${timeoutMs} ms`, place));
      }, timeoutMs);
      pool
        .connect()
        .then((client) => {
          if (late) (client as Client).release();
          else resolve(new PooledClient(client as Client, timeoutMs));
        })
        .catch((error) => reject(connectFailure(error, place)))
        .finally(() => systemClock.clearTimeout(timer));
    });
  }

  async query<Row>({ name, text, values }: Statement, timeoutMs = this.timeoutMs): Promise<Row[]> {
    if (!this.#held) throw connectionLost();
    const config = { name, text, values: toParameters(values), types, query_timeout: timeoutMs };
    this.#unanswered++;
    try {
      const result = await this.client.query(config as pg.QueryConfig);
      // V8 takes pg's callback for long-lived, so what its query holds would wait for a full collection.
      config.values.length = 0;
      const isScript = Array.isArray(result);
      return isScript ? [] : (result.rows.splice(0) as Row[]);
    } catch (error) {
      const state = sqlStateOf(error);
      const { severity, message } = error as pg.DatabaseError;
      // A backend that is told to end may say so after it has committed.
      const lost =
        !state || state.startsWith('57P') || severity === 'FATAL' || severity === 'PANIC';
      // A demoted primary stays read-only, and only a new connection finds its successor.
      if (lost || state === '25006') void this.destroy();
      if (message === 'Query read timeout')
        throw connectionLost(new NoAnswer(`a query got no answer within ${timeoutMs} ms`));
      throw lost ? connectionLost(error) : error;
    } finally {
      this.#unanswered--;
    }
  }

  release(): void {
    if (!this.#held) return;
    this.#held = false;
    this.client.release();
    this.client.off('error', this.#onError);
    this.#ended.resolve();
  }

  /** Waits for the server to hang up, by when it has freed the connection's locks. */
  async destroy(): Promise<void> {
    if (!this.#held) return this.ended;
    this.#held = false;
    const { stream } = this.client.connection;
    const timer = systemClock.setTimeout(() => stream.destroy(), goodbyeTimeoutMs);
    const closed = stream.destroyed || new Promise((resolve) => stream.once('close', resolve));
    this.client.release(true);
    // A pipelining client would wait for answers that may never come.
    if (this.#unanswered > 0) stream.destroy();
    await closed;
    systemClock.clearTimeout(timer);
    this.#ended.resolve();
  }
}
