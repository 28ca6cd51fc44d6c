import assert from 'node:assert/strict';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { bystanderKey } from './application.js';
import { deployPromises } from './deploy-promises.js';
import { playersIn } from './players.js';
import { promises } from './promises.js';
import { below, chance, seedEverything, weighted } from './random.js';
import { readContexts, readHeld, readPaused, unfinishedWork } from './stored.js';
import { troubles } from './troubles/index.js';
import { World } from './world.js';

const moves = 50;
const pollMs = 2500;
/** How long the work may take, once the storm and every trouble have passed. */
const healingMs = 300_000;
const ignore = () => {};

const pass = ({ stage }, ms) => stage.run(stage.clock.now() + ms);

const beforeBoot = -1;

/** Picks this seed's troubles. Returns a function that begins those that are due at a move. */
function planTroubles(world, players, history, wanted) {
  // Some begin only as the storm ends, when nothing else can excuse what follows.
  const planned = Object.entries(troubles)
    .filter(([name, { share }]) => chance(share) || name in wanted)
    .map(([name, { begin, early }]) => ({
      name,
      begin,
      move: early ? beforeBoot : Math.min(moves, below(moves * 1.3)),
    }));
  return (now) => {
    for (const { name, begin, move } of planned)
      if (move === now) world.troubles.push(begin({ world, players, history, ...wanted[name] }));
  };
}

async function storm(world, players, beginTroubles) {
  world.stormy = true;
  for (let move = 0; move < moves; move++) {
    beginTroubles(move);
    players[
      weighted({
        send: 30,
        sendEqual: 4,
        repeat: 6,
        call: 10,
        pause: 3,
        crash: 5,
        boot: 10,
        deploy: 2,
        freeze: 3,
        cutLinks: 2,
        cutSessions: 3,
      })
    ]();
    // Mostly the next move comes in the middle of the work that this one began.
    if (chance(0.6)) for (let turns = below(25); turns > 0; turns--) await nextTurn();
    else await pass(world, chance(0.05) ? 6000 : below(400));
  }

  world.stormy = false;
  world.note('the storm ends');
  for (const { process } of world.slots) process.thaw();
  beginTroubles(moves);
}

/** Times a step of an actor that is in no trouble, from each process that could ask for one. */
function probeBystander(world, players, history) {
  for (const slot of world.awake('client', 'web')) {
    const began = world.now();
    const probe = { process: slot.process, tookMs: Infinity };
    history.probes.push(probe);
    const { settled } = players.sendFrom(slot, { key: bystanderKey, by: 'apply' });
    void settled.then(() => (probe.tookMs = world.now() - began));
  }
}

/** Restarts what dies, as a supervisor would, and waits. Returns the work that never finished. */
async function heal(world, players, history) {
  const calmAt = world.now();
  const endsAt = Math.max(calmAt, ...world.troubles.map((trouble) => trouble.endsAt ?? 0));
  const allStopped = () =>
    world.troubles.some(
      ({ stopsAll, endsAt = Infinity }) => stopsAll && world.now() < endsAt + pollMs,
    );
  for (let round = 1; ; round++) {
    for (const slot of world.slots) if (slot.process.dead) world.boot(slot);
    for (const trouble of world.troubles) trouble.poll?.();
    if (round % 8 === 2 && world.troubles.length > 0 && !allStopped())
      probeBystander(world, players, history);
    await pass(world, pollMs);
    // An operator whose process died leaves an actor paused.
    for (const { key } of history.operator ? [] : await readPaused(world))
      world.awake('web')[0]?.runtime.actors.source.get(key).resume().catch(ignore);
    if (world.now() < endsAt) continue;
    const unfinished = [...(await unfinishedWork(world)), ...unanswered(history)];
    if (world.troubles.some(({ underWay }) => underWay)) unfinished.push('a trouble');
    for (const { process } of world.slots)
      if (process.dead || process.frozen) unfinished.push(`the restart of ${process.name}`);
    if (unfinished.length === 0) unfinished.push(...(await unready(world)));
    if (unfinished.length === 0 || world.now() > endsAt + healingMs) return unfinished;
  }
}

async function unready(world) {
  const healths = world.awake('client', 'web', 'server').map(({ runtime }) => runtime.health());
  return (await Promise.all(healths)).flatMap(({ ready, problems }) => (ready ? [] : problems));
}

function unanswered({ calls, sends }) {
  return [
    ...calls
      .filter(({ greeting, failure, process }) => !greeting && !failure && !process.dead)
      .map(({ name }) => `call ${name}`),
    ...sends
      .filter(({ resolvedAt, refused, process }) => !resolvedAt && !refused && !process.dead)
      .map(({ n }) => `send ${n}`),
  ];
}

/** Storms, heals, waits for the work to finish, and checks every promise. */
export async function simulate(stage, seed, options) {
  seedEverything(seed);
  const world = new World(stage, options);
  const { witnessed, processes } = world;
  const history = {
    sends: [],
    calls: [],
    pauses: [],
    probes: [],
    whileFull: [],
    wiped: [],
    uncaught: [],
    witnessed,
    processes,
  };
  const onUncaught = (error) => history.uncaught.push(error);
  process.on('unhandledRejection', onUncaught).on('uncaughtException', onUncaught);

  const players = playersIn(world, history);
  const beginTroubles = planTroubles(world, players, history, options.with);
  beginTroubles(beforeBoot);
  for (const slot of world.slots) world.boot(slot);
  await pass(world, below(800));
  await storm(world, players, beginTroubles);
  const unfinished = await heal(world, players, history);
  world.note('the work ends');
  const stored = await readContexts(world, Object.keys(history.deploy?.firstEvents ?? {}));
  history.held = await readHeld(world);
  history.timersLeft = await world.shutDown();
  for (const trouble of world.troubles) await trouble.finish?.();
  process.off('unhandledRejection', onUncaught).off('uncaughtException', onUncaught);

  const checks = {
    'the work finishes': () => assert.deepEqual(unfinished, []),
    ...promises,
    ...(history.deploy && deployPromises),
  };
  const broken = Object.entries(checks).flatMap(([promise, check]) => {
    try {
      check(history, stored);
      return [];
    } catch (error) {
      return [{ promise, message: error.message }];
    }
  });
  return {
    broken,
    trace: [...world.trace, JSON.stringify(Object.values(stored).map(({ sink }) => sink))],
  };
}
