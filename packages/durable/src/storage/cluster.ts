import type { Clock, Logger, TimeSlices } from '#base';
import type { Offer, Work } from '../records.js';

/** Background work that never overlaps itself, and is tried again when it fails. */
export interface Job {
  /** Runs it soon. Calls made during a run add up to one more run. */
  trigger(): void;
  /** Triggers it, unless an earlier time has been asked for already. */
  triggerAt(time: number): void;
  /** Resolves once no run is under way or asked for. */
  settled(): Promise<void>;
}

/** Work that one process at a time should do, in shards. */
export interface Resource {
  name: string;
  shards: number;
  /** Undefined while this process does not want it. */
  offer(): Offer | undefined;
  granted(shards: number[]): void;
  /** The shard is passed on once this resolves. With `lost`, it already has been, perhaps during an earlier call. */
  revoked(shard: number, lost: boolean): Promise<void>;
  /** A process has come or gone, or offers something else. */
  membersChanged?(): void;
}

/** One actor's or handler's work while it is on record as running, so that a death of this process counts against it. */
export interface Probation {
  /** While false, none of the user's code may run for it. */
  readonly admitted: boolean;
  /** Resolves once it is admitted and on record, or is over. */
  readonly ready: Promise<void>;
  readonly over: boolean;
  /** The deaths that count against it, and what it was doing at the last. */
  readonly deaths: number;
  readonly blamed: Work | undefined;
  /** What it was doing at the last death, once they are enough to hold it. */
  readonly culprit: Work | undefined;
  /** Resolves once the record names this work. Calls resolve in order. */
  begin(work: Work): Promise<void>;
  /** In the run that could convict it: waits until what it began last has outlived the last process. */
  outlive(): Promise<void>;
  /** For time spent waiting for the database, which proves nothing about the work. */
  during<T>(waiting: Promise<T>): Promise<T>;
  /** It has finished, or has survived. What stood against it is forgotten. */
  clear(): void;
  /** It stops unfinished, in good order. What stood against it stays, and no more is added. */
  release(): void;
}

/** All that the host knows of its own process, and of the others that share the database. */
export interface Cluster {
  readonly clock: Clock;
  readonly logger: Logger;
  readonly slices: TimeSlices;
  /** Resolves once this process has taken its first shards. */
  readonly opened: Promise<void>;
  /** `signal` aborts when the process stops. */
  readonly jobs: { signal: AbortSignal; create(name: string, work: () => Promise<void>): Job };
  /** `epoch` rises each time this process learns that it was evicted. */
  readonly membership: { id: string; epoch: number };
  readonly roster: {
    members: { offers: Record<string, Offer> }[];
    /** Whether a process that was known to be alive at `since` has gone for good. */
    isGone(id: string, since: number): boolean;
  };
  /** `handover` waits for work on a revoked shard, but not for long. */
  readonly leases: {
    add(resource: Resource): void;
    handover(work: Promise<unknown>): Promise<void>;
  };
  readonly suspects: {
    /** False in the usual case, when no process has died lately. */
    watching: boolean;
    /** How many wait for their turn to run. */
    waiting: number;
    /** Undefined for work that may simply run. */
    probation(place: { queue: string; key: string }, code: string): Probation | undefined;
    beginStop(): void;
  };
}
