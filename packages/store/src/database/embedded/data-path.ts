import { existsSync } from 'node:fs';
import { join } from 'node:path';

// Apart from directory.ts, so that asking does not load PGlite.

export const dataPathIn = (directory: string) => join(directory, 'pgdata');

/** Opening a directory that holds none would make one. */
export const holdsEmbeddedDatabase = (directory: string) => existsSync(dataPathIn(directory));
