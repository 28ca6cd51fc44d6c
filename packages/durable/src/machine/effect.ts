import type { SnapshotStatus } from 'xstate';
import type { CommittedTree } from './committed-tree.js';
import type { TreeInput, Work } from './contract.js';
import type { ActionFunction, Logic } from './internals.js';
import type { EffectKey, Encoded, SavedAction, SavedDelivery } from './saved.js';

/** Comes first in every batch of effects: the tree as it was committed. */
export interface CommitEffect {
  kind: 'commit';
  treeId: string;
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
  /** Its event and params as they were, where they have a result which could not be stored whole. */
  result?: { event: object; params: unknown } | undefined;
  /** The tree's own context, which a function made inside `enqueueActions` may hold. */
  closesOver?: unknown;
  /** Its params hold a part of the context. */
  sharesContext?: boolean;
}

/** What a committed step leaves to be done. */
export type Effect =
  | CommitEffect
  | Start
  | Act
  | { kind: 'stop'; n: number }
  /** A child machine has failed in an action, and its others are not to run. */
  | { kind: 'drop'; owner: number }
  | ({ kind: 'deliver' } & SavedDelivery)
  | { kind: 'emit'; from: number; event: Encoded };

/** What an effect tells its tree. `via` is the invocation that must still be running. */
export type ReportBody =
  | { type: 'send'; to: number; via?: number; event: Encoded }
  /** Without `data`, that could not be stored whole, and is among the port's `results`. */
  | { type: 'snapshot'; of: number; status: SnapshotStatus; data?: Encoded }
  | { type: 'ack'; done: number[] };

/** `life` is the id of the tree that it is for, under the name that stored reports have. */
export type Report = ReportBody & { kind: 'report'; life: string | undefined };

/** An acknowledgement covers all that its runner made before it, so only the latest matters. */
export const isAcknowledgement = (input: TreeInput) =>
  input.kind === 'report' && input.type === 'ack';

export const workOfEffect = ({ kind, name, n }: Act | Start): Work => ({
  kind: kind === 'act' ? 'action' : 'invoke',
  name,
  n,
});

export const isSend = (input: TreeInput) => input.kind === 'report' && input.type === 'send';

export const isProgress = (input: TreeInput) =>
  input.kind === 'report' && (input.type === 'send' || input.status === 'active');

/** It moves no machine, so neither watchers nor traces hear of it. */
export const isHousekeeping = (input: TreeInput) =>
  input.kind === 'recover' || input.kind === 'retry' || isAcknowledgement(input);

export interface SubmitOptions {
  /** Called once the input has left memory: it is stored, or never will be. Without it, the host counts a send. */
  settled?: (() => void) | undefined;
  /** It was sent at once, by an effect of the last step, so it goes ahead of all that waits. */
  first?: boolean;
}

/** The way back to the host. */
export interface EffectPort {
  /** What only memory holds whole, by the number of its invoke or action, until the tree is done with that. */
  results?: Map<number, object> | undefined;
  /** Returns the refusal of a send that the host counts, when too many wait. */
  submit(input: TreeInput, options?: SubmitOptions): Error | void;
  /** Calls into the user's code, at once or when the host is ready for it. Calls keep their order. */
  enter(work: Work, run: () => unknown): unknown;
  /** An action has used up its attempts. Those behind it wait. */
  actionFailed(failure: ActionFailure): void;
}

/** The part of the port that a tree uses. */
export type TreePort = Pick<EffectPort, 'submit' | 'results'>;

export interface ActionFailure {
  error: unknown;
  work: Work;
  /** The number of the machine whose action it is. */
  owner: number;
  /** It did its work, so another attempt would only repeat that. */
  hasRun: boolean;
}
