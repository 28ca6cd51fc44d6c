import { checkOptionNames, defaultLogger, longestTimeoutMs, ServerConnError } from '#base';
import { createInProcessEdge } from '#edge-internal';
import type { ConnectionOptions, Logger, Runtime, RuntimeOptions } from '#runtime';
import { assemble, type ActorDefinition } from '#runtime-internal';
import { openMemoryDatabase } from '#store';
import { Cables } from './cables.js';
import { Stage } from './stage.js';

type Definitions = Record<string, ActorDefinition>;

/** `createRuntime`'s options. The world supplies the database, the clock and the edge. */
export type TestRuntimeOptions<A extends Definitions> = Omit<
  RuntimeOptions<A>,
  'database' | 'clock' | 'connection'
> & {
  connection?: Omit<ConnectionOptions, 'edge'> | undefined;
};

type AnyRuntime = Pick<Runtime, 'start' | 'stop'>;

/** An edge and any number of runtimes in this process, on a clock that moves only when told to. */
export interface TestWorld extends AsyncDisposable {
  /** Not yet started. Runtimes share their storage if they have the same `schema`, or else mailbox. */
  createRuntime<A extends Definitions = Record<never, never>>(
    options: TestRuntimeOptions<A>,
  ): Runtime<A>;
  /** `createRuntime`, started. */
  start<A extends Definitions = Record<never, never>>(
    options: TestRuntimeOptions<A>,
  ): Promise<Runtime<A>>;
  /** The world's time, in milliseconds since 1970. */
  now(): number;
  /** Waits until all that can happen without time passing has. It cannot see your own I/O or timers. */
  settle(): Promise<void>;
  /** Passes time. Each durable timer fires at its own moment, and the world settles after each. */
  advance(ms: number): Promise<void>;
  /** Ends a runtime as `kill -9` would: nothing is drained, acked or released. */
  crash(runtime: AnyRuntime): Promise<void>;
  /** Crashes it if it runs, and starts another with the same options and storage. */
  restart<R extends AnyRuntime>(runtime: R): Promise<R>;
  /** Cuts it off from the edge, though not from its database, until `heal`. */
  partition(runtime: AnyRuntime): Promise<void>;
  heal(runtime: AnyRuntime): Promise<void>;
  /** Ends everything, and drops what was stored. */
  stop(): Promise<void>;
}

const dayMs = 86_400_000;
/** After anything happens, time passes timer by timer for this long, which covers any backoff. */
const closeWatchMs = 61_000;

const longestLeapMs = 5 * dayMs;

/** A leap in time must not look like a dead link, and a healed one must not wait for a backoff. */
const patience = {
  transport: 'link',
  heartbeatIntervalMs: 0,
  pingIntervalMs: 2 * longestLeapMs,
  pingTimeoutMs: longestTimeoutMs,
  handshakeTimeoutMs: longestTimeoutMs,
  retryBaseMs: 1,
  retryMaxMs: 1,
} as const;

/** Warns of the application's own failures, and not of the outages that a test stages. */
const ownFaultsLogger: Logger = {
  ...defaultLogger,
  warn(fields, message) {
    if (['actor', 'route', 'reason'].some((name) => name in fields))
      defaultLogger.warn(fields, message);
  },
};

/** Makes a world for one test. It needs no Postgres and opens no socket. */
export function createTestWorld(settings: { now?: number; logger?: Logger } = {}): TestWorld {
  checkOptionNames('createTestWorld', settings, ['now', 'logger']);
  const { now, logger = ownFaultsLogger } = settings;
  const engine = openMemoryDatabase();
  const stage = new Stage(engine, now);
  const { clock, database } = stage;
  const edge = createInProcessEdge({
    database,
    schema: stage.schema('#edge'),
    clock,
    logger,
    limits: { idleTimeoutMs: longestTimeoutMs },
  });
  let edgeStarted: Promise<void> | undefined;
  const processes = new Map<
    AnyRuntime,
    { options: TestRuntimeOptions<Definitions>; cables: Cables }
  >();

  function processOf(runtime: AnyRuntime) {
    const found = processes.get(runtime);
    if (!found)
      throw new ServerConnError('INVALID_ARGUMENT', 'This runtime was not made by this world.');
    return found;
  }

  function createRuntime(options: TestRuntimeOptions<Definitions>): never {
    const { connection, schema = `#${connection?.mailbox ?? ''}#` } = options;
    const cables = new Cables(database, async (target, listener) => {
      await (edgeStarted ??= edge.start());
      return edge.openLink(target, listener);
    });
    const { runtime } = assemble(
      {
        logger,
        ...options,
        clock,
        database: cables.database,
        schema: stage.schema(schema),
        connection: connection && { ...connection, ...patience, edge: 'localhost:7400' },
      },
      cables.openLink,
    );
    processes.set(runtime, { options, cables });
    return runtime as never;
  }

  async function start(options: TestRuntimeOptions<Definitions>): Promise<never> {
    const runtime: Runtime = createRuntime(options);
    await runtime.start();
    await stage.settle();
    return runtime as never;
  }

  const world: TestWorld = {
    createRuntime: createRuntime as TestWorld['createRuntime'],
    start: start as TestWorld['start'],
    now: () => clock.now(),
    settle: () => stage.settle(),
    async advance(ms) {
      const end = clock.after(ms);
      do {
        await stage.run(Math.min(end, clock.now() + closeWatchMs));
        const next = Math.min(end, await stage.nextStoredDueAt());
        while (clock.now() < next) await stage.leap(Math.min(next, clock.now() + longestLeapMs));
      } while (clock.now() < end);
    },
    async crash(runtime) {
      await processOf(runtime).cables.cutAll();
      await stage.clearSuspects();
      await runtime.stop({ timeoutMs: 0 });
      await stage.settle();
    },
    async restart(runtime) {
      await world.crash(runtime);
      return start(processOf(runtime).options);
    },
    async partition(runtime) {
      processOf(runtime).cables.partition();
      await stage.settle();
    },
    async heal(runtime) {
      processOf(runtime).cables.heal();
      await stage.settle();
    },
    async stop() {
      for (const runtime of processes.keys()) await world.crash(runtime);
      await edge.stop();
      await stage.settle();
      await engine.close();
    },
    [Symbol.asyncDispose]: () => world.stop(),
  };
  return world;
}
