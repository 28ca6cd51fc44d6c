import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { run } from '../package/programs.js';
import { postgresBin } from '../support/cluster.js';
import { databaseUrl, describeWhere } from '../support/database.js';
import { builds } from './builds.js';
import { newDeployment } from './rolling/deployment.js';

const upgrade = /needs code of schema version \d+ or later, and this is version 1\. Upgrade/;

/** Every table, row and sequence. The lines for psql hold a random key. */
const contentsOf = async (url) =>
  (await run('.', join(postgresBin, 'pg_dump'), url)).replaceAll(/^\\(un)?restrict .*/gm, '');

const releasedCommand = (url, args) =>
  promisify(execFile)(
    process.execPath,
    [join(builds.released, 'packages/cli/dist/main.js'), ...args],
    {
      env: { DATABASE_URL: url },
      timeout: 60_000,
    },
  );

describeWhere(databaseUrl && postgresBin, 'a Postgres server and pg_dump')(
  'on a schema that has been migrated',
  () => {
    let start, url, before;

    beforeEach(async () => {
      ({ start, url } = await newDeployment());
      const edge = await start('today', 'edge');
      const replica = await start('today', 'replica');
      await replica.ask('apply', 'a', 0);
      await replica.shutDown();
      await edge.shutDown();
      before = await contentsOf(url);
    });

    test('a released process does not start, and changes nothing', async () => {
      for (const role of ['replica', 'sender', 'edge'])
        await expect(start('released', role)).rejects.toMatchObject({
          code: 'SCHEMA_TOO_NEW',
          message: expect.stringMatching(upgrade),
        });
      expect(await contentsOf(url)).toBe(before);
    });

    test('the released command fails, and changes nothing', async () => {
      for (const args of [
        ['status'],
        ['migrate'],
        ['actors', 'send', 'counter', 'a', '{"type":"add","n":1}'],
        ['actors', 'pause', 'counter', 'a'],
        ['actors', 'delete', 'counter', 'a', '--yes'],
        ['dead-letters', 'retry', '--reason', 'SKIPPED'],
      ])
        await expect(releasedCommand(url, args)).rejects.toMatchObject({
          code: 1,
          stderr: expect.stringMatching(upgrade),
        });
      await expect(releasedCommand(url, ['doctor'])).rejects.toMatchObject({
        code: 2,
        stdout: expect.stringMatching(upgrade),
      });
      expect(await contentsOf(url)).toBe(before);
    });
  },
);
