export interface Statement {
  text: string;
  values?: readonly unknown[];
  /** Prepares the statement under this name, for one that runs often. */
  name?: string;
}

/**
 * `int8` arrives as a number and `bytea` as a `Uint8Array`. An error that Postgres sent has its
 * SQLSTATE as `code`; after any other, the statement may or may not have committed.
 */
export interface Queryable {
  query<Row>(statement: Statement): Promise<Row[]>;
}

/** A connection of one's own. Its locks and listeners end with it. */
export interface Session extends Queryable {
  /** Resolves when the connection has ended, for any reason. */
  readonly ended: Promise<void>;
  listen(channel: string, listener: (payload: string) => void): Promise<void>;
  /** Takes the lock, ending any other session that holds it. */
  seizeLock(key: number): Promise<void>;
  /** Of these locks, the ones that no other session holds. */
  freeLocks(keys: readonly number[]): Promise<number[]>;
  close(): Promise<void>;
}

/** Postgres, real or embedded. */
export interface Database extends Queryable {
  /** Runs several statements as one transaction. */
  script(sql: string): Promise<void>;
  connect(): Promise<Session>;
  close(): Promise<void>;
}
