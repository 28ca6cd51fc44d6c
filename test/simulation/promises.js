import assert from 'node:assert/strict';
import { killerKey } from './application.js';

// One check for each promise of docs/guarantees.md. `history` is what was sent, acknowledged and
// witnessed; `stored` is each key's contexts at the end. Equal payloads carry the number zero.
// `history.wiped` is empty unless the edge was restored, and is the only excuse for a missing event.

const numbered = (list) => list.filter((n) => n !== 0);
const checked = (facts) => facts.filter(({ key }) => key !== killerKey);
const each = (stored, check) =>
  Object.entries(stored).forEach(([key, actors]) => check(actors, key));

/** The numbers of a key's events that a restore of the edge took, and that it was not given again. */
const lostInRestore = ({ wiped }, key) =>
  wiped.filter((event) => event.key === key && !event.cameAgain).map(({ n }) => n);

/** The same, if the key's sends go through the edge before any actor has seen them. */
const lostSends = (history, stored, key) => (stored[key].source ? [] : lostInRestore(history, key));

/** `arrived` is `sent`, in its order, but for gaps that `mayLack` has an entry for. */
function assertArrived(sent, arrived, mayLack, complaint) {
  const excuses = [...mayLack];
  let next = 0;
  for (const n of sent) {
    if (arrived[next] === n) next++;
    else if (excuses.includes(n)) excuses.splice(excuses.indexOf(n), 1);
    else assert.fail(`${complaint} at ${n}: sent ${sent.join()}, got ${arrived.join()}`);
  }
  assert.deepEqual(arrived.slice(next), [], `${complaint} at its end`);
}

const nameOf = (place, { key, n, position = n }) => `the ${place} ${position} of ${key}`;

/** The sends for a key, with the list that they end up in. Direct ones go straight to the server. */
const eachStream = ({ sends }, stored, check) =>
  each(stored, ({ source, sink }, key) =>
    check(
      sends.filter((send) => send.key === key),
      (source ?? sink).seen,
      key,
    ),
  );

