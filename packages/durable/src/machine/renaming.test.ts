import { createMachine } from 'xstate';
import { isMachine } from './chart.js';
import { TestHost } from './host.fixture.js';
import { readTree } from './saved.js';
import { dice, eventTypes, generateMachine } from './statecharts.fixture.js';

const machines = Number(process.env.RENAMING_MACHINES ?? 12);
const firstSeed = Number(process.env.RENAMING_SEED ?? 1);

const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));

const withoutIds = ({ message }) => message.replace(/'.*'/, 'an id');

/** Leaves out what a rename changes by design: ids, state values, and the names of XState's events. */
const show = (value) =>
  JSON.stringify(value, function (key, shown) {
    const part = this[key];
    if (typeof part === 'bigint') return `${part}n`;
    if (part instanceof Error) return withoutIds(part);
    if (part instanceof Map) return [...part];
    if (part?.sessionId) return part.sessionId;
    if (key === 'snapshot' || key === 'actorId') return undefined;
    return key === 'type' ? String(part).replace(/^(xstate\.\w+).*/, '$1') : shown;
  });

/**
 * A copy of a generated machine and its children, and the `migrate` that leads to it. With dice, states
 * get new keys and ids, or are put in a group, unless `isPinned` says no. Without, it only takes the
 * ids from the invokes that need none, so that XState makes them from their states' ids.
 */
function rewrite(original, { chance } = { chance: () => false }, isPinned = () => false) {
  const copies = new Map();
  const plans = [];

  function copy(logic) {
    if (!isMachine(logic)) return logic;
    if (copies.has(logic)) return copies.get(logic);
    const plan = new Map();
    const machine = plans.push(plan) - 1;
    // Guards and actions hold ids where they cannot be changed.
    const held = new Set();
    JSON.stringify(logic.config, function (key, part) {
      if (typeof part !== 'function') return isMachine(this[key]) ? undefined : part;
      held.add(part.to).add(part.guards?.[0].stateValue?.slice(1));
      return undefined;
    });
    const ids = new Map();
    for (const id of logic.idMap.keys()) if (!held.has(id) && chance(70)) ids.set(id, `${id}x`);
    const retarget = (transitions) =>
      transitions &&
      [transitions].flat().map((it) => {
        const id = ids.get(it.target?.slice(1));
        return id ? { ...it, target: `#${id}` } : it;
      });

    function copyState(config, path) {
      const state = { ...config, id: ids.get(config.id) ?? config.id };
      for (const part of ['on', 'after']) state[part] &&= mapValues(config[part], retarget);
      for (const part of ['always', 'onDone']) state[part] &&= retarget(config[part]);
      state.invoke &&= config.invoke.map((invoke) => ({
        ...invoke,
        id: held.has(invoke.id) ? invoke.id : undefined,
        src: copy(invoke.src),
        onDone: retarget(invoke.onDone),
        onError: retarget(invoke.onError),
        onSnapshot: retarget(invoke.onSnapshot),
      }));
      if (!config.states) return state;
      const keyOf = (key) => plan.get(`${path}${key}`)[0];
      state.states = {};
      for (const [key, child] of Object.entries(config.states)) {
        const free = !isPinned(`${path}${key}`);
        // Around a final state or a region, a group would change when its parent is done.
        const grouped = free && !child.type?.match(/final|history/) && config.initial && chance(25);
        const name = free && chance(50) ? `new${plan.size}` : key;
        plan.set(`${path}${key}`, grouped ? [`group${plan.size}`, name] : [name]);
        const copied = copyState(child, `${path}${key}.`);
        if (child.type === 'history') copied.target = keyOf(child.target);
        state.states[keyOf(key)] = grouped ? { initial: name, states: { [name]: copied } } : copied;
      }
      state.initial &&= keyOf(config.initial);
      return state;
    }

    const actors = mapValues(logic.implementations.actors, copy);
    const context = (args) => ({ ...logic.config.context(args), machine });
    const config = { ...copyState(logic.config, ''), context };
    copies.set(logic, createMachine(config, { ...logic.implementations, actors }));
    return copies.get(logic);
  }

  const move = (plan, value, path = '') =>
    Object.fromEntries(
      Object.entries(typeof value === 'string' ? { [value]: {} } : value).map(([key, inner]) => {
        const [outer, name] = plan.get(`${path}${key}`);
        const moved = move(plan, inner, `${path}${key}.`);
        return [outer, name ? { [name]: moved } : moved];
      }),
    );
  const migrate = ({ value, context, children = {} }) => ({
    value: move(plans[context.machine], value),
    context,
    children: mapValues(children, migrate),
  });
  return { machine: copy(original), migrate };
}

