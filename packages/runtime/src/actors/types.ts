import type { ListedStatus, Transaction } from '#store';
import type {
  AnyStateMachine,
  EmittedFrom,
  EventFromLogic,
  EventObject,
  InputFrom,
  SnapshotFrom,
  StateValue,
  StateValueFrom,
  Subscription,
  TagsFrom,
} from 'xstate';

/** A snapshot as it was committed. It is a copy: changing it changes nothing else. */
export type Committed<T extends AnyStateMachine> = Pick<
  SnapshotFrom<T>,
  'value' | 'context' | 'status' | 'output' | 'matches' | 'hasTag' | 'can'
>;

/** For any call that waits. */
export interface Abortable {
  /** Ends the wait. What was already sent may still be applied. */
  signal?: AbortSignal | undefined;
}

/** For a call that waits on a machine. */
export interface WaitOptions extends Abortable {
  /** Default: no limit. */
  timeoutMs?: number | undefined;
}

/** For an event that is stored. */
export interface SendOptions extends Abortable {
  /** A repeated id is dropped. */
  id?: string | undefined;
  /** The event commits or rolls back with this Kysely transaction or `pg` client. */
  transaction?: Transaction | undefined;
}

/** One step of an actor. */
export interface HistoryEntry {
  at: Date;
  /** The event's type, or `(timer)`, `(effect)`, `(response)`, `(recovery)` or `(skipped …)`. */
  type: string;
  /** The state after the step. */
  value: StateValue;
  /** False if no transition took the event. */
  accepted: boolean;
  /** For an event that no transition took, and with `history: true` for every event. */
  event?: EventObject;
}

/** One durable actor, from any process. It need not exist yet. */
export interface ActorHandle<T extends AnyStateMachine> {
  readonly key: string;
  /** Creates it with `{ ...input, key }`, unless it exists. */
  create(
    input: Omit<InputFrom<T>, 'key'>,
    options?: Omit<SendOptions, 'id'> & WaitOptions,
  ): Promise<{ created: boolean }>;
  /** Resolves when the event is stored. With `delayMs` it is applied no sooner than that. */
  send(
    event: EventFromLogic<T>,
    options?: SendOptions & { delayMs?: number | undefined },
  ): Promise<void>;
  /** Resolves with the snapshot once the event's step has committed. */
  apply(
    event: EventFromLogic<T>,
    options?: Pick<SendOptions, 'id'> & WaitOptions,
  ): Promise<Committed<T>>;
  /** Withdraws a delayed send. False if there is none with this id, or it is already due. */
  cancel(id: string, options?: Abortable): Promise<boolean>;
  /** The last committed snapshot, if the actor exists. */
  getSnapshot(options?: Abortable): Promise<Committed<T> | undefined>;
  /** Resolves with the first committed snapshot that fits, and rejects if the actor ends without one. */
  waitFor(
    predicate: (snapshot: Committed<T>) => boolean,
    options?: WaitOptions,
  ): Promise<Committed<T>>;
  /** Each committed snapshot from now on. It may begin with the current one. */
  subscribe(listener: (snapshot: Committed<T>) => void): Subscription;
  /** What the machine emits, after the commit. */
  on<K extends EmittedFrom<T>['type'] | '*'>(
    type: K,
    listener: (event: EmittedFrom<T> & (K extends '*' ? unknown : { type: K })) => void,
  ): Subscription;
  /** Its last 100 entries, oldest first. */
  history(options?: Abortable): Promise<HistoryEntry[]>;
  /** Events and timers wait until `resume`. */
  pause(options?: Abortable): Promise<void>;
  /** Ends a pause, and tries at once what a suspended actor fails at. With `skip`, it goes on without that. */
  resume(options?: Abortable & { skip?: boolean }): Promise<void>;
  /** Removes it, with its dead letters and all that waits for it. The next event makes a new one. */
  delete(options?: Abortable): Promise<void>;
}

/** Some of a list. Pass `next` as `after` for more. */
export interface Page<Item> {
  items: Item[];
  /** Undefined on the last page. */
  next: string | undefined;
}

/** Which part of a list. */
export interface PageOptions extends Abortable {
  after?: string | undefined;
  /** Default 100, and at most 10,000. */
  limit?: number | undefined;
}

/** An actor in a list. */
export interface ActorSummary {
  key: string;
  status: ListedStatus;
  /** Undefined for one that was paused or suspended before its first step. */
  value: StateValue | undefined;
  /** Why it cannot go on. */
  error: string | undefined;
  /** When that is tried again. A suspended actor without one waits for an operator or new code. */
  retryAt: Date | undefined;
  updatedAt: Date;
}

/** The actors of one machine. */
export interface Actors<T extends AnyStateMachine> {
  get(key: string): ActorHandle<T>;
  /** In the order of their keys. `state` is read as `matches` reads it. */
  list(
    filter?: PageOptions & {
      state?: StateValueFrom<T> | undefined;
      tag?: TagsFrom<T> | undefined;
      status?: ListedStatus | undefined;
    },
  ): Promise<Page<ActorSummary>>;
}
