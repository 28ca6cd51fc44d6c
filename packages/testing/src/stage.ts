import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { ServerConnError } from '#base';
import { earliestDueAt, migrate, Sql, type Database, type Queryable, type Session } from '#store';
import { VirtualClock } from './virtual-clock.js';

/** More turns of the event loop than any part takes between two queries. */
const quietTurns = 5;
const maxQueriesToSettle = 200_000;

let stages = 0;

/** An in-memory Postgres on a virtual clock, which knows when those who use it have gone quiet. */
export class Stage {
  readonly clock: VirtualClock;
  readonly database: Database;
  readonly #engine: Database;
  readonly #name = `stage${++stages}`;
  readonly #schemas = new Map<string, Sql>();
  #prepared: Promise<unknown> = Promise.resolve();
  #databaseTime: number;
  #begun = 0;
  #ended = 0;

  /** Stages may share an engine, since each has schemas of its own. */
  constructor(engine: Database, now?: number) {
    this.#engine = engine;
    this.clock = new VirtualClock(now);
    this.#databaseTime = this.clock.now();
    const tracked = (on: Queryable): Queryable => ({
      query: (statement) => this.#track(() => on.query(statement)),
    });
    const session = (inner: Session): Session => ({
      ...inner,
      ...tracked(inner),
      listen: (channel, listener) => this.#track(() => inner.listen(channel, listener)),
      seizeLock: (key) => this.#track(() => inner.seizeLock(key)),
      freeLocks: (keys) => this.#track(() => inner.freeLocks(keys)),
    });
    this.database = {
      ...tracked(engine),
      script: (text) => this.#track(() => engine.script(text)),
      connect: () => this.#track(async () => session(await engine.connect())),
      close: async () => {},
    };
  }

  /** The real name of a schema, which is migrated and tells the stage's time. */
  schema(name: string): string {
    const known = this.#schemas.get(name);
    if (known) return known.schema;
    const sql = new Sql(this.#engine, `${this.#name}_${this.#schemas.size}`);
    this.#schemas.set(name, sql);
    this.#prepared = this.#prepared.then(async () => {
      await migrate(sql);
      await this.#tellTime();
      await this.#engine.script(`create or replace function ${sql.schema}.now_ms() returns bigint
        language sql stable as $$ select current_setting('${this.#name}.now')::bigint $$`);
    });
    return sql.schema;
  }

  /** Resolves once nothing more happens until time passes. */
  async settle(): Promise<void> {
    await this.#prepared;
    const first = this.#begun;
    for (let quiet = 0, seen = -1; quiet < quietTurns; seen = this.#begun) {
      await yieldToEventLoop();
      const active =
        this.#ended < this.#begun ||
        this.#begun !== seen ||
        this.clock.nextDueAt <= this.clock.now();
      quiet = active ? 0 : quiet + 1;
      if (this.#begun - first < maxQueriesToSettle) continue;
      throw new ServerConnError(
        'NEVER_SETTLES',
        `The world is still busy after ${maxQueriesToSettle} queries. Look for machines that send to each other for ever.`,
      );
    }
  }

  /** Passes time, firing each timer at its own moment. */
  async run(until: number): Promise<void> {
    await this.settle();
    while (this.clock.now() < until) {
      const next = Math.min(until, this.clock.nextDueAt);
      this.#databaseTime += next - this.clock.now();
      await this.#tellTime();
      this.clock.moveTo(next);
      await this.settle();
    }
  }

  /** Passes time at once. The database does not see it, so that no process is taken for frozen. */
  async leap(to: number): Promise<void> {
    this.clock.moveTo(to);
    await this.settle();
  }

  /** When the next timer or delayed send of any durable actor is due. */
  async nextStoredDueAt(): Promise<number> {
    await this.#prepared;
    const times = await Promise.all(
      [...this.#schemas.values()].map((sql) => earliestDueAt(sql, this.clock.now())),
    );
    return Math.min(...times);
  }

  /** A crash that a test stages is the fault of no actor, however often it comes. */
  async clearSuspects(): Promise<void> {
    await this.#prepared;
    for (const { db } of this.#schemas.values()) await db.deleteFrom('suspects').execute();
  }

  #tellTime(): Promise<void> {
    return this.#engine.script(`set ${this.#name}.now = '${this.#databaseTime}'`);
  }

  async #track<T>(work: () => Promise<T>): Promise<T> {
    this.#begun++;
    try {
      await this.#prepared;
      return await work();
    } finally {
      this.#ended++;
    }
  }
}
