import type { Outgoing } from '#wire';
import type { EventObject, StateValue } from 'xstate';
import type { ActorAddress, NamedCall, Work } from '../records.js';

export type { Work };

/** What a step may do to the world. It is all recorded, and happens only if the step commits. */
export interface Step<Services = unknown> {
  readonly address: ActorAddress;
  /** When its turn began. */
  readonly now: number;
  /** The time at this moment, which slow code may have moved on from `now`. */
  readClock(): number;
  /** False while the host has no room for effects, so that those begun now count no attempt. */
  readonly runsEffects: boolean;
  /** The runtime's own, for its marked actions and calls. */
  readonly services: Services;
  post(envelope: Posted): void;
  tell(to: ActorAddress, event: EventObject, input?: object): void;
  /** Answers a request that `owner` took. The bytes are opaque here. */
  answer(owner: ActorAddress, requestId: string, answer: Uint8Array): void;
  emit(event: EventObject): void;
}

/** An envelope for the outbox, with what it takes to find its caller again if that is not in it. */
export interface Posted extends Outgoing {
  /** The mailbox that it leaves from. It may be another process's, since several can share a schema. */
  sender: string;
  namedCall?: NamedCall | undefined;
}

/** An invoked actor that is a message and its answer, not code that runs. */
export interface DurableCall<Services = unknown> {
  /** `callId` is unique, unguessable, and never used by another entry into the state. */
  open(
    input: unknown,
    step: Step<Services>,
    callId: string,
  ): { request: Posted; expiresAt: number };
  /** The output, or a throw that reaches `onError`. `undefined` for a response to another method. */
  read(response: Uint8Array): { output: unknown } | undefined;
  timeout(): Error;
  /** The same request with all of its time again. A key that was made from its `callId` follows the `newId`. */
  renew(
    request: Uint8Array,
    step: Step<Services>,
    ids: { callId: string; newId: string },
  ): { request: Posted; expiresAt: number };
}

/** An event for which one of a tree's machines had no transition. */
export interface Ignored {
  /** The machine's key in its structure's `machines`. The root's is empty. */
  route: string;
  type: string;
  value: StateValue;
}

/** Something that a running effect has to tell its tree. Opaque to the host, and storable by the codec. */
interface EffectReport {
  kind: 'report';
  [field: string]: unknown;
}

export type TreeInput =
  | { kind: 'event'; event: EventObject }
  /** Fires the one earliest timer that is due at `until`, if there is one. */
  | { kind: 'timer'; until: number }
  /** Dropped unless the call is open and `sender` is the mailbox that was asked. */
  | { kind: 'response'; callId: string; sender: string; response: Uint8Array }
  /** Counts an attempt for every unfinished effect, and makes `takeEffects` start them all. */
  | { kind: 'recover'; except?: (n: number) => boolean }
  /** The same for one effect or call, which has failed this often. A call may have been `answered` with its failure. */
  | {
      kind: 'retry';
      n: number;
      failures: number;
      answered: boolean;
      except: (n: number) => boolean;
    }
  /** Times one call out if its time is up, ahead of any timer. */
  | { kind: 'expire'; n: number }
  /** An action of this child machine has thrown for the last time. It throws unless an `onError` takes that. */
  | { kind: 'fail'; owner: number; error: unknown }
  /** Gives up one effect or call, or without a number the earliest timer. `error` goes to any `onError`. */
  | { kind: 'skip'; n: number | undefined; error?: Error | undefined }
  /** Has every machine take any `always` that a deploy has opened. */
  | { kind: 'visit' }
  | EffectReport;

/** What queries need to know of a state without decoding its snapshot. */
export interface StateSummary {
  value: StateValue;
  /** Every active state, ancestors included, as its keys joined by dots. */
  paths: string[];
  tags: string[];
}
