import type { Transport } from './seams/transport.js';

/** What the connection tells its children. Each takes what concerns it. */
export type Broadcast =
  | { type: 'online'; transport: Transport }
  | { type: 'offline' }
  | { type: 'reading'; reading: boolean }
  | { type: 'enabled'; enabled: boolean }
  | { type: 'closing' };