/** `migrate` cannot rename what a history state remembers, nor the order in which states were entered. */
function pinsOf({ nodes }) {
  const paths = [...nodes.values()].flatMap(({ order = [], history = {} }) => [
    ...order,
    ...Object.entries(history).flat(2),
  ]);
  return (path) => paths.some((it) => `${it}.`.startsWith(`${path}.`));
}

const effectsOf = ({ nodes }) =>
  [...nodes.values()].filter((it) => it.key).map(({ n, key }) => ({ n, key }));

/** Runs one machine with a deploy in the middle, which renames its states or changes nothing. */
async function run(seed, renames) {
  const { below, chance, pick } = dice(seed + 1e9);
  const log = [];
  let opened = [];
  const world = {
    fuel: 20,
    note: (...parts) => void log.push(show(parts)),
    open(kind, input, poke) {
      world.note('start', kind, input.tag);
      opened.push(poke);
      return () => (opened = opened.filter((other) => other !== poke));
    },
  };
  const original = generateMachine(seed, world);
  const [deployAt, outcome] = [2 + below(10), { log, carried: 0 }];
  let host;

  function deploy() {
    const before = readTree(host.saved);
    const waiting = host.inbox;
    const { machine, migrate } = renames
      ? rewrite(original, dice(seed + 2e9), pinsOf(before))
      : rewrite(original);
    const { tree } = host.deploy(machine, { version: 2, migrate });
    host.inbox.unshift(...waiting);
    const kept = effectsOf(readTree(host.saved)).filter(({ n }) => n <= before.count);
    outcome.newKeys = kept.filter(({ n, key }) => before.nodes.get(n).key !== key);
    outcome.carried = tree.status === 'active' ? kept.length + before.timers.length : 0;
  }

  async function act() {
    const choice = below(1000);
    const kind = pick(['send', 'send', 'poke', 'timer']);
    if (kind === 'send') host.send({ type: pick(eventTypes), value: choice });
    const poke = kind === 'poke' && opened[choice % opened.length];
    if (poke && poke(choice)) opened = opened.filter((other) => other !== poke);
    if (kind === 'timer') host.apply({ kind: 'timer', until: (host.clock.time += choice % 30) });
    for (let turn = 0; turn < 10; turn++) await Promise.resolve();
  }

  try {
    host = TestHost.start(rewrite(original).machine, { input: { n: seed % 1009 } });
    for (let step = 0; step < deployAt + 12 && host.tree.status === 'active'; step++) {
      world.fuel = 20;
      if (step === deployAt) deploy();
      else await act();
      // Now and then the deploy finds results in the inbox, and actions that are not acknowledged.
      if (step !== deployAt - 1 || chance(60)) {
        for (const { callback } of host.clock.timers.splice(0)) callback();
        for (const input of host.inbox.splice(0)) host.apply(host.codec.decode(input));
      }
      const { nodes, timers } = readTree(host.saved);
      const running = [...nodes.values()].filter(({ status }) => !status);
      world.note(
        step,
        running.map(({ n, attempt }) => [n, attempt]),
        timers.map(({ due, from }) => [due, from]),
        [host.snapshot.status, host.snapshot.context, host.emitted.splice(0)],
      );
    }
  } catch (error) {
    outcome.error = error.code ?? withoutIds(error);
    if (/unclear which|may now be|would drop/.test(error.message)) outcome.held = true;
  }
  host?.runner.stop();
  return outcome;
}

test(
  `renaming and regrouping states in mid-run changes no key, due time or outcome, in ${machines} random machines`,
  async () => {
    let [carried, held] = [0, 0];
    for (let seed = firstSeed; seed < firstSeed + machines; seed++) {
      const [unchanged, renamed] = [await run(seed, false), await run(seed, true)];
      // Twins that nothing tells apart may hold the actor, but never be confused.
      // An `always` that opens at the deploy and replaces an invoke holds both runs alike.
      if (renamed.held && !unchanged.held) {
        held++;
        continue;
      }
      expect({ seed, ...renamed }).toEqual({
        seed,
        ...unchanged,
        newKeys: unchanged.newKeys && [],
      });
      carried += renamed.carried;
    }
    expect(carried).toBeGreaterThan(machines);
    expect(held).toBeLessThan(machines / 5);
  },
  60_000 + machines * 500,
);
