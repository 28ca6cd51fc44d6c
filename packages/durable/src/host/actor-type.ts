import { checkName, quote, ServerConnError } from '#protocol';
import type { Entry } from '#store';
import type { EventObject } from 'xstate';
import { classOf } from '../codec/built-ins.js';
import { Deployed } from '../deploy/deployed.js';
import { Definition, type Tree } from '../tree/definition.js';
import { withoutPendingActions } from '../tree/saved.js';
import { entryFor } from './entries.js';
import type { Environment, MachineSettings } from './environment.js';

const fits = (text: string, maxBytes: number) =>
  text.length * 3 <= maxBytes || Buffer.byteLength(text) <= maxBytes;

/** A machine under its registered name. */
export class ActorType {
  readonly definition: Definition;
  readonly deployed: Deployed;

  constructor(
    readonly name: string,
    readonly settings: MachineSettings,
    readonly environment: Environment,
    readonly siblings: ActorTypes,
  ) {
    checkName('actor name', name, (text) =>
      String(text).startsWith('@') ? 'must not begin with "@"' : undefined,
    );
    checkName('actor name', name);
    const { machine, version, migrate } = settings;
    this.definition = new Definition(machine, { name, codec: environment.codec, version, migrate });
    if (migrate) environment.store.migratesTo.set(name, version);
    this.deployed = new Deployed(name, version, this.definition, environment.store);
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
      this.environment.codec.encode(input, 'input'),
      'The input',
    );
  }

  /** Pending actions have bounds of their own, so that slow ones cannot fail a step that is fine. */
  saveTree(tree: Tree): string {
    const text = tree.save();
    if (!fits(text, this.environment.limits.maxSnapshotBytes))
      this.#within('maxSnapshotBytes', withoutPendingActions(text), 'The snapshot');
    return text;
  }

  #within(limit: 'maxEventBytes' | 'maxSnapshotBytes', text: string, what: string): string {
    const maxBytes = this.environment.limits[limit];
    if (fits(text, maxBytes)) return text;
    throw new ServerConnError(
      'TOO_LARGE',
      `${what} of ${this.name} is ${Buffer.byteLength(text)} bytes, over limits.${limit} (${maxBytes}). Keep large data in a table of your own, or raise the limit.`,
    );
  }
}

export type ActorTypes = ReadonlyMap<string, ActorType>;

export function typeNamed(types: ActorTypes, name: string): ActorType {
  const type = types.get(name);
  if (type) return type;
  throw new ServerConnError(
    'UNKNOWN_ACTOR',
    `There is no actor named ${quote(name)}. Add it to "actors", or use one of: ${[...types.keys()].join(', ')}.`,
  );
}
