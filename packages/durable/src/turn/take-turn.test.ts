import { inspectSaved } from '../machine/inspect-saved.js';
import { orderAfter, start, stored, unstored } from './actor.fixture.js';
import { takeTurn } from './take-turn.js';

const timer = { kind: 'timer' };

/** A result in few enough words for a table. */
function summarize(result) {
  const { row } = result;
  return {
    status: row.status,
    state: JSON.parse(row.state),
    items: row.snapshot && inspectSaved(row.snapshot).context.items,
    writes: row !== result.before,
    wakeAt: row.wakeAt,
    busy: row.busy,
    hold: row.hold,
    fault: row.fault && `${row.fault.kind} ${row.fault.name}`,
    taken: result.taken.length,
    consumed: result.consumed.length,
    receipts: result.receipts.map(({ id }) => id),
    assumesNew: result.assumes.newIds.map(({ id }) => id),
    assumesInbox: result.assumes.inboxLength,
    effects: result.effects.map(({ kind }) => kind).filter((kind) => kind !== 'commit'),
    replies: result.replies.map(
      ({ ticket, failure }) => `${ticket}: ${failure?.error.code ?? 'ok'}`,
    ),
    deadLetters: result.deadLetters.map(({ reason }) => reason),
    notices: result.notices.map(({ type }) => type),
    history: result.history.map(({ type }) => type),
    updates: result.updates.map((update) => update.emitted?.type ?? 'snapshot'),
  };
}

// prettier-ignore
test.each([
  {
    name: 'the first event creates the actor',
    inputs: [unstored('add:tea', { id: '1' })],
    result: { status: 'active', items: ['tea'], receipts: ['1'], consumed: 0 },
  },
  {
    name: 'many events are taken in order, and make one snapshot',
    inputs: [stored('add:a'), stored('add:b'), unstored('add:c')],
    result: { items: ['a', 'b', 'c'], taken: 3, consumed: 2, updates: ['snapshot'], history: [] },
  },
  {
    name: 'a watcher gets a snapshot for each step, in order with what is emitted',
    actor: { isWatched: true }, before: ['add:a'],
    inputs: [stored('add:b'), stored('announce')],
    result: { updates: ['snapshot', 'announced', 'snapshot'] },
  },
  {
    name: 'skipping the inbox assumes that it holds only what was consumed',
    actor: { knowsInbox: true },
    inputs: [stored('add:a'), unstored('add:b')],
    result: { assumesInbox: 1 },
  },
  {
    name: 'an id with a receipt, or taken earlier in the turn, is dropped',
    inputs: [stored('add:a', { id: '1' }), stored('add:b', { id: '1' }), stored('add:c', { id: '0', duplicate: true })],
    result: { items: ['a'], consumed: 3, receipts: ['1'] },
  },
  {
    name: 'an event that nothing takes spends its id, and is announced',
    before: ['add:a'],
    inputs: [stored('dance', { id: '1' })],
    result: { receipts: ['1'], notices: ['unhandled'], history: ['dance'] },
  },
  {
    name: 'a caller who waits on such an event is told, and keeps its id',
    before: ['add:a'],
    inputs: [unstored('dance', { id: '1', ticket: 't' })],
    result: { replies: ['t: EVENT_NOT_ACCEPTED'], receipts: [], assumesNew: ['1'] },
  },
  {
    name: 'an event for an actor that it may not create is a dead letter',
    actor: { autoCreate: false },
    inputs: [stored('add:a')],
    result: { status: 'absent', writes: false, consumed: 1, deadLetters: ['NOT_FOUND'] },
  },
  {
    name: 'a step that throws keeps its place, and only what came before it is stored',
    inputs: [stored('add:a'), stored('boom'), stored('add:b')],
    result: { items: ['a'], taken: 1, consumed: 1, fault: 'event boom', hold: null },
  },
  {
    name: 'the step that cannot be stored is found among many',
    inputs: [stored('add:a'), stored('hoard'), stored('announce')],
    result: { items: ['a'], taken: 1, fault: 'event hoard', updates: ['snapshot'] },
  },
  {
    name: 'a step that throws for a waiting caller fails that caller alone',
    inputs: [unstored('add:a', { ticket: 's' }), unstored('boom', { ticket: 't' })],
    result: { items: ['a'], taken: 2, fault: null, replies: ['s: ok', 't: STEP_FAILED'] },
  },
  {
    name: 'the last of its attempts suspends the actor',
    before: ['add:a', 'boom', 'boom'],
    inputs: [stored('boom')],
    result: { hold: 'suspended', fault: 'event boom', consumed: 0 },
  },
  {
    name: 'a try that passes ends the fault',
    actor: { isRetry: true }, before: ['add:a', 'boom', 'boom', 'boom'],
    inputs: [stored('add:b')],
    result: { items: ['a', 'b'], hold: null, fault: null },
  },
  {
    name: 'an action is returned and not run',
    inputs: [stored('ship')],
    result: { effects: ['act'], busy: true },
  },
  {
    name: 'so is an invoke',
    inputs: [stored('pay')],
    result: { state: 'paying', effects: ['start'], busy: true },
  },
  {
    name: 'recovery starts an unfinished invoke again',
    before: ['pay'],
    inputs: [{ kind: 'recover' }],
    result: { effects: ['start'] },
  },
  {
    name: 'unless it is known to run',
    actor: { isAccountedFor: () => true }, before: ['pay'],
    inputs: [{ kind: 'recover' }],
    result: { effects: [], busy: true },
  },
  {
    name: 'a timer does not fire early',
    before: ['wait'], now: start + 499,
    inputs: [timer],
    result: { state: 'waiting', wakeAt: start + 500 },
  },
  {
    name: 'a timer fires when it is due',
    before: ['wait'], now: start + 500,
    inputs: [timer],
    result: { status: 'done', wakeAt: null, history: ['(timer)'] },
  },
])('$name', ({ before = [], actor, inputs, now = start, result }) => {
  const state = orderAfter(before, actor);
  const row = structuredClone(state.row);
  expect(summarize(takeTurn(state, inputs, () => now))).toMatchObject(result);
  expect(state.row).toEqual(row);
});

test('slow steps end a turn early, and it then assumes nothing of the inbox', () => {
  let now = start;
  const inputs = [stored('add:a'), stored('add:b')];
  const result = takeTurn(orderAfter([], { knowsInbox: true }), inputs, () => (now += 1000));
  expect(summarize(result)).toMatchObject({ items: ['a'], taken: 1, assumesInbox: undefined });
});

test('a snapshot that cannot be restored after a step has thrown suspends the actor, and stays', () => {
  const actor = orderAfter(['add:a']);
  actor.row.snapshot = actor.row.snapshot.replace('"open"', '"gone"');
  const result = takeTurn(actor, [stored('add:b'), unstored('boom')], () => start);
  expect(result).toMatchObject({ taken: [], consumed: [], tree: undefined });
  expect(result.row).toMatchObject({
    snapshot: actor.row.snapshot,
    hold: 'suspended',
    fault: { kind: 'snapshot' },
  });
});
