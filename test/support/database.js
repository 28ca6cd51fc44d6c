import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pg from 'pg';
import { openMemoryDatabase } from '#store';

export const databaseUrl = process.env.DATABASE_URL;

/** A `describe` for suites that need what this machine may lack. It names those it leaves out. */
export const describeWhere = (available, needs) => (name, suite) => {
  if (available) return describe(name, suite);
  process.stderr.write(`Left out, for lack of ${needs}: ${name}\n`);
  // oxlint-disable-next-line jest/no-disabled-tests
  describe.skip(name, suite);
};

export const describeOnPostgres = describeWhere(databaseUrl, 'a Postgres server');

const schemas = [];
const directories = [];

export function freshDirectory() {
  directories.push(mkdtempSync(join(tmpdir(), 'serverconn-test-')));
  return directories.at(-1);
}

/** Without a server, the stores of one test file share an embedded Postgres, which is slow to start. */
const embedded = databaseUrl ? undefined : openMemoryDatabase();

/** `{ database, schema }` for an empty store. */
export function freshStorage() {
  schemas.push(`test_${randomUUID().replaceAll('-', '')}`);
  return { database: databaseUrl ?? embedded, schema: schemas.at(-1) };
}

/** Runs one statement on the test server, outside the product. */
export const sql = (text, values) => sqlAt(databaseUrl, text, values);

export async function sqlAt(url, text, values) {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}

afterAll(async () => {
  for (const path of directories) rmSync(path, { recursive: true, force: true });
  if (embedded) return embedded.close();
  for (const schema of schemas) await sql(`drop schema if exists ${schema} cascade`);
});