export const promises = {
  'an acknowledged event is applied, and none twice'(history, stored) {
    eachStream(history, stored, (sends, seen, key) => {
      for (const n of numbered(seen)) {
        assert.equal(seen.indexOf(n), seen.lastIndexOf(n), `${key} applied ${n} twice`);
        assert(
          sends.some((send) => send.n === n),
          `${key} applied ${n}, which was not sent to it`,
        );
      }
      const lost = lostSends(history, stored, key);
      for (const { n, resolvedAt } of sends)
        assert(
          resolvedAt === undefined || seen.includes(n) || lost.includes(n),
          `${key} lost ${n}`,
        );
      for (const { n, refused, repeat } of sends)
        assert(
          !refused || repeat || n === 0 || !seen.includes(n),
          `${key} applied ${n}, though its sender was told ${refused}`,
        );
    });
  },

  'events keep the order of their sends'(history, stored) {
    eachStream(history, stored, (sends, seen, key) => {
      // Where a restore took the first send, the caller's repeat is what arrives, and so comes later.
      const mayBeLate = ({ n }) =>
        !stored[key].source &&
        history.wiped.some((event) => event.key === key && event.n === n) &&
        sends.some((send) => send.n === n && send.repeat);
      const firsts = sends.filter(({ n, repeat }) => n !== 0 && !repeat && seen.includes(n));
      for (const a of firsts.filter((send) => !mayBeLate(send))) {
        for (const b of firsts) {
          const ordered =
            a.resolvedAt < b.begunAt || (a.process === b.process && a.begunAt < b.begunAt);
          assert(
            !ordered || seen.indexOf(a.n) < seen.indexOf(b.n),
            `on ${key}, ${b.n} overtook ${a.n}`,
          );
        }
      }
    });
  },

  'what a machine sends arrives once and in order'(history, stored) {
    each(stored, ({ source, sink, mirror }, key) => {
      if (source)
        assertArrived(
          source.seen,
          sink.seen,
          lostInRestore(history, key),
          `the server's ${key} differs from the client's`,
        );
      if (mirror) assert.deepEqual(mirror.seen, sink.seen, `the mirror of ${key} differs`);
    });
  },

  'equal payloads are separate events'(history, stored) {
    eachStream(history, stored, (sends, seen, key) => {
      const equal = sends.filter(({ n }) => n === 0);
      const applied = seen.length - numbered(seen).length;
      const acknowledged = equal.filter(({ resolvedAt }) => resolvedAt !== undefined).length;
      const lost = lostSends(history, stored, key).filter((n) => n === 0).length;
      assert(
        acknowledged - lost <= applied,
        `${key} lost ${acknowledged - applied} of ${acknowledged}`,
      );
      assert(applied <= equal.length, `${key} applied ${applied} of ${equal.length}`);
    });
  },

  'nothing escapes from a step that did not commit'({ witnessed }, stored) {
    for (const { key, n, position } of checked([...witnessed.action, ...witnessed.emitted])) {
      assert.equal(stored[key].source.seen[position - 1], n, `${key} showed ${n} at ${position}`);
    }
    for (const { key, seen } of witnessed.snapshot)
      assert.deepEqual(stored[key].source.seen.slice(0, seen.length), seen);
    for (const { key, n } of checked(witnessed.invoke)) assert(stored[key].source.seen.includes(n));
  },

  'a paused actor takes no step'({ pauses }) {
    for (const { key, before, after } of pauses)
      assert.deepEqual(after, before, `${key} moved while it was paused`);
  },

  'timers fire once and never early, and durable calls are answered once'({ sends }, stored) {
    each(stored, ({ source, sink }, key) => {
      if (!source) return;
      const expected = new Set(
        sends
          .filter(
            (send) => send.key === key && send.napMs !== undefined && source.seen.includes(send.n),
          )
          .map(({ n }) => n),
      );
      assert.deepEqual(
        source.errands.map(({ n }) => n).sort((a, b) => a - b),
        [...expected],
        `the errands of ${key}`,
      );
      assert.equal(sink.asked.length, expected.size, `the requests for ${key}`);
      for (const { n, napMs, sleptAt, wokeAt, position } of source.errands) {
        assert(wokeAt >= sleptAt + napMs, `the timer of ${n} fired early`);
        assert.equal(sink.asked[position - 1], n, `${n} got another's answer`);
      }
    });
  },

  'actions and invokes run at least once, under one key'({ witnessed }, stored) {
    each(stored, ({ source }, key) => {
      const noted = new Set(
        witnessed.action.filter((action) => action.key === key).map(({ position }) => position),
      );
      assert.deepEqual(
        [...noted],
        source?.seen.map((_, index) => index + 1) ?? [],
        `the actions of ${key}`,
      );
      for (const { n } of source?.errands ?? [])
        assert(
          witnessed.invoke.some((invoke) => invoke.n === n),
          `the invoke of ${n} never ran`,
        );
    });
    const keys = new Map();
    for (const { idempotencyKey, ...attempt } of witnessed.attempt) {
      const effect = nameOf(attempt.place, attempt);
      assert.equal(keys.get(effect) ?? idempotencyKey, idempotencyKey, `${effect} changed its key`);
      keys.set(effect, idempotencyKey);
    }
    assert.equal(new Set(keys.values()).size, keys.size, 'two effects shared a key');
  },

  'an effect that has succeeded runs again only after losing its process'({ witnessed }) {
    for (const place of ['action', 'invoke', 'handler']) {
      const ranIn = new Map();
      for (const run of witnessed[place]) {
        const effect = nameOf(place, run);
        const earlier = ranIn.get(effect);
        assert(!earlier || earlier.dead || earlier.evicted, `${effect} ran twice`);
        ranIn.set(effect, run.process);
      }
    }
  },

  'calls are answered, and a handler runs again only after losing its process'({
    calls,
    witnessed,
  }) {
    for (const { name, process, greeting, failure } of calls) {
      assert(
        greeting
          ? greeting === `Hello, ${name}`
          : process.dead && (!failure || failure === process.startError),
        `the call ${name} ended with ${greeting ?? failure}`,
      );
      const runs = witnessed.greeting.filter((run) => run.name === name);
      for (const run of runs.slice(0, -1))
        assert(run.process.dead || run.process.evicted, `${name} ran twice`);
    }
  },

  'slow code holds the event loop for at most 50 ms beyond one step'({ processes }) {
    for (const { name, computed } of processes) {
      for (const times of computed.values()) {
        const beyondMs = times.reduce((sum, ms) => sum + ms) - Math.max(...times);
        assert(beyondMs <= 50, `${name} did not yield between ${times.join(', ')} ms`);
      }
    }
  },

  'nobody is evicted for being busy'({ witnessed }) {
    for (const { process, excused } of witnessed.eviction)
      assert(excused, `${process.name} was evicted, though nothing had cut it off`);
  },

  'what kills its process is held and named within five deaths'(history) {
    const { killer, held } = history;
    if (!killer || (killer.deaths === 0 && lostInRestore(history, killerKey).length > 0)) return;
    const { actor, named, deaths, mayFinish } = killer;
    assert(deaths <= 5, `it caused ${deaths} deaths`);
    const row = held.find((row) => row.actor === actor && row.key === killerKey);
    assert(row ? row.error.includes(named) : mayFinish, `${named} is not named: ${row?.error}`);
  },

  'nothing else is ever held'({ killer, held, witnessed }) {
    for (const { actor, key } of [...witnessed.held, ...held])
      assert(actor === killer?.actor && key === killerKey, `${actor} ${key} was held`);
  },

  "one actor's trouble does not stop its neighbours"({ probes }) {
    for (const { process, tookMs } of probes)
      assert(tookMs <= 5000, `${process.name} waited ${tookMs} ms for a bystander`);
  },

  'a process is not ready while nothing can be committed, and says why'({ whileFull }) {
    for (const { process, ready, problems, calm } of whileFull) {
      assert(!ready, `${process.name} was ready`);
      // The storm's own errors may have come since.
      if (calm) assert.match(problems.join(), /No space left/);
    }
  },

  'the host process is neither crashed nor kept alive'({ uncaught, timersLeft }) {
    assert.deepEqual(uncaught, []);
    assert.equal(timersLeft, 0, 'timers were left after stop');
  },
};
