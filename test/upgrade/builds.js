import { root } from '../docs/markdown.js';

/** The folder of each version's build. The released one exists under `npm run test:upgrade`. */
export const builds = { released: process.env.RELEASED_BUILD, today: root };
