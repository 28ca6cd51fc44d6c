import { Codec } from '../codec/codec.js';
import { EffectRunner } from '../effects/runner.js';
import { Definition } from './definition.js';

export const microtasks = () => new Promise((resolve) => setImmediate(resolve));

/** Fires timers by due time, then by age. */
export class TestClock {
  time = 1_000_000;
  timers = [];
  now = () => this.time;

  setTimeout = (callback, delayMs) => {
    const timer = { callback, due: this.time + delayMs };
    this.timers.splice(this.timers.findLastIndex(({ due }) => due <= timer.due) + 1, 0, timer);
    return timer;
  };

  clearTimeout = (timer) => {
    this.timers = this.timers.filter((other) => other !== timer);
  };

  fireNext() {
    const { callback, due } = this.timers.shift();
    this.time = Math.max(this.time, due);
    callback();
  }
}

/** The least host that a tree needs: its database is a string and its inbox an array. */
export class TestHost {
  clock = new TestClock();
  inbox = [];
  posts = [];
  emitted = [];
  failures = [];
  runsEffects = true;
  port = {
    submit: (input) => void this.inbox.push(this.codec.encode(input, 'the input')),
    enter: (_, run) => run(),
    actionFailed: (failure) => this.failures.push(failure),
  };

  constructor(
    machine,
    { input, codecs, retry, saved, maxUnstoredBytes = Infinity, ...options } = {},
  ) {
    this.codec = new Codec(codecs);
    this.maxUnstoredBytes = maxUnstoredBytes;
    this.retry = { attempts: 3, retryBaseMs: 100, retryMaxMs: 1000, ...retry };
    this.#define(machine, options);
    this.#newRunner();
    if (saved) Object.assign(this, { saved, savedVersion: 1 }).reload();
    else this.tree = this.definition.create(input, this.#step(), this.port);
  }

  static start(machine, options) {
    return new TestHost(machine, options).commit();
  }

  get snapshot() {
    return this.definition.view(this.saved, this.savedVersion);
  }

  step(input) {
    return this.tree.step(input, this.#step());
  }

  commit() {
    this.saved = this.tree.save();
    this.savedVersion = this.version;
    const effects = this.tree.takeEffects();
    if (this.runsEffects) this.runner.run(effects);
    return this;
  }

  apply(input) {
    const taken = this.step(input);
    this.commit();
    return taken;
  }

  send(event) {
    const saved = this.definition.saveEvent(typeof event === 'string' ? { type: event } : event);
    return this.apply({ kind: 'event', event: this.definition.loadEvent(saved) });
  }

  /** Applies what effects have reported, until they report no more. */
  async settle() {
    await microtasks();
    while (this.inbox.length > 0) {
      this.apply(this.codec.decode(this.inbox.shift()));
      await microtasks();
    }
    return this;
  }

  async advance(ms) {
    const end = this.clock.time + ms;
    for (;;) {
      await this.settle();
      const wakeAt = this.tree.wakeAt ?? Infinity;
      const due = this.clock.timers[0]?.due ?? Infinity;
      if (Math.min(wakeAt, due) > end) break;
      if (due <= wakeAt) this.clock.fireNext();
      else {
        this.clock.time = Math.max(this.clock.time, wakeAt);
        this.apply({ kind: 'timer', until: this.clock.time });
      }
    }
    this.clock.time = end;
  }

  /** Drops the tree, and keeps the effects running. */
  reload() {
    this.tree = this.definition.restore(this.saved, this.savedVersion, this.port);
    return this;
  }

  crash() {
    this.runner.stop();
    this.inbox = [];
    this.port.results = undefined;
    this.#newRunner();
    this.reload();
    if (this.tree.busy || this.tree.changedByRestore) this.apply({ kind: 'recover' });
    return this;
  }

  deploy(machine, options = {}) {
    this.#define(machine, options);
    return this.crash();
  }

  #define(machine, { version = 1, migrate }) {
    this.version = version;
    this.definition = new Definition(machine, {
      name: 'test',
      codec: this.codec,
      version,
      migrate,
    });
  }

  #newRunner() {
    this.runner = new EffectRunner({
      port: this.port,
      clock: this.clock,
      retry: this.retry,
      maxUnstoredBytes: this.maxUnstoredBytes,
    });
  }

  #step() {
    return {
      address: { actor: 'test', key: 'key' },
      now: this.clock.time,
      readClock: () => this.clock.time,
      runsEffects: this.runsEffects,
      services: undefined,
      post: (envelope) => this.posts.push(envelope),
      emit: (event) => this.emitted.push(event),
    };
  }
}

/** What `work` throws. */
export function thrownBy(work) {
  try {
    work();
  } catch (error) {
    return error;
  }
  throw new Error('Nothing was thrown.');
}

export const refusal = (code, message) => ({ code, message: expect.stringMatching(message) });
