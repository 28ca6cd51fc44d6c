import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { freshDirectory } from '../support/database.js';
import { builds } from './builds.js';
import { testThatItOpensWhole } from './stored/opens-whole.js';
import { writeWith } from './stored/write-with.js';

const storageIn = (folder) =>
  Object.fromEntries(
    ['server', 'client', 'edge'].map((name) => [
      name,
      { database: { directory: join(folder, name) } },
    ]),
  );

describe('embedded directories of the released version, which was killed', () => {
  const written = freshDirectory();
  let calls;
  beforeAll(async () => (calls = await writeWith(builds.released, storageIn(written))));

  testThatItOpensWhole({
    releasedCalls: () => calls,
    async freshCopy() {
      const copy = freshDirectory();
      cpSync(written, copy, { recursive: true });
      return storageIn(copy);
    },
  });
});
