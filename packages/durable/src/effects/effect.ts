import type { SnapshotStatus } from 'xstate';
import type { CommittedTree } from '../tree/committed-tree.js';
import type { TreeInput, Work } from '../tree/contract.js';
import type { ActionFunction, Logic } from '../tree/internals.js';
import type { EffectKey, Encoded, SavedAction, SavedDelivery } from '../tree/saved.js';

/** Comes first in every batch of effects: the tree as it was committed. */
export interface Commit {
  kind: 'commit';
  life: string;
  tree: CommittedTree;
  /** The actions and deliveries that are not yet acknowledged. */
  pending: Set<number>;
}

export interface Start {
  kind: 'start';
  n: number;
  key: EffectKey;
  id: string;
  name: string;
  parent: { n: number; id: string };
  logic: Logic;
  isPromise: boolean;
  data: Encoded;
  attempt: number;
}

export interface Act extends Omit<SavedAction, 'machine' | 'action'> {
  kind: 'act';
  name: string;
  run: ActionFunction;
  /** Its runner does not repeat it: it could not be stored, or its host times the attempts. */
  once: boolean;
}

/** What a committed step leaves to be done. */
export type Effect =
  | Commit
  | Start
  | Act
  | { kind: 'stop'; n: number }
  | ({ kind: 'deliver' } & SavedDelivery)
  | { kind: 'emit'; from: number; event: Encoded };

/** What an effect tells its tree. `via` is the invocation that must still be running. */
export type ReportBody =
  | { type: 'send'; to: number; via?: number; event: Encoded }
  | { type: 'snapshot'; of: number; status: SnapshotStatus; data: Encoded }
  | { type: 'ack'; done: number[] };

export type Report = ReportBody & { kind: 'report'; life: string | undefined };

/** An acknowledgement covers all that its runner made before it, so only the latest matters. */
export const isAcknowledgement = (input: TreeInput) =>
  input.kind === 'report' && input.type === 'ack';

export const isSend = (input: TreeInput) => input.kind === 'report' && input.type === 'send';

/** It moves no machine, so neither watchers nor traces hear of it. */
export const isHousekeeping = (input: TreeInput) =>
  input.kind === 'recover' || input.kind === 'retry' || isAcknowledgement(input);

/** The way back to the host. */
export interface EffectPort {
  /**
   * `settled` is called once the input has left memory: it is stored, or never will be. A send
   * without it is counted by the host, which returns its refusal when too many wait.
   */
  submit(input: TreeInput, settled?: () => void): Error | void;
  /** Calls into the user's code, at once or when the host is ready for it. Calls keep their order. */
  enter(work: Work, run: () => unknown): unknown;
  /** An action has used up its attempts, and the runner has stopped. */
  actionFailed(error: unknown, work: Work): void;
}
