import assert from 'node:assert/strict';

// One check for each promise of docs/guarantees.md. `history` is what was sent, acknowledged and
// witnessed; `stored` is each key's contexts at the end. Equal payloads carry the number zero.

const numbered = (list) => list.filter((n) => n !== 0);
const each = (stored, check) =>
  Object.entries(stored).forEach(([key, actors]) => check(actors, key));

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
      for (const { n, resolvedAt } of sends)
        assert(resolvedAt === undefined || seen.includes(n), `${key} lost ${n}`);
    });
  },

  'events keep the order of their sends'(history, stored) {
    eachStream(history, stored, (sends, seen, key) => {
      const firsts = sends.filter(({ n, repeat }) => n !== 0 && !repeat && seen.includes(n));
      for (const a of firsts) {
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

  'what a machine sends arrives once and in order'(_, stored) {
    each(stored, ({ source, sink, mirror }, key) => {
      if (source)
        assert.deepEqual(sink.seen, source.seen, `the server's ${key} differs from the client's`);
      assert.deepEqual(mirror.seen, sink.seen, `the mirror of ${key} differs`);
    });
  },

  'equal payloads are separate events'(history, stored) {
    eachStream(history, stored, (sends, seen, key) => {
      const equal = sends.filter(({ n }) => n === 0);
      const applied = seen.length - numbered(seen).length;
      const acknowledged = equal.filter(({ resolvedAt }) => resolvedAt !== undefined).length;
      assert(acknowledged <= applied, `${key} lost ${acknowledged - applied} of ${acknowledged}`);
      assert(applied <= equal.length, `${key} applied ${applied} of ${equal.length}`);
    });
  },

  'nothing escapes from a step that did not commit'({ witnessed }, stored) {
    for (const { key, n, position } of [...witnessed.action, ...witnessed.emitted]) {
      assert.equal(stored[key].source.seen[position - 1], n, `${key} showed ${n} at ${position}`);
    }
    for (const { key, seen } of witnessed.snapshot)
      assert.deepEqual(stored[key].source.seen.slice(0, seen.length), seen);
    for (const { key, n } of witnessed.invoke) assert(stored[key].source.seen.includes(n));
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
      for (const { n } of source?.errands ?? []) {
        assert.equal(
          new Set(
            witnessed.invoke
              .filter((invoke) => invoke.n === n)
              .map(({ idempotencyKey }) => idempotencyKey),
          ).size,
          1,
        );
      }
    });
  },

  'calls are answered, and a handler runs again only after losing its process'({
    calls,
    witnessed,
  }) {
    for (const { name, process, greeting } of calls) {
      assert(
        greeting === `Hello, ${name}` || (greeting === undefined && process.dead),
        `the call ${name} ended with ${greeting}`,
      );
      const runs = witnessed.handler.filter((run) => run.name === name);
      for (const run of runs.slice(0, -1))
        assert(run.process.dead || run.process.evicted, `${name} ran twice`);
    }
  },

  'the host process is neither crashed nor kept alive'({ uncaught, timersLeft }) {
    assert.deepEqual(uncaught, []);
    assert.equal(timersLeft, 0, 'timers were left after stop');
  },
};
