import { ServerConnError } from '#base';
import { toObserver, type AnyEventObject, type Observer, type Subscription } from 'xstate';
import type { Links } from '../codec/codec.js';
import type { CommittedTree } from './committed-tree.js';
import type { AnySnapshot, Logic } from './internals.js';
import { createLinks, registerRef, type Owner } from './links.js';
import { cannotListen, checkEvent, notDurable } from './refusals.js';
import { idOf, type Encoded, type SavedNode } from './saved.js';
import { readData, readSnapshot } from './snapshots.js';

/** What refs outside a tree can reach. What is absent is refused. */
export interface Reach extends Owner {
  latest(): CommittedTree;
  send?(to: number, event: AnyEventObject): void;
  subscribe?(to: number, observer: Observer<AnySnapshot>): Subscription;
  on?(to: number, type: string, listener: (event: AnyEventObject) => void): Subscription;
}

/**
 * The refs that code outside a step gets in place of a tree's actors. They show only what has
 * committed, and work on after the tree itself is discarded.
 */
export class OutsideRefs {
  readonly reach: Reach;
  readonly #refs = new Map<number, OutsideRef>();
  readonly #links: Links;
  #snapshots: { of: CommittedTree; byNode: Map<number, AnySnapshot> } | undefined;

  readonly system = {
    get: (systemId: string) => {
      const nodes = this.reach.latest().registered();
      const node = nodes.find((it) => it.systemId === systemId);
      return node && this.refOf(node.n, node.id);
    },
    getAll: () => {
      const nodes = this.reach.latest().registered();
      return Object.fromEntries(nodes.map((it) => [it.systemId!, this.refOf(it.n, it.id)]));
    },
  };

  constructor(reach: Reach) {
    this.reach = reach;
    this.#links = createLinks(reach.latest().program, reach, this.refOf);
  }

  readonly refOf = (n: number, id: string): OutsideRef => {
    if (!this.#refs.has(n)) this.#refs.set(n, new OutsideRef(this, n, id));
    return this.#refs.get(n)!;
  };

  readonly decode = (text: Encoded) => this.reach.latest().program.codec.decode(text, this.#links);

  encode(value: unknown, what: string): Encoded {
    return this.reach.latest().program.codec.encode(value, what, this.#links);
  }

  encodeWhole(value: unknown): Encoded | undefined {
    return this.reach.latest().program.codec.encodeWhole(value, this.#links);
  }

  encodeEvent(event: unknown): Encoded {
    checkEvent(event);
    return this.encode(event, 'the event');
  }

  snapshotOf(n: number): AnySnapshot {
    const tree = this.reach.latest();
    if (this.#snapshots?.of !== tree) this.#snapshots = { of: tree, byNode: new Map() };
    const { byNode } = this.#snapshots;
    const node = tree.saved.nodes.get(n);
    if (!node) return readData('stopped', undefined, this.decode);
    if (!byNode.has(n)) {
      const childOf = (child: number) => this.refOf(child, tree.saved.nodes.get(child)!.id);
      byNode.set(n, readSnapshot(tree.sourceOf(node), node, this.decode, childOf));
    }
    return byNode.get(n)!;
  }
}

export class OutsideRef {
  readonly id: string;
  readonly sessionId: string;
  readonly #refs: OutsideRefs;
  readonly #n: number;

  constructor(refs: OutsideRefs, n: number, id: string) {
    this.id = id;
    this.sessionId = idOf(n);
    this.#refs = refs;
    this.#n = n;
    registerRef(this, refs.reach, n, id);
  }

  get system() {
    return this.#refs.system;
  }

  /** Undefined for an actor that the tree has forgotten, or whose logic a deploy has removed. */
  get logic(): Logic | undefined {
    return this.#node && this.#refs.reach.latest().sourceOf(this.#node)?.logic;
  }

  get src() {
    return this.#node?.src || this.logic;
  }

  get systemId(): string | undefined {
    return this.#node?.systemId;
  }

  /** XState tells a ref in a context by this. */
  get ref(): this {
    return this;
  }

  get _syncSnapshot(): boolean {
    return this.#node?.syncSnapshot === true;
  }

  get #node(): SavedNode | undefined {
    return this.#refs.reach.latest().saved.nodes.get(this.#n);
  }

  /** Not documented, but XState's users reach for it. */
  get _parent(): OutsideRef | undefined {
    const parent = this.#refs.reach.latest().saved.nodes.get(this.#node?.parent ?? -1);
    return parent && this.#refs.refOf(parent.n, parent.id);
  }

  /** Bound, as XState's is. */
  get send() {
    return (event: AnyEventObject): void => {
      const { reach } = this.#refs;
      if (reach.send) return reach.send(this.#n, event);
      throw new ServerConnError(
        'INVALID_ARGUMENT',
        "A ref in a committed snapshot or an emitted event is for reading. Send through the actor's handle.",
      );
    };
  }

  getSnapshot(): AnySnapshot {
    return this.#refs.snapshotOf(this.#n);
  }

  getPersistedSnapshot(): AnySnapshot {
    const snapshot = this.getSnapshot();
    return this.logic?.getPersistedSnapshot?.(snapshot) ?? snapshot;
  }

  select<T>(selector: (snapshot: AnySnapshot) => T, isSame: (a: T, b: T) => boolean = Object.is) {
    const get = () => selector(this.getSnapshot());
    const subscribe = (listener: Observer<T> | ((value: T) => void)) => {
      let last = get();
      return this.subscribe((snapshot) => {
        const value = selector(snapshot);
        if (!isSame(last, value)) toObserver(listener).next?.((last = value));
      });
    };
    return { get, subscribe };
  }

  /** As in XState, starting an actor that has been started does nothing. */
  start(): this {
    return this;
  }

  stop(): never {
    throw notDurable(
      'A durable actor cannot be stopped through a ref. Send it an event, or use stopChild.',
    );
  }

  /** What RxJS's `from` asks for. */
  [Symbol.observable ?? '@@observable'](): this {
    return this;
  }

  subscribe(...observer: Parameters<typeof toObserver<AnySnapshot>>): Subscription {
    const subscription = this.#refs.reach.subscribe?.(this.#n, toObserver(...observer));
    if (subscription) return subscription;
    throw cannotListen();
  }

  on(type: string, listener: (event: AnyEventObject) => void): Subscription {
    const subscription = this.#refs.reach.on?.(this.#n, type, listener);
    if (subscription) return subscription;
    throw cannotListen();
  }

  toJSON() {
    return { xstate$$type: 1, id: this.id };
  }
}
