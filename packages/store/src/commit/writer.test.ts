import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { Conflict } from '#durable/storage';
import fc from 'fast-check';
import { upTo } from '../../../../test/support/counter.js';
import { freshStorage } from '../../../../test/support/database.js';
import { connectionLost } from '../database/errors.js';
import { openDatabase } from '../database/open-database.js';
import { Store } from '../store.js';

const { database: source, schema } = freshStorage();
const logger = { debug() {}, info() {}, warn() {}, error() {} };
const database = openDatabase(source, { logger });
/** With no time passing, two groups always pay. */
const clock = {
  now: () => 0,
  setTimeout: (run, ms) => setTimeout(() => run(), ms / 25),
  clearTimeout,
};

/** What befalls the next commits, and what befell one while a second was on its way. */
let fates = [];
const metWhileOverlapping = new Set();

function faulty(session) {
  let inFlight = 0;
  async function query(statement) {
    if (!statement.text.includes('with writer as')) return session.query(statement);
    let fate = fates.shift();
    const place = inFlight++ === 0 ? 'leader' : 'follower';
    if (fate === 'rewound') {
      await database.query({ text: `update ${schema}.members set commits = 0` });
      throw connectionLost();
    }
    const [outcome] = await Promise.allSettled([fate === 'lost' ? null : session.query(statement)]);
    await yieldToEventLoop();
    if (outcome.reason?.code === 'SC002') fate ??= 'conflict';
    if (fate && (inFlight > 1 || place === 'follower')) metWhileOverlapping.add(`${place} ${fate}`);
    inFlight--;
    if (fate === 'lost' || fate === 'answer lost') throw connectionLost();
    if (outcome.reason) throw outcome.reason;
    return outcome.value;
  }
  return { ...session, query };
}

const store = new Store(
  {
    query: (statement) => database.query(statement),
    script: (text) => database.script(text),
    connect: async () => faulty(await database.connect()),
    close: async () => {},
  },
  schema,
  clock,
  logger,
);

beforeAll(() => store.open(async () => {}));
afterAll(async () => {
  await store.close();
  await database.close();
});

test('commits that overlap land once and in order, whatever befalls either', async () => {
  const fate = fc.constantFrom(undefined, undefined, 'lost', 'answer lost');
  const oddOnes = fc.uniqueArray(fc.nat(199), { maxLength: 4 });
  let run = 0;
  const property = fc.asyncProperty(
    fc.array(fate, { maxLength: 8 }),
    oddOnes,
    oddOnes,
    async (script, stale, bad) => {
      fates = [...script];
      const key = String(run++);
      const entry = { queue: 'q', key, kind: 'event', sender: '', id: null, ticket: null };
      const outcomes = [];
      let next = 0;
      const produce = async () => {
        for (let n = next++; n < 200; n = next++) {
          outcomes[n] = await store.writer
            .commit({
              appended: [{ ...entry, body: bad.includes(n) ? null : String(n), meta: null }],
              consumed: stale.includes(n) && !bad.includes(n) ? [{ ...entry, seq: 0 }] : [],
            })
            .then(
              () => 'landed',
              (error) => (error instanceof Conflict ? 'stale' : error.code),
            );
        }
      };
      await Promise.all(upTo(40).map(produce));

      const expected = upTo(200).map((n) =>
        bad.includes(n) ? 'COMMIT_FAILED' : stale.includes(n) ? 'stale' : 'landed',
      );
      expect(outcomes).toEqual(expected);
      const rows = await database.query({
        text: `select body from ${schema}.inbox where key = $1 order by seq`,
        values: [key],
      });
      expect(rows.map(({ body }) => Number(body))).toEqual(
        upTo(200).filter((n) => expected[n] === 'landed'),
      );
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 40 });
  expect(metWhileOverlapping).toEqual(
    new Set(
      ['follower', 'leader'].flatMap((place) =>
        ['answer lost', 'conflict', 'lost'].map((what) => `${place} ${what}`),
      ),
    ),
  );
});

test('a database that has lost commits fails those that were sent to it, and no later one', async () => {
  const commitMany = () =>
    Promise.all(
      upTo(40).map(() =>
        store.writer.commit({}).then(
          () => 'landed',
          ({ code, outcome }) => `${code} ${outcome}`,
        ),
      ),
    );
  fates = [];
  await commitMany();
  const { epoch } = store.membership;
  const { ended } = await store.membership.session();
  // As when the look at the leases is backing off. Otherwise it holds the later ones back.
  store.writer.borrow = async () => {};
  fates = ['rewound'];
  const [inFlight, later] = await Promise.all([commitMany(), ended.then(commitMany)]);
  delete store.writer.borrow;

  expect(new Set(inFlight)).toEqual(new Set(['DATABASE_REWOUND unknown']));
  expect(new Set(later)).toEqual(new Set(['landed']));
  expect(store.membership.epoch).toBe(epoch + 1);
});
