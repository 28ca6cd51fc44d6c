import { deferred, detached, inOwnContext, type Clock, type Deferred, type Retry } from '#base';
import type { Work } from '../machine/contract.js';
import {
  workOfEffect,
  type Act,
  type CommitEffect,
  type Effect,
  type EffectPort,
  type Report,
  type ReportBody,
  type Start,
} from '../machine/effect.js';
import type { Args } from '../machine/internals.js';
import { OutsideRefs } from '../machine/outside-refs.js';
import { guardLostResult, hasLostResult, lostResult } from '../machine/results.js';
import type { Encoded, SavedDelivery } from '../machine/saved.js';
import { ActionQueue } from './action-queue.js';
import { ChangedContext, ContextWatch } from './changed-context.js';
import { setDelivery } from './delivery.js';
import { EffectLine } from './effect-line.js';
import { Invocation } from './invocation.js';

interface Options {
  port: EffectPort;
  clock: Clock;
  retry: Retry;
  /** For each invocation. */
  maxUnstoredBytes: number;
}

/** An acknowledgement costs a commit, so it waits for others, or for an event to share one with. */
const ackDelayMs = 20;

/** Runs the committed effects of one actor. It outlives the actor's trees. */
export class EffectRunner {
  readonly #port: EffectPort;
  readonly #clock: Clock;
  readonly #maxUnstoredBytes: number;
  readonly #retry: Retry;
  readonly #line: EffectLine;
  #actions: ActionQueue;
  readonly #invocations = new Map<number, Invocation>();
  /** Actions and deliveries that the tree may still hold, and whether each is done. */
  readonly #taken = new Map<number, boolean>();
  #commit!: CommitEffect;
  #owesAck = false;
  #ackTimer: unknown;
  #drained: Deferred<void> | undefined;
  /** The action that is beginning in its place in the line, and not behind an earlier one. */
  #admitted: Act | undefined;
  /** The code that is running was begun by the last step, with nothing in between. */
  #atOnce = false;
  #windingDown = false;
  #stopped = false;
  /** It was stopped with work under way, which will run again and report for itself. */
  #muted = false;

