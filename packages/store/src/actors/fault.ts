import { quote } from '#protocol';

/** One piece of an actor's work. A `snapshot` is the loading of it, with any migration. */
export interface Work {
  kind: 'event' | 'timer' | 'action' | 'invoke' | 'call' | 'snapshot';
  /** For people. */
  name?: string | undefined;
  /** The number of an action, an invoke or a call in its tree. */
  n?: number | undefined;
  /** An event's place in the inbox. Without one, it is the oldest there. */
  seq?: number | undefined;
}

/** The work that an actor cannot get past. */
export interface Fault extends Work {
  /** The action, invoke or call is running again. The row's `retry_at` is how long the actor waits for it. */
  trying?: true | undefined;
  /** The call's recipient has answered that it failed, so its outcome is not in doubt. */
  answered?: true | undefined;
  /** An operator has asked to go on without it. */
  skip?: true | undefined;
  /** A hash of the code that does not try it again, since it is too old for it or would do harm, such as dying. */
  code?: string | undefined;
}

export function describeWork({ kind, name }: Work): string {
  if (kind === 'snapshot') return 'its snapshot';
  return name === undefined ? `its next ${kind}` : `the ${kind} ${quote(name)}`;
}

/** `jsonb` refuses NUL and lone surrogates, which a name may hold. */
export const workAsJson = (work: Work | null) =>
  work &&
  JSON.stringify({ ...work, name: work.name?.slice(0, 200).replace(/[\0\p{Cs}]/gu, '\ufffd') });
