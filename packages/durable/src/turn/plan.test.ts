import { entry, orderAfter, stored } from './actor.fixture.js';
import { planTurn } from './plan.js';

const found = {
  readiness: 'ready',
  seeksWork: true,
  waiting: [stored('add:a').entry, stored('add:b').entry],
  reports: [],
  submitted: [entry('add:c')],
  maySkipInbox: true,
};
const faulted = ['add:a', 'boom'];
const sentAtOnce = [{ ...entry('add:c'), seq: -1 }];

// prettier-ignore
test.each([
  ['the inbox goes before what skips it', [], {}, 'stored stored unstored'],
  ['timers fire behind the inbox', [], { timersDue: true }, 'stored stored timer unstored'],
  ['nothing skips an inbox that may hold more', [], { maySkipInbox: false }, 'stored stored'],
  ['what an effect sent at once goes ahead of both', [], { submitted: sentAtOnce, timersDue: true }, 'unstored'],
  ['housekeeping goes first', [], { acknowledgement: entry('x'), needsRecovery: true }, 'acknowledgement recover stored stored unstored'],
  ['a suspect takes one step', [], { oneStep: true }, 'stored'],
  ['a blocked actor takes nothing', [], { readiness: 'blocked', needsRecovery: true }, ''],
  ['a fault waits out its backoff', faulted, { readiness: 'backingOff' }, ''],
  ['a fault that is due is tried alone', faulted, { readiness: 'retryDue' }, 'stored'],
  ['but not by a process that is stopping', faulted, { readiness: 'retryDue', seeksWork: false }, ''],
])('%s', (_, before, more, expected) => {
  const { inputs } = planTurn(orderAfter(before), { ...found, ...more });
  const kinds = inputs.map(({ kind }) => kind).join(' ');
  expect(kinds.replace(/(timer )+/, 'timer ')).toBe(expected);
});

test('a turn of one step assumes nothing of the inbox that it leaves', () => {
  const knowsInbox = (waiting) =>
    planTurn(orderAfter([]), { ...found, oneStep: true, waiting }).knowsInbox;
  expect([knowsInbox(found.waiting), knowsInbox(found.waiting.slice(1))]).toEqual([false, true]);
});
