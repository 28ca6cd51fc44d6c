import { createActor } from 'xstate';
import { TestClock, TestHost } from './host.fixture.js';
import { birthOf, halt, isRunning, isUnstarted } from './internals.js';
import { hasLostResult } from './results.js';
import { Declined, dice, eventTypes, generateMachine, Receipt } from './statecharts.fixture.js';

const steps = Number(process.env.DIFFERENTIAL_STEPS ?? 1_000);
const firstSeed = Number(process.env.DIFFERENTIAL_SEED ?? 1);
const stepsPerMachine = 40;

/** Automatic ids are the one thing that differs by design. */
const show = (value) =>
  JSON.stringify(value, function (key, shown) {
    const part = this[key];
    if (typeof part === 'bigint') return `${part}n`;
    if (part instanceof Receipt) return part.toString();
    if (part instanceof Declined) return `Declined: ${part.message}`;
    if (part instanceof Error) return `${part.name}: ${part.message}`;
    if (part instanceof Map || part instanceof Set) return [...part];
    if (part instanceof Date) return `Date ${shown}`;
    return key === 'snapshot' ? [part.status, part.value, part.context] : shown;
  })?.replace(/x:\d+/g, 'auto');

/** An ended actor's snapshot keeps only what can be stored. */
function endOf(snapshot) {
  if (hasLostResult(snapshot)) return 'not kept';
  const end = snapshot.output ?? snapshot.error;
  return end instanceof Receipt ? 'not kept' : (end?.message ?? end);
}

function stateOf(ref, deep = true) {
  const snapshot = ref.getSnapshot();
  const { status, value, context, children, tags, historyValue } = snapshot;
  const state = { id: ref.id, status, value, context, end: endOf(snapshot) };
  if (!deep) return state;
  return {
    ...state,
    refs: context?.refs?.map((held) => stateOf(held, false)),
    ...(status === 'active' &&
      children && {
        tags: [...tags].sort((a, b) => a.localeCompare(b)),
        history: Object.entries(historyValue).map(([id, states]) => [id, states.map((s) => s.id)]),
        children: Object.values(children).map((child) => stateOf(child)),
      }),
  };
}

/** Records effects in order, and holds the promises, callbacks and observables that are open. */
class World {
  fuel = 20;
  log = [];
  opened = [];
  note = (...parts) => void this.log.push(show(parts));

  open(kind, input, poke) {
    const entry = { poke };
    this.note('start', kind, input);
    this.opened.push(entry);
    return () => {
      this.note('stop', kind, input.tag);
      this.opened = this.opened.filter((other) => other !== entry);
    };
  }

  async poke(choice) {
    const entry = this.opened[choice % this.opened.length];
    if (entry?.poke(choice)) this.opened = this.opened.filter((other) => other !== entry);
    for (let turn = 0; turn < 5; turn++) await Promise.resolve();
  }
}

class Live {
  world = new World();
  clock = new TestClock();
  emitted = [];
  actors = [];

  start(seed) {
    const inspect = ({ type, actorRef }) => type === '@xstate.actor' && this.actors.push(actorRef);
    const options = { input: { n: seed % 1009 }, clock: this.clock, inspect };
    this.root = createActor(generateMachine(seed, this.world), options);
    this.root.on('*', (event) => this.emitted.push(event));
    this.root.subscribe({ error() {} });
    this.root.start();
  }

  send = (event) => this.root.send(event);
  poke = (choice) => this.world.poke(choice);
  wait = (ms) => (this.clock.time += ms);
  fireTimer = () => this.clock.timers.length > 0 && this.clock.fireNext();

  /** A tree stops the children of a machine that has thrown, where XState leaks them. */
  finishStep() {
    for (const actor of this.actors.slice(1)) {
      const isOrphan = isRunning(actor) && !isRunning(birthOf(actor).parent);
      if (isOrphan || isUnstarted(actor)) halt(actor);
    }
    const { status, error } = this.root.getSnapshot();
    if (status === 'error') throw error;
    if (status === 'done') this.clock.timers = [];
  }

  observe() {
    const dueAt = this.clock.timers[0]?.due;
    return {
      state: JSON.parse(show(stateOf(this.root))),
      dueAt,
      emitted: show(this.emitted.splice(0)),
    };
  }
}

