import assert from 'node:assert/strict';
import { trialMs } from './releases.js';

// The promises of docs/changing-a-machine.md, for seeds with the `deploy` trouble. The checks in
// promises.js cover orders too: that their events apply once and in order, and that none stays held.

/** The orders that began with this event, as they are at the end. */
const ordersAfter = (type, { firstEvents }, stored) =>
  Object.keys(firstEvents)
    .filter((key) => firstEvents[key] === type)
    .map((key) => ({ ...stored[key].order, key }));

export const deployPromises = {
  'the newest code hosts, though an old replica restarts'({ deploy }) {
    for (const { key, steppedBy } of deploy.hosting)
      assert.equal(steppedBy, deploy.last.number, `release ${steppedBy} stepped ${key}`);
  },

  'no event that the newest code takes is consumed as unhandled'({ sends }, stored) {
    for (const { key, n, resolvedAt, refused } of sends.filter(({ type }) => type === 'tip')) {
      assert.notEqual(refused, 'EVENT_NOT_ACCEPTED', `${key} turned down the tip ${n}`);
      assert(!resolvedAt || stored[key].order.seen.includes(n), `${key} ignored the tip ${n}`);
    }
  },

  'a charge keeps its idempotency key through a rename'({ deploy, witnessed }, stored) {
    for (const { key } of ordersAfter('pay', deploy, stored)) {
      const charges = witnessed.charge.filter((charge) => charge.key === key);
      const { size } = new Set(charges.map(({ idempotencyKey }) => idempotencyKey));
      assert.equal(size, 1, `${key} was charged under ${size} keys`);
    }
  },

  'a timer keeps its due time through a rename'({ deploy }, stored) {
    for (const { key, triedAt, endedAt } of ordersAfter('try', deploy, stored)) {
      const times = deploy.dueTimes.filter((it) => it.key === key).map(({ dueAt }) => dueAt);
      for (const dueAt of times) {
        assert.equal(dueAt, times[0], `the trial of ${key} moved by ${dueAt - times[0]} ms`);
        assert(dueAt <= triedAt + trialMs, `the trial of ${key} was made longer`);
        assert(endedAt >= dueAt, `the trial of ${key} ended early, or never`);
      }
    }
  },

  'parked actors get a new timer and a new invoke'({ deploy }, stored) {
    if (!deploy.last.has.includes('waits')) return;
    for (const { key, reminded, audited } of ordersAfter('note', deploy, stored)) {
      assert(reminded, `${key} never got the timer`);
      assert(audited, `${key} never got the invoke`);
    }
  },

  'after a roll-back, actors that nobody can run show as suspended'({ deploy: { hidden } }) {
    assert(hidden.length === 0, `health() or list() did not show ${hidden.join(', ')}`);
  },

  'after the last roll-forward, every order finishes'({ deploy }, stored) {
    for (const [type, end] of Object.entries({ pay: 'paid', try: 'expired' }))
      for (const { key, state } of ordersAfter(type, deploy, stored))
        assert.equal(state, end, `${key} is still in ${state}`);
  },
};
