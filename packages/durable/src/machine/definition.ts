import { quote, ServerConnError } from '#base';
import type { AnyStateMachine, EventObject } from 'xstate';
import type { Codec } from '../codec/codec.js';
import { Chart, isMachine, type Program } from './chart.js';
import { checkHooks } from './check-hooks.js';
import { checkMachine } from './check-machine.js';
import { codeHashOf } from './code-hash.js';
import { CommittedTree } from './committed-tree.js';
import type { Step } from './contract.js';
import type { TreePort } from './effect.js';
import { fit } from './fit.js';
import { applyMigration, type Migrate, type Versioned } from './migrate.js';
import { checkEvent, misfit } from './refusals.js';
import { readTree, type SavedTree } from './saved.js';
import { hash } from './states.js';
import { structureOf, type Structure } from './structure.js';
import { Tree } from './tree.js';
import { View, type Committed } from './view.js';

export type { Migrate } from './migrate.js';
export type { Structure } from './structure.js';
export type { Committed, Tree };

export interface DefinitionOptions {
  name: string;
  codec: Codec;
  /** Defaults to 1. */
  version?: number | undefined;
  migrate?: Migrate | undefined;
}

/** A machine that has been found fit to be durable. It makes, restores and reads its trees. */
export class Definition {
  /** A hash of `structure`: equal for equal deploys. */
  readonly fingerprint: string;
  /** A hash of that, of its version and of its functions' source. */
  readonly code: string;
  readonly structure: Structure;
  readonly #program: Program;
  readonly #version: number;
  readonly #migrate: Migrate | undefined;

  constructor(machine: AnyStateMachine, { name, codec, version = 1, migrate }: DefinitionOptions) {
    checkHooks();
    if (!isMachine(machine)) {
      throw new ServerConnError(
        'INVALID_OPTIONS',
        `The actor ${quote(name)} must be an XState machine. Make it with createMachine.`,
      );
    }
    const shared = { name, codec, charts: new Map<unknown, Chart>() };
    const chart = new Chart(shared, machine, []);
    for (const each of shared.charts.values()) checkMachine(each);
    this.#program = { ...shared, root: { src: '', kind: 'machine', logic: chart.machine, chart } };
    this.#version = version;
    this.#migrate = migrate;
    this.structure = structureOf(this.#program);
    this.fingerprint = hash(JSON.stringify(this.structure), 22);
    this.code = codeHashOf(this.#program, this.fingerprint, version, migrate);
  }

  create(input: unknown, step: Step, port: TreePort): Tree {
    return Tree.create(this.#program, input, step, port);
  }

  /** Has no side effects. Throws `SNAPSHOT_MISFIT` if the machine cannot carry on from `saved`. */
  restore(saved: string, savedVersion: number, port: TreePort, previous?: Versioned | null): Tree {
    if (savedVersion > this.#version) {
      throw misfit(
        this.#program.name,
        `it has version ${savedVersion}, and this process has version ${this.#version}`,
        'Deploy the newer version',
      );
    }
    const tree = readTree(saved);
    const migration = this.#upgrade(tree, savedVersion, previous);
    const committed = new CommittedTree(this.#program, () => tree);
    return Tree.restore(committed, fit(committed, migration), port);
  }

  /** A snapshot that does not fit still shows its value and context, and `can` do nothing. */
  view(saved: string, savedVersion: number, previous?: Versioned | null): Committed {
    const read = () => {
      const tree = readTree(saved);
      this.#upgrade(tree, savedVersion, previous);
      return tree;
    };
    return new View(new CommittedTree(this.#program, read));
  }

  saveEvent(event: unknown): string {
    checkEvent(event);
    return this.#program.codec.encode(event, 'the event');
  }

  loadEvent(text: string): EventObject {
    const event = this.#program.codec.decode(text);
    checkEvent(event);
    return event;
  }

  /** Undefined if the tree has this version already. */
  #upgrade(tree: SavedTree, savedVersion: number, previous?: Versioned | null) {
    if (savedVersion >= this.#version) return undefined;
    const committed = new CommittedTree(this.#program, () => tree);
    return applyMigration(committed, this.#migrate, savedVersion, previous);
  }
}
