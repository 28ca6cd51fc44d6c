import { quote } from '#base';
import type { AnyEventObject, Observer, Subscription } from 'xstate';
import type { CommittedTree } from '../machine/committed-tree.js';
import type { Work } from '../machine/contract.js';
import { workOfEffect, type ReportBody, type Start } from '../machine/effect.js';
import { createDetached, halt, type AnySnapshot, type Ref } from '../machine/internals.js';
import { registerRef } from '../machine/links.js';
import { OutsideRefs } from '../machine/outside-refs.js';
import type { Encoded } from '../machine/saved.js';
import { dataOf, readData } from '../machine/snapshots.js';
import { setDelivery } from './delivery.js';
import { UnstoredSends } from './unstored-sends.js';

/** What an invocation needs of its runner. */
export interface InvocationHost {
  treeId: string;
  maxUnstoredBytes: number;
  latest(this: void): CommittedTree;
  report(body: ReportBody, settled?: () => void): void;
  emitted(from: number, event: Encoded): void;
  /** Called before the last report, with the result if that report cannot hold it. */
  ended(result: object | undefined): void;
}

interface Watcher {
  to: number;
  observer: Observer<AnySnapshot>;
  seen: string | undefined;
}

interface Listener {
  to: number;
  type: string;
  hear(event: AnyEventObject): void;
}

/** The real actor behind one stand-in. Whatever goes wrong in it reaches its parent's `onError`. */
export class Invocation {
  readonly isPromise: boolean;
  readonly #start: Start;
  readonly #host: InvocationHost;
  readonly #refs: OutsideRefs;
  readonly #unstored: UnstoredSends;
  readonly #watchers = new Set<Watcher>();
  readonly #listeners = new Set<Listener>();
  #actor: Ref | undefined;
  #ended = false;

  constructor(start: Start, host: InvocationHost) {
    this.isPromise = start.isPromise;
    this.#start = start;
    this.#host = host;
    this.#unstored = new UnstoredSends(
      host.maxUnstoredBytes,
      `${quote(start.id)} was stopped`,
      'Invoke it again from onError, send less often,',
    );
    this.#refs = new OutsideRefs({
      treeId: host.treeId,
      latest: host.latest,
      send: (to, event) => this.#send(to, event),
      subscribe: (to, observer) => add(this.#watchers, { to, observer, seen: this.#stateOf(to) }),
      on: (to, type, hear) => add(this.#listeners, { to, type, hear }),
    });
  }

  get work(): Work {
    return workOfEffect(this.#start);
  }

  start(): void {
    const { n, id, parent, logic, data, attempt } = this.#start;
    const refs = this.#refs;
    this.#guard(() => {
      const actor = (this.#actor = createDetached(
        logic,
        { id, snapshot: readData('active', data, refs.decode) },
        refs.refOf(parent.n, parent.id),
        refs.system,
        (event) => this.#send(parent.n, event, n),
      ));
      const { src, systemId } = refs.refOf(n, id);
      registerRef(actor, refs.reach, n, id);
      Object.assign(actor, { src, systemId });
      setDelivery(actor, this.#host.treeId, this.#start, attempt);
      let last: unknown = actor.getSnapshot();
      actor.subscribe({
        next: (snapshot: AnySnapshot) => {
          if (snapshot !== last) this.#guard(() => this.#report(snapshot));
          last = snapshot;
        },
        error: () => this.#guard(() => this.#report(actor.getSnapshot() as AnySnapshot)),
      });
      actor.on('*', (event) =>
        this.#guard(() => this.#host.emitted(n, refs.encode(event, 'an emitted event'))),
      );
      actor.start();
    });
  }

  stop(): void {
    this.#ended = true;
    if (this.#actor) halt(this.#actor);
  }

  receive(event: Encoded): void {
    this.#guard(() => this.#actor?.send(this.#refs.decode(event)));
  }

  /** Tells those who subscribed through this invocation's refs of the latest commit. */
  committed(): void {
    for (const watcher of this.#watchers) {
      const state = this.#stateOf(watcher.to);
      if (state === watcher.seen) continue;
      watcher.seen = state;
      this.#guard(() => {
        const { observer, to } = watcher;
        const snapshot = this.#refs.snapshotOf(to);
        if (snapshot.status === 'active' || snapshot.status === 'done') observer.next?.(snapshot);
        if (snapshot.status === 'active') return;
        this.#watchers.delete(watcher);
        if (snapshot.status === 'error') observer.error?.(snapshot.error);
        else observer.complete?.();
      });
    }
  }

  hear(from: number, text: Encoded): void {
    for (const listener of this.#listeners) {
      if (listener.to !== from) continue;
      this.#guard(() => {
        const event = this.#refs.decode(text) as AnyEventObject;
        if (listener.type === '*' || listener.type === event.type) listener.hear(event);
      });
    }
  }

  #stateOf(n: number): string | undefined {
    const node = this.#host.latest().saved.nodes.get(n);
    return node && JSON.stringify([node.status, node.value, node.context, node.data]);
  }

  #send(to: number, event: AnyEventObject, via?: number): void {
    if (this.#unstored.overflowed || (this.#ended && via !== undefined)) return;
    this.#guard(() => {
      const body = { type: 'send', to, event: this.#refs.encodeEvent(event) } as const;
      this.#host.report(via === undefined ? body : { ...body, via }, this.#count(body.event));
    });
  }

  #report(snapshot: AnySnapshot, data = dataOf(this.#start.logic, snapshot)): void {
    if (this.#ended) return;
    const { n, id } = this.#start;
    const { status } = snapshot;
    if (status === 'active') {
      const text = this.#refs.encode(data, `the state of ${quote(id)}`);
      return this.#host.report({ type: 'snapshot', of: n, status, data: text }, this.#count(text));
    }
    const text = this.#refs.encodeWhole(data);
    this.#ended = true;
    this.#host.ended(text === undefined ? data : undefined);
    this.#host.report({ type: 'snapshot', of: n, status, ...(text && { data: text }) });
  }

  /** After the invocation has ended, no `onError` could hear that a send was refused, so the host limits its sends. */
  #count(text: Encoded): (() => void) | undefined {
    return this.#ended ? undefined : this.#unstored.add(text);
  }

  #fail(error: unknown): void {
    this.#report({ status: 'error' }, { error });
  }

  /** This code is called from the user's timers and sockets, where a throw would end the process. */
  #guard(work: () => void): void {
    try {
      work();
    } catch (error) {
      this.#fail(error);
      this.stop();
    }
  }
}

function add<T>(set: Set<T>, item: T): Subscription {
  set.add(item);
  return { unsubscribe: () => void set.delete(item) };
}
