import type { SnapshotStatus, StateValue } from 'xstate';
import { unknownFormat } from '../codec/format.js';
import { applyPatch } from '../codec/patch.js';
import { shareContext, type SharedContext } from './shared-contexts.js';

/*
 * The stored form of a tree: "t", one line of JSON, and then the root's context. Every value of the
 * user's is `Encoded` on its own, so that it is a copy from the moment it is taken, and is decoded
 * only when needed. States go by their paths, which outlive a change of ids.
 */

/** Text from the codec. */
export type Encoded = string;

/**
 * An effect's idempotency key. It is random, because a database that is restored hands out the same
 * numbers again. An effect of the first format has none, and goes by its tree's id and its number.
 */
export type EffectKey = string | undefined;

/**
 * Machines and reducers run inside the tree. Promises and processes (callbacks, observables and
 * any other logic with a `start`) run after the commit. A call is a message and its answer.
 */
export type Kind = 'machine' | 'reducer' | 'promise' | 'process' | 'call';

/** An `after` of an active state, as the machine defined it. `goal` says where it leads. */
export interface SavedAfter {
  state: string;
  delay: string;
  event: string;
  goal: string;
}

/** An `invoke` of an active state, as the machine defined it. `print` is the hash of inline logic. */
export interface SavedInvoke {
  state: string;
  id: string;
  src: string;
  kind: Kind;
  print?: string;
}

export interface SavedCall {
  id: string;
  /** The mailbox that it goes from. Format 1 did not store it. */
  sender?: string | undefined;
  recipient: string;
  /** Base64. */
  request: string;
  expiresAt: number;
  resendAt: number;
  /** Posts since the last pushback. With none, the call is pausing to ask again. */
  posts: number;
  /** Its `RESOURCE_EXHAUSTED` answers. */
  reads: number;
  /** Posts before the last pushback, and the number of pushbacks. Absent before the first. */
  earlier?: [posts: number, pushbacks: number];
}

export interface SavedState {
  /** Present once the actor has ended. */
  status?: SnapshotStatus;
  value?: StateValue;
  context?: Encoded;
  /** A machine's output or error, or the whole persisted snapshot of other logic. */
  data?: Encoded;
  /** The active states, when XState holds them out of document order: it affects action order. */
  order?: string[];
  /** `order` is not what `value` implies, as XState can leave it after a history transition. */
  irregular?: true;
  /** The active states that are final, so that one that is renamed is not entered again. */
  finals?: string[];
  history?: Record<string, string[]>;
  children?: Record<string, number>;
  afters?: SavedAfter[];
  invokes?: SavedInvoke[];
}

export interface SavedNode extends SavedState {
  /** Never used twice in one tree, so it tells incarnations apart. The root is 0. */
  n: number;
  id: string;
  parent?: number;
  src: string;
  kind: Kind;
  systemId?: string;
  syncSnapshot?: true;
  key?: EffectKey;
  attempt?: number;
  call?: SavedCall;
}

export interface SavedTimer {
  due: number;
  from: number;
  to: number;
  id?: string;
  /** Absent for an `after`, whose event has the timer's id as its type. */
  event?: Encoded;
  /** XState has lost its handle to another timer with the same id, and cannot cancel it. */
  loose?: true;
}

/** An inline action: where it stands, and a hash of the source of each one that stands there. */
export interface InlineAction {
  place: string;
  prints: string[];
  index: number;
  /** No other inline action of the machine has the same source. */
  unique: boolean;
}

export interface SavedAction {
  n: number;
  key?: EffectKey;
  attempt: number;
  /** The `src` of each machine from the root down to the action's own. */
  machine: string[];
  action: string | InlineAction;
  self: { n: number; id: string };
  context: Encoded;
  event: Encoded;
  params?: Encoded;
}

/** An event on its way to a process. */
export interface SavedDelivery {
  n: number;
  to: number;
  event: Encoded;
}

interface Header extends SavedState {
  /** The tree's id: random, and made with its first effect. An actor that is made again has another. */
  life?: string;
  /** The last number given to a node, an action or a delivery. */
  count?: number;
  /** The nodes below the root. */
  members?: SavedNode[];
  timers?: SavedTimer[];
  actions?: (Omit<SavedAction, 'context'> & SharedContext)[];
  deliveries?: SavedDelivery[];
}

export interface SavedTree {
  treeId: string | undefined;
  count: number;
  root: SavedNode;
  /** The root too. Parents come before their children. */
  nodes: Map<number, SavedNode>;
  timers: SavedTimer[];
  actions: SavedAction[];
  deliveries: SavedDelivery[];
}

export const idOf = (n: number) => `x:${n}`;

export const isSavedTree = (text: string) => text[0] === 't';

/** Takes `root` over, as its header. */
export function writeTree(
  root: SavedState,
  nodes: SavedNode[],
  tree: Pick<SavedTree, 'treeId' | 'count' | 'timers'> & {
    pendingWork: Pick<SavedTree, 'actions' | 'deliveries'>;
  },
): string {
  const { treeId, count, timers } = tree;
  const { actions, deliveries } = tree.pendingWork;
  const { context } = root;
  const header: Header = root;
  header.context = undefined;
  if (treeId) header.life = treeId;
  if (count > 0) header.count = count;
  if (nodes.length > 0) header.members = nodes;
  if (timers.length > 0) header.timers = timers;
  if (deliveries.length > 0) header.deliveries = deliveries;
  if (actions.length > 0) {
    header.actions = actions.map((action, index) => ({
      ...action,
      ...shareContext(action, actions[index + 1]?.context ?? context!),
    }));
  }
  return `t${JSON.stringify(header)}\n${context}`;
}

function split(text: string): [Header, context: Encoded] {
  if (!isSavedTree(text)) throw unknownFormat();
  const cut = text.indexOf('\n');
  return [JSON.parse(text.slice(1, cut)) as Header, text.slice(cut + 1)];
}

export function readTree(text: string): SavedTree {
  let [header, context] = split(text);
  const { life: treeId, count = 0, timers = [], actions = [], deliveries = [] } = header;
  const identity = { n: 0, id: idOf(0), src: '', kind: 'machine', context } as const;
  const root: SavedNode = Object.assign(header, identity);
  const nodes = new Map([[0, root]]);
  for (const node of header.members ?? []) nodes.set(node.n, node);
  for (const action of actions.toReversed()) {
    context = action.context ??= action.patch ? applyPatch(context, action.patch) : context;
    delete action.patch;
  }
  return { treeId, count, root, nodes, timers, actions: actions as SavedAction[], deliveries };
}

/** The tree as it will be once its pending actions have run. */
export function withoutPendingActions(text: string): string {
  const [header, context] = split(text);
  return `t${JSON.stringify({ ...header, actions: undefined, deliveries: undefined })}\n${context}`;
}
