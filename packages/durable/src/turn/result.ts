import type { Notice } from '#base';
import type { EventObject } from 'xstate';
import type { Posted, StateSummary } from '../machine/contract.js';
import type { Effect } from '../machine/effect.js';
import type { Tree } from '../machine/tree.js';
import type { ActorAddress, ActorRow, DeploymentsSeen, Entry } from '../records.js';
import type { HistoryRow, NewEntry, Receipt, WaitingEntry } from '../records.js';
import type { Failure } from './faults.js';
import type { Input } from './inputs.js';
import type { TurnTrace } from './trace.js';

/** All that a turn has decided. None of it has happened yet, and none may until the first group of fields has committed. */
export interface TurnResult {
  readonly address: ActorAddress;
  readonly now: number;

  // Stored together, in one commit.

  /** The row that the turn began from, which the commit must still find. */
  readonly before: ActorRow;
  /** The same object as `before` if there is nothing to write. */
  row: ActorRow;
  /** Present if the state has changed, for `list` to search by. */
  summary?: StateSummary | undefined;
  /** What leaves the inbox. */
  consumed: WaitingEntry[];
  /** For the ids that this turn has taken. The commit assumes that each is new. */
  receipts: Receipt[];
  /** For requests of earlier turns. Without an answer the receipt is withdrawn, and the request may come again. */
  answers: Receipt[];
  /** For the outbox. */
  envelopes: Posted[];
  /** For inboxes: other actors', other processes' and its own. */
  entries: NewEntry[];
  deadLetters: DeadLetter[];
  history: HistoryRow[];
  /** History up to this number is deleted. */
  trimHistoryTo?: number;
  /** What the turn took for granted without reading it. If any of it is false, nothing is stored. */
  assumes: {
    /** Nothing else waits in the inbox, so that nothing was overtaken. */
    inboxLength?: number;
    /** These ids, of entries that were turned down, have no receipt. A duplicate is dropped, not turned down. */
    newIds: Pick<Receipt, 'sender' | 'id'>[];
    /** No newer code has been deployed that would take an event which this turn has ignored. */
    deployments?: DeploymentsSeen;
  };

  // Only after that commit, in this order.

  /** Actions and invokes. They run at least once, since the snapshot lists them as unfinished. */
  effects: Effect[];
  /** For the callers of `apply` and `create`. */
  replies: Reply[];
  /** For this process's subscribers, and for the processes in `watchers`. */
  updates: Update[];
  watchers: string[];
  notices: Notice[];
  /** Undefined without an OpenTelemetry SDK. */
  readonly trace: TurnTrace | undefined;

  // For the host's next turn.

  /** Ahead of `before`, so it must be thrown away if the commit fails. */
  tree: Tree | undefined;
  /** The first inputs, up to where the turn was full or one failed. */
  taken: readonly Input[];
  /** What the row's fault now records. */
  failure?: Failure | undefined;
}

export interface SavedSnapshot {
  snapshot: string;
  machineVersion: number;
}

/** What the caller who holds a ticket learns. */
export interface Reply {
  ticket: string;
  saved?: SavedSnapshot | undefined;
  created?: boolean;
  failure?: { error: unknown };
}

export type Update = { saved: SavedSnapshot } | { emitted: EventObject };

interface DeadLetter {
  /** The same for every copy of one event, so that a duplicate adds no second dead letter. */
  id: string;
  reason: string;
  message: string;
  entry: Entry;
}
