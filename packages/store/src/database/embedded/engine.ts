import { messageOf, ServerConnError } from '#base';
import { PGlite, protocol, type messages } from '@electric-sql/pglite';
import type { Statement } from '../database.js';
import { sqlStateOf } from '../errors.js';
import { indexPlanning, setAll } from '../planner.js';
import { parserFor, toParameters } from '../values.js';

const { serialize } = protocol;

const planOnIndexes = setAll(indexPlanning);
const planFreely = Object.keys(indexPlanning)
  .map((name) => `reset ${name};`)
  .join('');

/** PGlite has no background workers, so upkeep runs after an amount of work. That is the bytes sent, and a fixed cost for each statement. */
const upkeepEveryBytes = 32 * 1024 * 1024;
const statementBytes = 8 * 1024;

/**
 * One PGlite, for one caller at a time. It is driven by protocol messages, because its `query` can
 * neither prepare a statement nor take a binary array.
 */
export class Engine {
  /** Set once Postgres has crashed. One more message would freeze the event loop. */
  failure: ServerConnError | undefined;
  readonly #prepared = new Set<string>();
  #onIndexes = false;
  #workBytes = 0;

  private constructor(
    readonly pglite: PGlite,
    private readonly unlock = () => {},
  ) {}

  static async start(directory: string | undefined): Promise<Engine> {
    if (directory === undefined) return new Engine(await inMemory());
    const { openDirectory } = await import('./directory.js');
    const { pglite, unlock } = await openDirectory(directory);
    return new Engine(pglite, unlock);
  }

  async query<Row>({ name = '', text, values }: Statement, onIndexes: boolean): Promise<Row[]> {
    const bind = serialize.bind({ statement: name, values: toParameters(values) });
    await this.#getReady(onIndexes, bind.length);
    try {
      if (!this.#prepared.has(name)) await this.#send(serialize.parse({ name, text }));
      if (name) this.#prepared.add(name);
      await this.#send(bind);
      const described = await this.#send(serialize.describe({ type: 'P' }));
      return rowsOf<Row>([...described, ...(await this.#send(serialize.execute({})))]);
    } finally {
      await this.#send(serialize.sync());
    }
  }

  async script(text: string): Promise<void> {
    await this.#getReady(false, text.length);
    await this.#run(text);
  }

  async close(): Promise<void> {
    try {
      if (!this.failure) await this.pglite.close();
    } finally {
      this.unlock();
    }
  }

  async #getReady(onIndexes: boolean, bytes: number) {
    this.#workBytes += statementBytes + bytes;
    if (this.#workBytes > upkeepEveryBytes) {
      this.#workBytes = 0;
      await this.#run('vacuum');
      await this.#run('checkpoint');
    }
    if (onIndexes !== this.#onIndexes) await this.#run(onIndexes ? planOnIndexes : planFreely);
    this.#onIndexes = onIndexes;
  }

  async #run(text: string) {
    try {
      await this.#send(serialize.query(text));
    } finally {
      await this.#send(serialize.sync());
    }
  }

  async #send(message: Uint8Array) {
    if (this.failure) throw this.failure;
    try {
      return await this.pglite.execProtocolStream(message, { syncToFs: false });
    } catch (cause) {
      if (sqlStateOf(cause) && (cause as messages.DatabaseError).severity === 'ERROR') throw cause;
      throw (this.failure = new ServerConnError(
        'DATABASE_CRASHED',
        `The embedded database has crashed: ${messageOf(cause)}. Check its disk, and restart the process to recover what was committed.`,
        { cause, outcome: 'unknown' },
      ));
    }
  }
}

/** Making a database takes seconds, so those after the first start from a copy of its files. */
let emptyFiles: Blob | undefined;

async function inMemory(): Promise<PGlite> {
  const pglite = await PGlite.create({ loadDataDir: emptyFiles });
  emptyFiles ??= await pglite.dumpDataDir('none');
  return pglite;
}

function rowsOf<Row>(replies: messages.BackendMessage[]): Row[] {
  const rows: Row[] = [];
  let columns: messages.Field[] = [];
  for (const reply of replies) {
    if (reply.name === 'rowDescription') columns = (reply as messages.RowDescriptionMessage).fields;
    if (reply.name !== 'dataRow') continue;
    const row: Record<string, unknown> = {};
    (reply as messages.DataRowMessage).fields.forEach((text, index) => {
      const { name, dataTypeID } = columns[index]!;
      row[name] = text === null ? null : parserFor(dataTypeID)(text);
    });
    rows.push(row as Row);
  }
  return rows;
}
