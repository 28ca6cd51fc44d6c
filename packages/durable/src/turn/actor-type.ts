import { checkName, quote, ServerConnError, type Retry } from '#base';
import type { AnyStateMachine, EventObject } from 'xstate';
import { classOf } from '../codec/built-ins.js';
import type { Codec } from '../codec/codec.js';
import { Deployments } from '../deploy/deployments.js';
import type { Posted } from '../machine/contract.js';
import { Definition, type Migrate, type Tree } from '../machine/definition.js';
import { withoutPendingActions } from '../machine/saved.js';
import type { Entry } from '../records.js';
import { entryFor } from './entries.js';

export interface MachineSettings {
  machine: AnyStateMachine;
  autoCreate: boolean;
  version: number;
  migrate?: Migrate | undefined;
  retry: Retry;
  retainDoneMs?: number | undefined;
  /** By default, only the steps that change the state or that no transition takes. */
  history?: boolean | undefined;
}

/** Addresses responses as this runtime's mailbox. Marked actions get it as `services`. */
export interface Wire {
  respond(asker: string, answer: Uint8Array, now: number): Posted;
}

/** What the types of one runtime have in common. None of it does any I/O. */
export interface Application {
  types: ReadonlyMap<string, ActorType>;
  codec: Codec;
  wire: Wire;
  limits: { maxEventBytes: number; maxSnapshotBytes: number };
}

const fits = (text: string, maxBytes: number) =>
  text.length * 3 <= maxBytes || Buffer.byteLength(text) <= maxBytes;

/** A machine under its registered name. */
export class ActorType {
  readonly definition: Definition;
  readonly deployments: Deployments;

  constructor(
    readonly name: string,
    readonly settings: MachineSettings,
    readonly application: Application,
  ) {
    checkName('actor name', name, (text) =>
      String(text).startsWith('@') ? 'must not begin with "@"' : undefined,
    );
    checkName('actor name', name);
    const { machine, version, migrate } = settings;
    this.definition = new Definition(machine, { name, codec: application.codec, version, migrate });
    this.deployments = new Deployments(name, version, this.definition);
  }

  describe(key: string): string {
    return `${this.name} ${quote(key)}`;
  }

  saveEvent(event: EventObject): string {
    return this.#within('maxEventBytes', this.definition.saveEvent(event), 'The event');
  }

  /** An event from a machine. With `input`, it creates the actor if that is missing. */
  eventEntry(key: string, event: EventObject, input: object | undefined): Entry {
    checkName('key', key);
    return entryFor({ actor: this.name, key }, 'event', this.saveEvent(event), {
      meta: input && { input: this.saveInput(key, input) },
    });
  }

  /** The machine gets it with the actor's key added, which must not hide or reshape any of it. */
  saveInput(key: string, input: object): string {
    const refuse = (problem: string) =>
      new ServerConnError('INVALID_ARGUMENT', `The input of ${this.describe(key)} ${problem}`);
    if (typeof input !== 'object' || input === null || (classOf(input) ?? 'Object') !== 'Object')
      throw refuse(
        'must be a plain object, to which its key is added. The key goes in get(key), and a list or an instance in a field.',
      );
    if (((input as { key?: unknown }).key ?? key) !== key)
      throw refuse(
        'has a `key` that is not the actor’s. That field is for the actor’s key: give yours another name.',
      );
    return this.#within(
      'maxEventBytes',
      this.application.codec.encode(input, 'input'),
      'The input',
    );
  }

  /** Pending actions have bounds of their own, so that slow ones cannot fail a step that is fine. */
  saveTree(tree: Tree): string {
    const text = tree.save();
    if (!fits(text, this.application.limits.maxSnapshotBytes))
      this.#within('maxSnapshotBytes', withoutPendingActions(text), 'The snapshot');
    return text;
  }

  #within(limit: 'maxEventBytes' | 'maxSnapshotBytes', text: string, what: string): string {
    const maxBytes = this.application.limits[limit];
    if (fits(text, maxBytes)) return text;
    throw new ServerConnError(
      'TOO_LARGE',
      `${what} of ${this.name} is ${Buffer.byteLength(text)} bytes, over limits.${limit} (${maxBytes}). Keep large data in a table of your own, or raise the limit.`,
    );
  }
}

export function typeNamed(types: Application['types'], name: string): ActorType {
  const type = types.get(name);
  if (type) return type;
  throw new ServerConnError(
    'UNKNOWN_ACTOR',
    `There is no actor named ${quote(name)}. Add it to "actors", or use one of: ${[...types.keys()].join(', ')}.`,
  );
}