class Durable {
  world = new World();

  start(seed) {
    this.host = new TestHost(generateMachine(seed, this.world), {
      input: { n: seed % 1009 },
      retry: { attempts: 1 },
    });
  }

  send = (event) => this.host.step({ kind: 'event', event });
  wait = (ms) => (this.host.clock.time += ms);

  /** As a real host does, it lets an action that sends or throws do so before the next input. */
  finishStep() {
    const { host, world } = this;
    while (world.actsBack) {
      world.actsBack = false;
      expect(host.tree.maySendAtOnce('act')).toBe(true);
      host.commit();
      for (const input of host.inbox.splice(0)) host.step(host.codec.decode(input));
      for (const failure of host.failures.splice(0)) host.step({ kind: 'fail', ...failure });
    }
  }

  async poke(choice) {
    await this.world.poke(choice);
    for (const input of this.host.inbox.splice(0)) this.host.step(this.host.codec.decode(input));
  }

  fireTimer() {
    const { clock, tree } = this.host;
    clock.time = Math.max(clock.time, tree.wakeAt ?? 0);
    this.host.step({ kind: 'timer', until: clock.time });
  }

  observe() {
    const { host } = this;
    host.commit();
    for (const { callback } of host.clock.timers.splice(0)) callback();
    for (const input of host.inbox.splice(0)) host.apply(host.codec.decode(input));
    const state = JSON.parse(show(stateOf(host.snapshot.context.self)));
    return { state, dueAt: host.tree.wakeAt, emitted: show(host.emitted.splice(0)) };
  }
}

/** Returns the number of steps taken before the machine finished or failed. */
async function compare(seed, seen) {
  const { below, chance, pick } = dice(seed + 1e9);
  const [live, durable] = [new Live(), new Durable()];
  const attempt = async (side, operation) => {
    side.world.fuel = 20;
    try {
      await operation(side);
      side.finishStep();
      return undefined;
    } catch (error) {
      return show(error);
    }
  };

  let operation = (side) => side.start(seed);
  for (let step = 1; step <= stepsPerMachine; step++) {
    const error = await attempt(live, operation);
    expect({ seed, step, error: await attempt(durable, operation) }).toEqual({ seed, step, error });
    if (error) return step;

    const [choice, type] = [below(1000), chance(25) ? pick(['THROW', 'SEND']) : pick(eventTypes)];
    const kind = pick(['send', 'send', 'send', 'send', 'poke', 'poke', 'fireTimer', 'wait']);
    const argument = { send: { type, value: choice }, poke: choice, wait: choice % 15 }[kind];
    operation = (side) => side[kind](argument);
    // Several steps often share one commit. An effect cannot be poked before it has begun.
    if (kind !== 'poke' && step < stepsPerMachine && chance(30)) continue;

    const [expected, actual] = [live, durable].map((side) => ({
      seed,
      step,
      ...side.observe(),
      effects: side.world.log.splice(0),
    }));
    expect(actual).toEqual(expected);
    for (const effect of actual.effects) seen.add(/[a-z]+(","[a-z]+)?/.exec(effect)[0]);
    if (durable.host.tree.status === 'done') return step;
    if (chance(50)) durable.host.reload();
    expect(durable.host.tree.changedByRestore).toBe(false);
  }
  return stepsPerMachine;
}

test(
  `a tree reloaded at random agrees with a live actor over ${steps} steps of random machines`,
  async () => {
    const seen = new Set();
    for (let seed = firstSeed, taken = 0; taken < steps; seed++) {
      taken += await compare(seed, seen).catch((cause) => {
        throw new Error(`Repeat this with DIFFERENTIAL_SEED=${seed}`, { cause });
      });
    }
    // The generator must keep reaching every sort of effect.
    const outside = ['promise', 'callback', 'observable', 'events'];
    const sorts = outside.flatMap((kind) => [`start","${kind}`, `stop","${kind}`]);
    expect([...seen]).toEqual(
      expect.arrayContaining([...sorts, 'named', 'inline', 'closure', 'received', 'throw', 'send']),
    );
  },
  60_000 + steps * 50,
);
