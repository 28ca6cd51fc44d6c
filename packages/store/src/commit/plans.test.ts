import { freshStorage } from '../../../../test/support/database.js';
import { openDatabase } from '../database/open-database.js';
import { Sql } from '../database/sql.js';
import { migrate } from '../migrate.js';
import { Batch } from './batch.js';
import { parts } from './changes.js';

const { database: source, schema } = freshStorage();
const database = openDatabase(source, { logger: console });
const store = new Sql(database, schema);
let session;

beforeAll(async () => {
  await migrate(store);
  const tables = await database.query({
    text: 'select tablename from pg_tables where schemaname = $1',
    values: [schema],
  });
  await database.script(
    `analyze ${tables.map(({ tablename }) => `${schema}.${tablename}`).join()}`,
  );
  session = await database.connect();
});
afterAll(() => database.close());

const nodesOf = (plan) => [plan, ...(plan.Plans ?? []).flatMap(nodesOf)];

test.each(Object.keys(parts))(
  'planned on empty tables, %s still reads only by key',
  async (name) => {
    const { text, values } = new Batch([
      { changes: { [name]: [{ envelope: new Uint8Array() }] } },
    ]).statement(store, ['', 0, 0], '', null);
    await session.query({ text: `prepare "${name}" as ${text}` });
    const [row] = await session.query({
      text: `explain (format json) execute "${name}" (${values.map(() => 'null').join()})`,
    });
    const scans = nodesOf(row['QUERY PLAN'][0].Plan).filter(
      (node) => node['Relation Name'] && node['Node Type'].endsWith('Scan'),
    );
    expect(scans.length).toBeGreaterThan(0);
    expect(
      scans
        .filter((scan) => !scan['Index Cond'] && !scan['TID Cond'])
        .map((scan) => scan['Relation Name']),
    ).toEqual([]);
  },
);
