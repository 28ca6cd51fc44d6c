import { assign, emit, fromPromise, setup } from 'xstate';
import { Codec } from '../codec/codec.js';
import { noRow, restoreTree } from './actor-state.js';
import { ActorType } from './actor-type.js';
import { entryFor } from './entries.js';
import { takeTurn } from './take-turn.js';

export const start = 1_000_000;
const address = { actor: 'order', key: 'a' };

const order = setup({
  actions: { ship() {} },
  actors: { charge: fromPromise(async () => {}) },
}).createMachine({
  context: { items: [] },
  initial: 'open',
  states: {
    open: {
      on: {
        add: { actions: assign({ items: ({ context, event }) => [...context.items, event.item] }) },
        announce: { actions: emit({ type: 'announced' }) },
        boom: { actions: assign(() => JSON.parse('{')) },
        hoard: { actions: assign({ items: () => [Symbol('cannot be stored')] }) },
        ship: { actions: 'ship' },
        pay: 'paying',
        wait: 'waiting',
      },
    },
    paying: { invoke: { src: 'charge', onDone: 'done' } },
    waiting: { after: { 500: 'done' } },
    done: { type: 'final' },
  },
});

const retry = { attempts: 3, retryBaseMs: 100, retryMaxMs: 100 };
const limits = { maxEventBytes: 10_000, maxSnapshotBytes: 10_000 };

/** An `order` with the row that these events have left, and without a database. */
export function orderAfter(events, { autoCreate = true, ...state } = {}) {
  const settings = { machine: order, autoCreate, version: 1, retry };
  const type = new ActorType('order', settings, { types: new Map(), codec: new Codec({}), limits });
  const port = { submit() {} };
  const common = { type, address, port, runsEffects: true, isAccountedFor: () => false };
  let row = noRow();
  const load = () => ({ ...common, row, tree: restoreTree(type, row, port) });
  for (const event of events) ({ row } = takeTurn(load(), [stored(event)], () => start));
  return { ...load(), ...state };
}

/** `event` is a type, or a type and an item, as in `add:tea`. */
export function entry(event, extras) {
  const [type, item] = event.split(':');
  const body = orderAfter([]).type.saveEvent({ type, ...(item && { item }) });
  return entryFor(address, 'event', body, extras);
}

let lastSeq = 0;

export const stored = (event, { duplicate = false, ...extras } = {}) => ({
  kind: 'stored',
  entry: { ...entry(event, extras), seq: ++lastSeq, duplicate, answer: null },
});

export const unstored = (event, extras) => ({ kind: 'unstored', entry: entry(event, extras) });
