import type { Backoff, Outgoing } from '#protocol';
import type { OutboxRow, Store } from '#store';
import type { AnyStateMachine, StateValue } from 'xstate';
import type { Codec } from '../codec/codec.js';
import type { ActorAddress } from '../tree/contract.js';

export interface Limits {
  maxEventBytes: number;
  maxSnapshotBytes: number;
  maxLoadedActors: number;
  /** The total size of the snapshots of idle actors that stay in memory. */
  maxLoadedBytes: number;
  /** Actors with invokes or actions under way. The effects of others wait. */
  maxBusyActors: number;
  /** What one invoked actor has sent, or one actor was sent through refs, that is not yet stored. */
  maxUnstoredBytes: number;
}

export interface MachineSettings {
  machine: AnyStateMachine;
  autoCreate: boolean;
  version: number;
  migrate?:
    | ((
        stored: { value: StateValue; context: unknown },
        fromVersion: number,
      ) => { value: StateValue; context: unknown })
    | undefined;
  retry: Backoff & { attempts: number };
  retainDoneMs?: number | undefined;
  /** By default, only the steps that change the state or that no transition takes. */
  history?: boolean | undefined;
}

/** All that the host knows of the wire, whose messages are opaque bytes to it. */
export interface Wire {
  outboxRow(envelope: Outgoing): OutboxRow;
  respond(asker: string, answer: Uint8Array, now: number): Outgoing;
  failure(error: unknown): Uint8Array;
  /** Whether the answer is no result, and tells its caller to ask again with the same key. */
  asksAgain(answer: Uint8Array): boolean;
  /** The answer that says only "done". */
  acknowledgement: Uint8Array;
}

export type HostNotice =
  | ({ type: 'unhandled'; eventType: string; state: StateValue | undefined } & ActorAddress)
  | ({ type: 'suspended'; error: unknown; retryAt: Date | undefined } & ActorAddress)
  | ({ type: 'error'; source: 'step' | 'listener' | 'ref'; error: unknown } & ActorAddress)
  | { type: 'deadLetter'; id: string; reason: string; message: string };

/** What the runtime gives the host. */
export interface Environment {
  store: Store;
  codec: Codec;
  wire: Wire;
  limits: Limits;
  receiptWindowMs: number;
  /** Passed on to marked actions and calls. */
  services: unknown;
  notify: (notice: HostNotice) => void;
}