  constructor({ port, clock, retry, maxUnstoredBytes }: Options) {
    this.#port = port;
    this.#clock = clock;
    this.#maxUnstoredBytes = maxUnstoredBytes;
    this.#retry = retry;
    this.#actions = this.#newQueue();
    this.#line = new EffectLine({
      admit: (effect, begin) => {
        const work = this.#workBegunBy(effect);
        if (work) port.enter(work, begin);
        else begin();
      },
      run: (effect) => inOwnContext(() => this.#run(effect)),
      emptied: () => this.#afterEffects(),
    });
  }

  /** Nothing runs, and nothing waits to be acknowledged. */
  get idle(): boolean {
    return (
      this.#invocations.size === 0 && !this.awaitsAction && this.#line.isEmpty && !this.#owesAck
    );
  }

  /** A new action would wait for earlier ones. */
  get awaitsAction(): boolean {
    return !this.#actions.isEmpty;
  }

  /** While the host has put an effect off: resolves once all that `run` was given has begun. */
  get begun(): Promise<void> | undefined {
    return this.#line.begun;
  }

  /** Whether it is running this effect, or has run it and the tree is yet to hear so. */
  has(n: number): boolean {
    return this.#invocations.has(n) || this.#taken.has(n);
  }

  run(effects: readonly Effect[]): void {
    if (!this.#stopped && effects.length > 0) this.#line.add(effects);
  }

  /** Aborts all but the callbacks and observables, which an effect that is tried again may rely on. */
  keepOpenEnded(except: number): void {
    this.#flushAcks();
    this.#actions.stop();
    this.#actions = this.#newQueue();
    for (const [n, done] of this.#taken) if (!done) this.#taken.delete(n);
    for (const [n, { isPromise }] of this.#invocations)
      if (isPromise || n === except) this.#halt(n);
    this.#checkDrained();
  }

  /**
   * Aborts everything, for good. What is cut short will run again elsewhere, so it is heard no more.
   * If nothing was, a ref that a finished action has kept can still send.
   */
  stop(): void {
    this.#flushAcks();
    this.#muted ||= !this.idle;
    this.#stopped = true;
    this.#line.clear();
    this.#actions.stop();
    for (const invocation of this.#invocations.values()) invocation.stop();
    this.#invocations.clear();
    this.#checkDrained();
  }

  /** Begins nothing more, and stops the callbacks. Promises and the action under way may still finish. */
  windDown(): Promise<void> {
    this.#windingDown = true;
    this.#line.clear();
    for (const invocation of this.#invocations.values())
      if (!invocation.isPromise) invocation.stop();
    return this.drained();
  }

  /** Resolves once no promise or action is under way, and all that has run is acknowledged. */
  drained(): Promise<void> {
    const { promise } = (this.#drained ??= deferred());
    this.#checkDrained();
    return promise;
  }

  #newQueue(): ActionQueue {
    return new ActionQueue({
      clock: this.#clock,
      retry: this.#retry,
      perform: (action, attempt) => this.#attempt(action, attempt),
      done: ({ n }) => this.#finish(n),
      failed: (action, error) => {
        this.#flushAcks();
        if (this.#windingDown) return this.stop();
        const [work, hasRun] = [workOfEffect(action), error instanceof ChangedContext];
        this.#port.actionFailed({ error, work, owner: action.self.n, hasRun });
      },
    });
  }

  /** Undefined for an effect that calls none of the user's code now, or only to tidy up. */
  #workBegunBy(effect: Effect): Work | undefined {
    if (effect.kind === 'start') return workOfEffect(effect);
    if (effect.kind === 'deliver') return this.#invocations.get(effect.to)?.work;
    return effect.kind === 'act' && !this.awaitsAction ? workOfEffect(effect) : undefined;
  }

  #run(effect: Effect): void {
    switch (effect.kind) {
      case 'commit':
        this.#commit = effect;
        return;
      case 'start':
        return this.#start(effect);
      case 'stop':
        return this.#halt(effect.n);
      case 'act':
        if (!this.#take(effect.n)) return;
        this.#admitted = this.awaitsAction ? undefined : effect;
        this.#actions.push(effect);
        return;
      case 'drop':
        for (const { n } of this.#actions.drop(effect.owner)) this.#taken.delete(n);
        return;
      case 'deliver':
        if (this.#take(effect.n)) this.#deliver(effect);
        return;
      case 'emit':
        return this.#emitted(effect.from, effect.event);
    }
  }

  #afterEffects(): void {
    if (this.#stopped) return;
    for (const invocation of this.#invocations.values()) invocation.committed();
    for (const n of this.#taken.keys()) {
      if (this.#taken.get(n) && !this.#commit.pending.has(n)) this.#taken.delete(n);
    }
    this.#checkDrained();
  }

  #halt(n: number): void {
    this.#invocations.get(n)?.stop();
    this.#invocations.delete(n);
  }

  #start(start: Start): void {
    if (this.#invocations.has(start.n)) return;
    const invocation = new Invocation(start, {
      treeId: this.#commit.treeId,
      latest: () => this.#commit.tree,
      maxUnstoredBytes: this.#maxUnstoredBytes,
      report: (body, settled) => {
        this.#report(body, settled);
        this.#checkDrained();
      },
      emitted: (from, event) => this.#emitted(from, event),
      ended: (result) => {
        this.#invocations.delete(start.n);
        if (result) (this.#port.results ??= new Map()).set(start.n, result);
      },
    });
    this.#invocations.set(start.n, invocation);
    // What an earlier attempt sent may still be waiting, and must not be overtaken.
    this.#sendingFirst(start.attempt <= 1, () => invocation.start());
  }

  /** If a callback fails while it receives an event, the tree keeps that event for the callback's next try. */
  #deliver({ n, to, event }: SavedDelivery): void {
    this.#invocations.get(to)?.receive(event);
    if (this.#invocations.has(to)) this.#finish(n);
    else this.#taken.delete(n);
  }

  #sendingFirst<T>(first: boolean, run: () => T): T {
    this.#atOnce = first;
    try {
      return run();
    } finally {
      this.#atOnce = false;
    }
  }

  #emitted(from: number, event: Encoded): void {
    for (const invocation of this.#invocations.values()) invocation.hear(from, event);
  }

  #attempt(action: Act, attempt: number): unknown {
    const perform = () => this.#perform(action, attempt);
    if (this.#admitted === action) {
      this.#admitted = undefined;
      return this.#sendingFirst(true, perform);
    }
    // An action that is called off before the host lets it begin must not count as done, so its promise never settles.
    const queue = this.#actions;
    const isCalledOff = () => this.#stopped || this.#windingDown || queue !== this.#actions;
    return this.#port.enter(workOfEffect(action), () =>
      isCalledOff() ? new Promise(() => {}) : detached(perform),
    );
  }

  #perform(action: Act, attempt: number): unknown {
    const { run, self: own, context, event, params } = action;
    const { treeId } = this.#commit;
    const refs: OutsideRefs = new OutsideRefs({
      treeId,
      latest: () => this.#commit.tree,
      send: (to, sent) => {
        const refusal = this.#report({ type: 'send', to, event: refs.encodeEvent(sent) });
        // Once the action has ended, a throw would reach only a timer or a socket, and end the process.
        if (refusal && !this.#stopped && this.#taken.get(action.n) === false) throw refusal;
      },
    });
    const self = refs.refOf(own.n, own.id);
    setDelivery(self, treeId, action, attempt);
    const { decode, system } = refs;
    const kept = action.result ?? (this.#port.results?.get(action.n) as Act['result']);
    const givenParams = kept ? kept.params : params && decode(params);
    if (hasLostResult(Object(givenParams) as object)) throw lostResult();
    const watch = new ContextWatch(action, refs);
    if (action.sharesContext && !kept) watch.add(givenParams, params);
    // Decoded on demand, so that an action which does not look at it pays for no copy and no check.
    let copy: unknown;
    const args = {
      event: kept?.event ?? guardLostResult(decode(event) as object),
      self,
      system,
      get context() {
        return (copy ??= watch.add(decode(context), context));
      },
    };
    return watch.during(() => run(args as unknown as Args, givenParams));
  }

  /** False for an effect that this runner has had before. If it has finished, it is acknowledged again, since the tree missed that. */
  #take(n: number): boolean {
    const done = this.#taken.get(n);
    if (done === undefined) this.#taken.set(n, false);
    else if (done) this.#finish(n);
    return done === undefined;
  }

  #finish(n: number): void {
    if (this.#stopped) return;
    this.#taken.set(n, true);
    if (!this.#owesAck) {
      this.#owesAck = true;
      this.#ackTimer = this.#clock.setTimeout(() => this.#flushAcks(), ackDelayMs);
    }
    this.#checkDrained();
  }

  #flushAcks(): void {
    if (!this.#owesAck) return;
    this.#owesAck = false;
    const done = [...this.#taken.keys()].filter((n) => this.#taken.get(n));
    this.#clock.clearTimeout(this.#ackTimer);
    this.#report({ type: 'ack', done });
  }

  #report(body: ReportBody, settled?: () => void): Error | void {
    const report: Report = { kind: 'report', life: this.#commit.treeId, ...body };
    if (!this.#muted) return this.#port.submit(report, { settled, first: this.#atOnce });
  }

  #checkDrained(): void {
    const drained = this.#drained;
    if (!drained || this.awaitsAction || !this.#line.isEmpty) return;
    this.#flushAcks();
    for (const { isPromise } of this.#invocations.values()) if (isPromise) return;
    this.#drained = undefined;
    drained.resolve();
  }
}
