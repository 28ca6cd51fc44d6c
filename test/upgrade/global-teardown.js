import { rmSync } from 'node:fs';
import tearDownPostgres from '../support/global-teardown.js';

export default async function tearDown() {
  rmSync(process.env.RELEASED_BUILD, { recursive: true });
  await tearDownPostgres();
}
