import { systemClock } from '#base';
import { openDatabase, outboxRow, Store } from '#store';
import { decodeEnvelope, encodeEnvelope } from '#wire';
import { freshStorage } from '../../../test/support/database.js';
import { StoredOutbox } from './stored-outbox.js';

const logger = { debug() {}, info() {}, warn() {}, error() {} };
const { database: source, schema } = freshStorage();
const database = openDatabase(source, { logger });
const store = new Store(database, schema, systemClock, logger);
const outbox = new StoredOutbox(store, 'client', true, () => {});

beforeAll(() => store.open(async () => {}));
afterAll(async () => {
  await store.close();
  await database.close();
});

const take = () => outbox.take({ skip: [], maxEnvelopes: 10, maxBytes: 1e6 });
const idOf = (bytes) => decodeEnvelope(bytes).msgId;

test('two senders that overlap on a row lose nothing, and make one dead letter for each refusal', async () => {
  const posted = ['a', 'b', 'c', 'd'].map((msgId) =>
    outboxRow({ sender: 'client', recipient: 'server', bytes: encodeEnvelope({ msgId }) }),
  );
  await store.writer.commit({ posted });
  const [first, second] = [await take(), await take()];
  const refusal = { code: 'ENVELOPE_FORBIDDEN', message: 'No.', permanent: true };
  await outbox.done([first[0]]);
  await outbox.reject(first[1], refusal);
  await outbox.done([second[0]]);
  await outbox.reject(second[1], refusal);
  await outbox.reject(second[2], refusal);

  expect((await take()).map(({ bytes }) => idOf(bytes))).toEqual(['d']);
  const letters = await store.sql.db.selectFrom('dead_letters').select('envelope').execute();
  expect(letters.map(({ envelope }) => idOf(envelope)).toSorted()).toEqual(['b', 'c']);
});
