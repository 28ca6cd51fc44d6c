import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pg from 'pg';
import { assign, setup } from 'xstate';
import { sendToActor } from 'xstate-serverconn';
import { fold } from '../../test/support/counter.js';
import { inFlight, secondsOf } from '../harness/load.js';
import { startProcess } from '../harness/process.js';
import { counter, family } from '../systems/machines.js';
import { countersOf, open as openCounters } from '../systems/serverconn.js';
import { eventsRound, stepRound } from './rounds.js';

const hosting = async (rig, machine, options) =>
  countersOf((await rig.runtime({ actors: { counter: machine }, ...options })).actors.counter);

export const sendWithoutHosting = {
  usual: 1000,
  of: 'events',
  async prepare(rig, count) {
    rig.own(await startProcess('systems/serverconn.js', rig.settings));
    return eventsRound(rig, await hosting(rig, counter, { host: false }), { count });
  },
};

export const sendInTransaction = {
  usual: 100,
  of: 'events in one transaction',
  async prepare(rig, count) {
    const actors = (await rig.runtime({ actors: { counter } })).actors.counter;
    const system = countersOf(actors);
    const ledger = rig.ledger(system);
    const transaction = new pg.Client(rig.settings.database);
    await transaction.connect();
    rig.atEnd(() => transaction.end());
    return () =>
      secondsOf(async () => {
        await transaction.query('begin');
        await inFlight(count, 1, (index) => {
          const { key, n, id } = ledger.next(`key-${index % 100}`);
          return actors.get(key).send({ type: 'add', n }, { id, transaction });
        });
        await transaction.query('commit');
        await ledger.settle(system);
      });
  },
};

export const coldActors = {
  usual: 1000,
  of: 'actors loaded',
  async prepare(rig, count) {
    let system = await openCounters(rig.settings);
    rig.atEnd(() => system.close());
    const ledger = rig.ledger({
      send: (event) => system.send(event),
      settle: (counts) => system.settle(counts),
      read: (key) => system.read(key),
    });
    const touchAll = () =>
      inFlight(count, 64, (index) => system.apply(ledger.next(`key-${index}`)));
    await touchAll();
    return async () => {
      await system.close();
      system = await openCounters(rig.settings);
      return secondsOf(touchAll);
    };
  },
};

export const largeContext = {
  usual: 10,
  of: 'KB of context in a step',
  prepare: async (rig, contextKb) =>
    stepRound(rig, await hosting(rig, family({ children: 1, contextKb }))),
};

export const largeEvent = {
  usual: 100,
  of: 'KB in an event',
  async prepare(rig, kilobytes) {
    const actors = (await rig.runtime({ actors: { counter } })).actors.counter;
    const padding = new Uint8Array(randomBytes(kilobytes * 1000));
    const apply = ({ key, n, id }) => actors.get(key).apply({ type: 'add', n, padding }, { id });
    return stepRound(rig, { ...countersOf(actors), apply });
  },
};

export const childMachines = {
  usual: 10,
  of: 'children in a step',
  prepare: async (rig, children) =>
    stepRound(rig, await hosting(rig, family({ children, contextKb: 0 }))),
};

/** Counts an event only when the timer that it set has fired. */
const hesitant = setup({}).createMachine({
  context: { count: 0, hash: 0, n: 0 },
  initial: 'idle',
  states: {
    idle: { on: { add: { target: 'waiting', actions: assign({ n: ({ event }) => event.n }) } } },
    waiting: {
      after: {
        1: {
          target: 'idle',
          actions: assign(({ context: { count, hash, n } }) => ({
            count: count + 1,
            hash: fold(hash, n),
          })),
        },
      },
    },
  },
});

export const timers = {
  usual: 1000,
  of: 'timers set and fired',
  prepare: async (rig, count) =>
    eventsRound(rig, await hosting(rig, hesitant), { count, keys: count }),
};

/** Both sizes are past the actors that stay in memory, where `timers` crosses that line. */
export const coldTimers = { ...timers, usual: 10_000 };

const relay = setup({}).createMachine({
  context: ({ input }) => ({ key: input.key }),
  on: {
    add: {
      actions: sendToActor(
        'counter',
        ({ context }) => context.key,
        ({ event }) => event,
      ),
    },
  },
});

export const actorToActor = {
  usual: 1000,
  of: 'events passed on by sendToActor',
  async prepare(rig, count) {
    const { actors } = await rig.runtime({ actors: { relay, counter } });
    const system = { ...countersOf(actors.counter), send: countersOf(actors.relay).send };
    return eventsRound(rig, system, { count });
  },
};

export const embedded = {
  usual: 500,
  of: 'events on the embedded database',
  async prepare(rig, count) {
    const directory = mkdtempSync(join(tmpdir(), 'serverconn-bench-'));
    rig.atEnd(() => rmSync(directory, { recursive: true, force: true }));
    return eventsRound(rig, await hosting(rig, counter, { database: { directory } }), { count });
  },
};
