import { randomUUID } from 'node:crypto';
import { quote, ServerConnError } from '#base';
import type { AnyStateNode } from 'xstate';
import type { Links } from '../codec/codec.js';
import { maySendAtOnce } from './at-once.js';
import type { Program, Source } from './chart.js';
import { CommittedTree } from './committed-tree.js';
import type { Ignored, Step, Work } from './contract.js';
import type { Effect, TreePort } from './effect.js';
import { isRunning, type Ref } from './internals.js';
import { addressOf, createLinks } from './links.js';
import { PendingWork } from './pending-work.js';
import { readTree } from './saved.js';
import type {
  EffectKey,
  Encoded,
  Kind,
  SavedAfter,
  SavedCall,
  SavedInvoke,
  SavedTimer,
} from './saved.js';

/** The timers, invokes and final states that a deploy gave to a machine, and that its next step must start. */
export interface Added {
  afters: SavedAfter[];
  invokes: SavedInvoke[];
  finals: AnyStateNode[];
}

/** One actor of a tree. */
export interface TreeNode {
  n: number;
  actor: Ref;
  parent: TreeNode | undefined;
  source: Source;
  systemId?: string;
  syncSnapshot?: boolean;
  added?: Added;
  /** For a running promise or process: what to start it from, and how often it has been. */
  data?: Encoded;
  key?: EffectKey;
  attempt?: number;
  call?: SavedCall;
}

const maxMicrosteps = 100_000;
const maxStepChars = 64 * 1024 * 1024;

export const runsOutside = (kind: Kind) => kind === 'promise' || kind === 'process';

export const workOf = ({ n, source }: TreeNode): Work => ({
  kind: source.kind === 'call' ? 'call' : 'invoke',
  name: source.src,
  n,
});

export const routeOf = ({ parent, source }: TreeNode): string[] =>
  parent ? [...routeOf(parent), source.src] : [];

/** All that a loaded tree holds. The modules around it each work on one part. */
export class TreeState {
  readonly program: Program;
  readonly port: TreePort;
  readonly links: Links;
  treeId: string | undefined;
  count = 0;
  /** Parents come before their children. Those that have ended stay while something refers to them. */
  readonly nodes = new Map<number, TreeNode>();
  readonly invocations = new Set<TreeNode>();
  readonly calls = new Set<TreeNode>();
  /** By due time, then by age. */
  timers: SavedTimer[] = [];
  pendingWork = new PendingWork();
  effects: Effect[] = [];
  readonly maySendAtOnce = { act: false, start: false };
  /** The text of the last save or restore. */
  saved: string | undefined;
  /** Nodes that the values encoded since the last save refer to. */
  readonly referenced = new Set<number>();

  // For the step under way.
  step: Step | undefined;
  tookTransition = false;
  ignored: Ignored[] = [];
  nodesChanged = false;
  refusal: Error | undefined;
  /** The invoke or call that has failed in it. */
  failed: { work: Work; error: unknown } | undefined;
  microsteps = 0;
  chars = 0;

  constructor(
    program: Program,
    port: TreePort,
    refOf: (tree: TreeState, n: number, id: string) => Ref,
  ) {
    this.program = program;
    this.port = port;
    const onRef = (n: number) => void this.referenced.add(n);
    this.links = createLinks(program, this, (n, id) => refOf(this, n, id), onRef);
  }

  /** The count of attempts for an effect that begins in this step. */
  get firstAttempt(): number {
    return this.step?.runsEffects ? 1 : 0;
  }

  /** Undefined for an actor of another tree. */
  numberOf(actor: Ref): number | undefined {
    const address = addressOf(actor);
    return address?.owner === this ? address.n : undefined;
  }

  nodeOf(actor: Ref): TreeNode {
    return this.nodes.get(this.numberOf(actor)!)!;
  }

  running(n: number): TreeNode | undefined {
    const node = this.nodes.get(n);
    return node && isRunning(node.actor) ? node : undefined;
  }

  /** Fails the whole step. XState would hand a mere throw in a child to its parent's `onError`. */
  refuse(error: unknown): never {
    this.refusal ??= error as Error;
    throw error;
  }

  countMicrostep(): void {
    if (this.refusal) throw this.refusal;
    if (++this.microsteps > maxMicrosteps) this.#unsettled(`${maxMicrosteps} microsteps`);
  }

  record(effect: Effect): void {
    this.treeId ??= randomUUID();
    this.effects.push(effect);
    if (effect.kind === 'act' || effect.kind === 'start')
      this.maySendAtOnce[effect.kind] ||= maySendAtOnce(effect);
  }

  /** Takes a copy, within a step, of a value that is needed after it. */
  keep(value: unknown, what: string): Encoded {
    let text: Encoded;
    try {
      text = this.program.codec.encode(value, what, this.links);
    } catch (error) {
      this.refuse(error);
    }
    this.chars += text.length;
    if (this.chars > maxStepChars) this.#unsettled(`${maxStepChars} characters of effects`);
    return text;
  }

  readonly decode = (text: Encoded) => this.program.codec.decode(text, this.links);

  committed(saved: string): CommittedTree {
    return new CommittedTree(this.program, () => readTree(saved));
  }

  titleOf({ parent, source, actor }: TreeNode): string {
    return parent ? quote(`${this.program.name} > ${actor.id}`) : source.chart!.title;
  }

  #unsettled(limit: string): never {
    this.refuse(
      new ServerConnError(
        'STEP_UNSETTLED',
        `A step of ${quote(this.program.name)} did not settle within the limit of ${limit}. Look for a cycle of \`always\` transitions, raised events or sends between actors.`,
      ),
    );
  }
}
