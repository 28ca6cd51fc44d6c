import { quote } from '#base';

/** Names one durable actor. */
export interface ActorAddress {
  /** The name under which its machine is registered. */
  actor: string;
  key: string;
}

/** `absent`: deleted, or only watched so far. `retired`: done, and cleaned up. */
export type ActorStatus = 'active' | 'done' | 'absent' | 'retired';

/** Why an actor takes no steps. */
export type Hold = 'paused' | 'suspended';

/** All that is stored of an actor besides its inbox and its history. */
export interface ActorRow {
  /** Rises with every write, and never repeats for a key. */
  version: number;
  status: ActorStatus;
  hold: Hold | null;
  error: string | null;
  fault: Fault | null;
  failures: number;
  /** When its fault is next tried, or while `fault.trying` how long that try is waited for. */
  retryAt: number | null;
  machineVersion: number;
  snapshot: string | null;
  /** From before its last migration. It is read only for an actor that is about to migrate again. */
  previous?: { snapshot: string; machineVersion: number } | null;
  /** A saved `Ledger`. */
  ledger: string | null;
  /** The state value, as JSON. */
  state: string | null;
  /** When its earliest timer is due. */
  wakeAt: number | null;
  /** It has effects under way. */
  busy: boolean;
  historyLength: number;
}

/** No key is written a thousand times a millisecond, so a new row starts above any earlier one. */
export const firstVersion = (now: number) => now * 1000 + 1;

/** Such a row keeps nothing but its version. It is not worth making, and one that exists expires. */
export const isVacant = ({ snapshot, ledger, hold, fault }: ActorRow) =>
  snapshot === null && ledger === null && hold === null && fault === null;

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

export function describeWork({ kind, name }: Work): string {
  if (kind === 'snapshot') return 'its snapshot';
  return name === undefined ? `its next ${kind}` : `the ${kind} ${quote(name)}`;
}

/** The work that an actor cannot get past. */
export interface Fault extends Work {
  /** The action, invoke or call is running again. */
  trying?: true | undefined;
  /** The call's recipient has answered that it failed, so its outcome is not in doubt. */
  answered?: true | undefined;
  /** An operator has asked to go on without it. */
  skip?: true | undefined;
  /** A hash of the code that does not try it again, since it is too old for it or would do harm, such as dying. */
  code?: string | undefined;
}

/** What waits in the inbox for one key of one queue. An actor's queue is the name of its type. */
export interface Entry {
  queue: string;
  key: string;
  /** Whoever reads the queue gives this a meaning. */
  kind: string;
  /** The mailbox that it came from. Empty for what came from within the application. */
  sender: string;
  /** A second entry with the same sender and id is dropped. */
  id: string | null;
  /** Names the caller who waits for its result, and that caller's process. */
  ticket: string | null;
  body: string;
  meta: string | null;
}

/** An entry on its way to the inbox. With a `seq`, it goes ahead of all that waits there. */
export type NewEntry = Entry & { seq?: number };

/** An entry as it is read from the inbox. */
export interface WaitingEntry extends Entry {
  seq: number;
  /** Its id has a receipt, and `answer` is that receipt's. */
  duplicate: boolean;
  answer: Uint8Array | null;
}

export interface InboxPage<E = WaitingEntry> {
  entries: E[];
  /** The newest entry of all, whether or not it is on this page. Zero if there is none. */
  lastSeq: number;
}

export const hasMore = ({ entries, lastSeq }: InboxPage) => lastSeq > (entries.at(-1)?.seq ?? 0);

/** The inbox queue, with a key for each process, that carries results and updates between processes. */
export const updatesQueue = '@feed';

/** The record that an id has been taken, with the answer to give when it comes again. */
export interface Receipt {
  sender: string;
  id: string;
  answer: Uint8Array | null;
}

export const historyLimit = 100;

export interface HistoryRow {
  n: number;
  at: number;
  type: string;
  state: string;
  accepted: boolean;
  event: string | null;
}

/** A durable call whose caller chose its correlation id. `sealed` is the id that it would have had. */
export interface NamedCall {
  mailbox: string;
  correlationId: string;
  callId: string;
  sealed: string;
  expiresAt: number;
}

/**
 * Each code that a process has started with is recorded once, with a number that gives the order in
 * which it was first seen. Code is newer if it has a higher version, or the same and a higher number.
 */
export interface Deployment {
  n: number;
  version: number;
  /** A `Structure`, as JSON. */
  structure: string;
}

/** Names one deployment of one type of actor. */
export type DeploymentOf = Pick<Deployment, 'n' | 'version'> & { actor: string };

/** What a host has read of the code that is newer than its own. */
export interface DeploymentsSeen extends DeploymentOf {
  /** The highest number of all. */
  latest: number;
  /** Whether a live process is about to take over with newer code. Null where that does not matter. */
  successor: boolean | null;
}

/** A process's bid for a resource. */
export interface Offer {
  /** The highest rank takes the resource: a newer machine version, say. */
  rank: number;
  /** Among equal ranks the highest of these does, and then the process that started last. */
  order?: number;
  /** Processes of the top rank share it only if they run what the first of them runs. */
  fingerprint: string;
  /** What it could do with the resource, for the holder to know. */
  serves?: readonly string[];
  /** The inbox queues that it has, whether or not it serves them at the moment. */
  queues?: readonly string[];
}
