import type { Store } from '../store.js';

/** The property under which a runtime lends its database to a console that is mounted in it. */
export const inspectable = Symbol.for('xstate-serverconn.inspectable');

export type Inspectable = Pick<Store, 'sql' | 'assertUsable'> & { memberId: string };
