import setUpPostgres from '../support/global-setup.js';
import { buildReleased } from './released.js';

export default async function setUp() {
  process.env.RELEASED_BUILD = await buildReleased();
  await setUpPostgres();
}
