import {
  countOption,
  defaultBackoff,
  durationOption,
  functionOption,
  parseOptions,
  ServerConnError,
  spanOption,
} from '#base';
import { isMachine, type MachineSettings } from '#durable';
import * as v from 'valibot';
import type { AnyStateMachine, SnapshotFrom, StateValue } from 'xstate';

type ContextOf<T extends AnyStateMachine> = SnapshotFrom<T>['context'];

/** A child machine, as `migrate` gets and returns it. */
export interface StoredChild<Dropped = never> {
  value: StateValue;
  context: Record<string, unknown>;
  /** In what `migrate` returns, as for the root. */
  reenter?: boolean | undefined;
  children?: Record<string, StoredChild<Dropped> | Dropped>;
}

/** How one machine is made durable. */
export interface DurableOptions<T extends AnyStateMachine> {
  /** With false, only `create` makes an actor. Default true. */
  autoCreate?: boolean;
  /** Raise it when stored snapshots no longer fit the machine. Default 1. */
  version?: number;
  /** Fits a snapshot of an earlier version. Its context has the fields of that version. */
  migrate?: (
    stored: {
      value: StateValue;
      context: ContextOf<T> & Record<string, unknown>;
      /** Its running child machines by id, if it has any. */
      children?: Record<string, StoredChild>;
      /** The actor as it was before its last migration, if it has had one. */
      previous?: {
        version: number;
        value: StateValue;
        readonly context: ContextOf<T> & Record<string, unknown>;
      };
    },
    fromVersion: number,
  ) => {
    value: StateValue;
    context: ContextOf<T>;
    /** The states that it is moved to start their invokes and timers afresh. By default they carry over. */
    reenter?: boolean | undefined;
    /** A child that is left out stays as it is. `null` stops one; if invoked, it starts afresh. */
    children?: Record<string, StoredChild<null> | null> | undefined;
  };
  /** For a step or an action that throws, before the actor is suspended. Default: 5 attempts, from 200 ms. */
  retry?: { attempts?: number; retryBaseMs?: number; retryMaxMs?: number };
  /** How long a finished actor's snapshot is kept. Default: for ever. */
  retainDoneMs?: number;
  /**
   * With true, history has every event with its payload; with false, nothing. By default it has
   * the changes of state and the events that no transition took.
   */
  history?: boolean;
}

// In the type alone, so that `createRuntime` can check it against the machine's input.
declare const autoCreate: unique symbol;

/** A machine with its options. */
export interface Durable<T extends AnyStateMachine, AutoCreate extends boolean = boolean> {
  readonly machine: T;
  readonly [autoCreate]?: AutoCreate;
}

/** What `actors` takes under each name. */
export type ActorDefinition = AnyStateMachine | Durable<AnyStateMachine>;

export type MachineOf<D> = D extends AnyStateMachine ? D : D extends Durable<infer T> ? T : never;

const retryOption = v.optional(
  v.strictObject({
    attempts: v.optional(countOption(), 5),
    retryBaseMs: v.optional(durationOption, defaultBackoff.retryBaseMs),
    retryMaxMs: v.optional(durationOption, defaultBackoff.retryMaxMs),
  }),
  {},
);

const durableOptions = v.strictObject({
  autoCreate: v.optional(v.boolean(), true),
  version: v.optional(v.pipe(countOption(), v.maxValue(2 ** 31 - 1, 'must fit in 31 bits')), 1),
  migrate: v.optional(functionOption<NonNullable<MachineSettings['migrate']>>()),
  retry: retryOption,
  retainDoneMs: v.optional(spanOption),
  history: v.optional(v.boolean()),
});

const settings = new WeakMap<object, MachineSettings>();

/** Sets one machine's options, for `createRuntime`'s `actors`. */
export function durable<T extends AnyStateMachine, AutoCreate extends boolean = true>(
  machine: T,
  options: DurableOptions<NoInfer<T>> & { autoCreate?: AutoCreate } = {},
): Durable<T, NoInfer<AutoCreate>> {
  if (!isMachine(machine)) {
    throw new ServerConnError(
      'INVALID_OPTIONS',
      'durable: its first argument must be a machine, as createMachine returns it.',
    );
  }
  const definition = { machine };
  settings.set(definition, { machine, ...parseOptions('durable', durableOptions, options) });
  return definition;
}

export const actorOption = v.pipe(
  v.custom<ActorDefinition>(
    (value) => isMachine(value) || settings.has(Object(value) as object),
    'must be a machine (not a running actor), or durable(machine, options)',
  ),
  v.transform((value) => settings.get(isMachine(value) ? durable(value) : value)!),
);
