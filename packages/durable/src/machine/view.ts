import { inspect } from 'node:util';
import type { AnyMachineSnapshot, EventObject, MachineContext, StateValue } from 'xstate';
import type { CommittedTree } from './committed-tree.js';
import { OutsideRefs } from './outside-refs.js';

/** A committed snapshot. It is a copy: nothing done to it reaches the actor. */
export interface Committed {
  readonly value: StateValue;
  readonly context: MachineContext;
  readonly status: 'active' | 'done';
  readonly output: unknown;
  matches(value: StateValue): boolean;
  hasTag(tag: string): boolean;
  can(event: EventObject): boolean;
}

/** Decodes on first use, since most snapshots that `apply` resolves with are never read. */
export class View implements Committed {
  declare readonly value: StateValue;
  declare readonly context: MachineContext;
  declare readonly status: 'active' | 'done';
  declare readonly output: unknown;
  readonly #tree: CommittedTree;
  #snapshot: AnyMachineSnapshot | undefined;

  // On each instance, so that spreading a view, or comparing it, sees them.
  static readonly #fields = (['value', 'context', 'status', 'output'] as const).map((key) => ({
    key,
    enumerable: true,
    get(this: View): unknown {
      return this.#read()[key];
    },
  }));

  constructor(tree: CommittedTree) {
    this.#tree = tree;
    for (const field of View.#fields) Object.defineProperty(this, field.key, field);
  }

  matches(value: StateValue): boolean {
    return this.#read().matches(value);
  }

  hasTag(tag: string): boolean {
    return this.#read().hasTag(tag);
  }

  can(event: EventObject): boolean {
    return this.status === 'active' && this.#read().can(event);
  }

  [inspect.custom]() {
    const { value, context, status, output } = this;
    return { value, context, status, output };
  }

  #read(): AnyMachineSnapshot {
    const reach = { treeId: undefined, latest: () => this.#tree };
    return (this.#snapshot ??= new OutsideRefs(reach).snapshotOf(0) as AnyMachineSnapshot);
  }
}
