import type { ActorAddress, ActorRow, Deployment, DeploymentOf } from '../records.js';
import type { InboxPage, NewEntry, WaitingEntry } from '../records.js';
import type { TurnResult } from '../turn/result.js';

/** What a commit assumed is no longer so. Nothing of it was written. */
export class Conflict extends Error {}

/** The actors of one type that one process hosts. */
export interface Share {
  actor: string;
  shards: readonly number[];
}

/** The two times at which an actor needs a turn that nobody asks for. */
export type Alarm = 'timers' | 'retries';

export interface Due {
  key: string;
  /** All that its turn can do is to try an action or an invoke again. */
  startsEffect: boolean | null;
}

/** Hints that something has changed, for one key or for any. A hint may be lost or needless. */
export interface ActorHints {
  inbox: (key?: string) => void;
  /** Someone other than its host has changed an actor's row. */
  row: (key?: string) => void;
  delayed: () => void;
}

/** All that the host knows of the database. Reads and writes wait out an outage; scans run as jobs, which do. */
export interface ActorStorage {
  load(address: ActorAddress): Promise<{ row: ActorRow | undefined; hasInbox: boolean }>;
  /** The oldest entries. They are read again and again until a commit consumes them. */
  readInbox(address: ActorAddress): Promise<InboxPage>;
  /** The entries that tell of the end of an effect or a call, however many events wait before them. */
  readReports(address: ActorAddress): Promise<InboxPage>;
  /** Some of the entries on whose result a caller waits, without their bodies. */
  readCallers(address: ActorAddress): Promise<WaitingEntry[]>;
  /**
   * Stores all of a turn or none. Rejects with `Conflict` if the row has changed, if `result.assumes`
   * no longer holds, or if this process has been evicted since `epoch`.
   */
  commit(result: TurnResult, epoch: number): Promise<void>;
  append(entries: readonly NewEntry[]): Promise<void>;
  consume(entries: WaitingEntry[]): Promise<void>;
  watch(actor: string, hints: ActorHints): void;
  /** `rejoined` tells of a new connection, before which the others may have taken this process for dead. */
  watchUpdates(hints: { arrived: () => void; rejoined: () => void }): void;

  // Scans give pages of keys.
  keysWithInbox(actor: string): AsyncIterable<string[]>;
  keysWithEffects(share: Share): AsyncIterable<string[]>;
  keysDue(alarm: Alarm, share: Share, now: number): AsyncIterable<Due[]>;
  nextDueAt(alarm: Alarm, share: Share, after: number): Promise<number | undefined>;
  nextDelayedAt(share: Share): Promise<number | undefined>;
  /** Moves some of the delayed sends that are due into the inbox, and returns their keys. */
  releaseDelayed(share: Share, now: number): Promise<string[]>;
  /** Has suspended actors tried at once, except those that this code is known not to mend. */
  resumeSuspended(share: Share, own: { version: number; code: string }): Promise<void>;
}

/** Shards whose visit after a deploy has come equally far. */
export interface Visit {
  shards: number[];
  /** The code that has hosted them since they were last visited. */
  earlier: Deployment[];
  /** The last key that is done. */
  after: string;
}

/** Some shards, and the number of the deployment that hosts them. */
export type HostedShare = Share & { n: number };

export type NewDeployment = Deployment & { actor: string; code: string; fingerprint: string };

/** What the host stores about the code that has been deployed. */
export interface DeployStorage {
  readonly schema: string;
  /** The number of this code, or else the next free one. */
  numberFor(actor: string, code: string): Promise<{ n: number; recorded: boolean }>;
  /** `host` is the process that offers to host it, if any. False if other code has taken the number. */
  record(deployment: NewDeployment, host: string | null): Promise<boolean>;
  /** Makes it the one that tools draw, if it is the newest or is `hosting`. */
  publish(deployment: { actor: string; n: number; hosting: boolean }): Promise<void>;
  read(actor: string, numbers: number[]): Promise<Deployment[]>;
  /** The machines that have been hosted under this name, each once, with its highest version. */
  readHosted(actor: string): Promise<Deployment[]>;
  /** `newer` is newest first. It ends at the newest that was hosted, which has replaced all before it. */
  readNewer(
    own: DeploymentOf,
  ): Promise<{ latest: number; successor: boolean; newer: Deployment[] }>;
  /** The latest machines that came before this code in its version, each once. */
  readFormer(own: DeploymentOf): Promise<Pick<Deployment, 'structure'>[]>;
  /** Begins a visit where other code had the shards. True if one is to be made, or to be finished. */
  takeOver(share: HostedShare): Promise<boolean>;
  nextVisit(share: HostedShare): Promise<Visit | undefined>;
  /** Without `after`, the visit is over. */
  advanceVisit(share: HostedShare, after: string | undefined): Promise<void>;
  /** The next actors by key that are active in any of these states, or without `paths` in any at all. */
  actorsToVisit(
    actor: string,
    page: { paths: readonly string[] | undefined; after: string; limit: number },
  ): Promise<{ key: string; machineVersion: number }[]>;
}
