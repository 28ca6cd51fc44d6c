import {
  countOption,
  functionOption,
  loggerOption,
  mailboxOption,
  methodsOption,
  spanOption,
  systemClock,
  wholeClock,
} from '#base';
import type { Clock, Logger } from '#base';
import { connectionOptions, type ConnectionOptions } from '#connection';
import type { MachineSettings } from '#durable';
import { handlerRetryOption } from '#mail';
import { databaseOption, schemaOption, type DatabaseSource } from '#store';
import * as v from 'valibot';
import type { AnyStateMachine, InputFrom, InspectionEvent, Observer } from 'xstate';
import { actorOption } from './actors/durable.js';
import type { ActorDefinition, Durable, MachineOf } from './actors/durable.js';
import { confinementOption } from './confinement.js';
import { routeOption, type RouteFor } from './routes.js';

/** Makes one of your own classes storable in context and events. */
export interface ValueCodec {
  test(value: unknown): boolean;
  /** Returns anything that is storable itself. */
  encode(value: never): unknown;
  decode(encoded: never): unknown;
}

/** The bounds on what a runtime takes and holds. */
export interface RuntimeLimits {
  /** One encoded event or input. Default 4 MiB. */
  maxEventBytes?: number;
  /** One encoded snapshot. Default 16 MiB. */
  maxSnapshotBytes?: number;
  /** Idle actors kept in memory, at about 8 KB each besides their context. Default 2,500. */
  maxLoadedActors?: number;
  /** Their snapshots' total size. Default 64 MiB. */
  maxLoadedBytes?: number;
  /** Actors with invokes or actions running. The effects of others wait. Default 50,000. */
  maxBusyActors?: number;
  /** One invoked actor's sends that wait for the database. Past it, that actor fails. Default 64 MiB. */
  maxUnstoredBytes?: number;
  /** Waiting events. A `send` to an actor that has used up its share of them is refused. Default 10,000,000. */
  maxInboxEvents?: number;
}

type Inspector = Observer<InspectionEvent> | ((event: InspectionEvent) => void);

type CreatableFromKey<A> = {
  [Name in keyof A]: A[Name] extends AnyStateMachine | Durable<AnyStateMachine, true>
    ? { key: string } extends InputFrom<MachineOf<A[Name]>>
      ? unknown
      : 'its input needs more than { key }: use durable(machine, { autoCreate: false })'
    : unknown;
};

/** What `createRuntime` takes. */
export interface RuntimeOptions<A extends Record<string, ActorDefinition>> {
  /** A Postgres URL, your own `pg.Pool`, or `{ directory }` for the embedded Postgres. */
  database: DatabaseSource;
  /** The Postgres schema. Default `serverconn`. */
  schema?: string | undefined;
  /** Name to machine, or to `durable(machine, options)`. */
  actors?: A & CreatableFromKey<A>;
  /** Results of `route` and `handle`. */
  routes?: readonly RouteFor<NoInfer<A>>[];
  /** Without it, the runtime hosts durable actors and nothing else. */
  connection?: ConnectionOptions | undefined;
  /** With false, this process only sends to actors, reads them and makes calls. Default true. */
  host?: boolean | undefined;
  /** For your own classes in context and events, by a name that is stored with them. */
  codecs?: Record<string, ValueCodec> | undefined;
  /** The mailboxes that may call `AdminService` on this runtime. Default: none. */
  admins?: readonly string[] | undefined;
  /** For an event handler that throws. Its event keeps its place until it becomes a dead letter. */
  handlerRetry?:
    | {
        /** From the first failure to the dead letter. Default: 24 hours, or none with `attempts`. */
        timeoutMs?: number;
        /** The tries before the dead letter. Default: no limit. */
        attempts?: number;
        /** The first pause, which then doubles. Default 200. */
        retryBaseMs?: number;
        /** The longest pause. Default 60,000, or 30,000 with `attempts`. */
        retryMaxMs?: number;
      }
    | undefined;
  /** How long an id is remembered, to drop its duplicates. Default 30 days. */
  receiptWindowMs?: number | undefined;
  limits?: RuntimeLimits | undefined;
  /** Runs `checkConfinement` at start. Findings are warnings, or with `strict` they reject `start`. */
  confinement?: { project: string; strict?: boolean | undefined } | undefined;
  /** XState's inspector, on the connection's actor system. */
  inspect?: Inspector | undefined;
  /** Default: warnings and errors, as JSON on standard error. */
  logger?: Logger | undefined;
  /** For tests. */
  clock?: (Omit<Clock, 'now'> & Partial<Pick<Clock, 'now'>>) | undefined;
}

const mib = 1024 * 1024;

const limits = v.strictObject({
  maxEventBytes: v.optional(countOption(), 4 * mib),
  maxSnapshotBytes: v.optional(countOption(), 16 * mib),
  maxLoadedActors: v.optional(countOption(), 2500),
  maxLoadedBytes: v.optional(countOption(), 64 * mib),
  maxBusyActors: v.optional(countOption(), 50_000),
  maxUnstoredBytes: v.optional(countOption(), 64 * mib),
  maxInboxEvents: v.optional(countOption(), 10_000_000),
});

const clock = v.pipe(
  methodsOption<NonNullable<RuntimeOptions<never>['clock']>>('setTimeout', 'clearTimeout'),
  v.transform(wholeClock),
);

// Inferred, its declaration would name a workspace that an installed package does not have.
const actor: v.GenericSchema<ActorDefinition, MachineSettings> = actorOption;

const actors = v.pipe(
  v.custom<Record<string, ActorDefinition>>(
    (value) => !Array.isArray(value) && !v.is(actor, value),
    'must give each machine a name, as in { order: orderMachine }',
  ),
  v.record(v.string(), actor),
);

export const runtimeOptions = v.strictObject({
  database: v.pipe(v.optional(v.unknown(), ''), databaseOption),
  schema: schemaOption,
  actors: v.optional(actors, {}),
  routes: v.optional(v.array(routeOption, 'must be a list: put [ ] around a single route'), []),
  connection: v.optional(connectionOptions),
  host: v.optional(v.boolean(), true),
  codecs: v.optional(
    v.record(v.string(), methodsOption<ValueCodec>('test', 'encode', 'decode')),
    {},
  ),
  admins: v.optional(v.array(mailboxOption), []),
  handlerRetry: handlerRetryOption,
  receiptWindowMs: v.optional(spanOption, 30 * 86_400_000),
  limits: v.optional(limits, {}),
  confinement: v.optional(confinementOption),
  inspect: v.optional(
    v.union(
      [functionOption<Inspector>(), methodsOption<Observer<InspectionEvent>>('next')],
      'must be a function or an observer',
    ),
  ),
  logger: loggerOption,
  clock: v.optional(clock, () => systemClock),
});

export type RuntimeSettings = v.InferOutput<typeof runtimeOptions>;
