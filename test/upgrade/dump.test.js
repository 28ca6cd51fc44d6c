import { readFileSync } from 'node:fs';
import { openMemoryDatabase } from '#store';
import { databaseUrl, describeOnPostgres, freshStorage, sql } from '../support/database.js';
import { testThatItOpensWhole } from './stored/opens-whole.js';

const golden = (file) => readFileSync(new URL(`golden/${file}`, import.meta.url), 'utf8');

const releasedCalls = () => JSON.parse(golden('0.1.0.json'));

/** Loads the dump under new schema names. Its edge shares the server's schema. */
async function load(database, runScript) {
  const [server, client] = [freshStorage(), freshStorage()].map(({ schema }) => ({
    database,
    schema,
  }));
  await runScript(
    golden('0.1.0.sql')
      .replaceAll('dumped_server', server.schema)
      .replaceAll('dumped_client', client.schema),
  );
  return { server, client, edge: server };
}

describeOnPostgres('the dump of the released version, on a server', () => {
  testThatItOpensWhole({ freshCopy: () => load(databaseUrl, sql), releasedCalls });
});

describe('the dump of the released version, on the embedded database', () => {
  const database = openMemoryDatabase();
  afterAll(() => database.close());
  const freshCopy = () => load(database, (script) => database.script(script));
  testThatItOpensWhole({ freshCopy, releasedCalls });
});
