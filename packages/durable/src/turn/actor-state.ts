import type { TreePort } from '../machine/effect.js';
import type { Tree } from '../machine/tree.js';
import type { ActorAddress, ActorRow } from '../records.js';
import type { ActorType } from './actor-type.js';
import type { Failure } from './faults.js';

/** All that a turn knows of its actor. */
export interface ActorState {
  type: ActorType;
  address: ActorAddress;
  /** As last committed. */
  row: ActorRow;
  /** The row's snapshot, restored. The turn steps it, so its owner must use the result's from then on. */
  tree: Tree | undefined;
  port: TreePort;
  /** Met outside a step, and not yet in the row. */
  failure?: Failure | undefined;
  /** The turn is a try of the row's fault, which ends if nothing fails. */
  isRetry?: boolean;
  /** It takes all its inputs, however full that makes it, since they were picked to go together. */
  takesAll?: boolean;
  /** The inbox is believed to hold nothing but the inputs, which the commit is then to check. */
  knowsInbox?: boolean;
  /** Someone in this process wants a snapshot after every step. */
  isWatched?: boolean;
  /** False while the host has no room for effects, so that those begun now count no attempt. */
  runsEffects: boolean;
  /** A new action would wait for an earlier one that is still running. */
  awaitsAction?: boolean;
  /** The effects that recovery leaves alone: they run here, or their end is on its way to the tree. */
  isAccountedFor: (n: number) => boolean;
  /** Whether a process that asked for updates at that time needs them no more. */
  hasLeft: (watcher: string, since: number) => boolean;
}

/** Stands for the row of an actor that has never been stored. */
export const noRow = (): ActorRow => ({
  version: 0,
  status: 'absent',
  hold: null,
  error: null,
  fault: null,
  failures: 0,
  retryAt: null,
  machineVersion: 0,
  snapshot: null,
  previous: null,
  ledger: null,
  state: null,
  wakeAt: null,
  busy: false,
  historyLength: 0,
});

/** Throws if the snapshot does not fit the machine. */
export const restoreTree = ({ definition }: ActorType, row: ActorRow, port: TreePort) =>
  row.snapshot === null
    ? undefined
    : definition.restore(row.snapshot, row.machineVersion, port, row.previous);
