import { isDeepStrictEqual } from 'node:util';
import { atOnce, messageOf, quote, ServerConnError } from '#base';
import type { MachineContext, StateValue } from 'xstate';
import type { CommittedTree } from './committed-tree.js';
import { OutsideRefs } from './outside-refs.js';
import { readTree, type SavedNode, type SavedTree } from './saved.js';

/** A machine's state as an earlier version stored it. */
interface Stored {
  value: StateValue;
  context: MachineContext;
  /** Its running child machines by id, if it has any. */
  children?: Record<string, Stored>;
}

/** The root's state from before the actor's last migration. */
interface Previous {
  version: number;
  value: StateValue;
  context: MachineContext;
}

/** The state to carry on from. */
interface Migrated {
  value: StateValue;
  context: unknown;
  /** The states that it is moved to start their invokes and timers afresh. */
  reenter?: boolean | undefined;
  /** A child that is left out stays as it is. `null` stops one; if invoked, it starts afresh. */
  children?: Record<string, Migrated | null>;
}

export type Migrate = (stored: Stored & { previous?: Previous }, fromVersion: number) => Migrated;

/** A tree's text, with the version of the machine that stored it. */
export interface Versioned {
  snapshot: string;
  machineVersion: number;
}

/** What `fit` needs to know of a rise in version. Machines go by their numbers. */
export interface Migration {
  valuesBefore: Map<number, StateValue | undefined>;
  reentered: Set<number>;
}

/** Rewrites `tree.saved` in place. */
export function applyMigration(
  tree: CommittedTree,
  migrate: Migrate | undefined,
  fromVersion: number,
  previous: Versioned | null | undefined,
): Migration {
  const { saved, program } = tree;
  const valuesBefore = new Map([...saved.nodes].map(([n, { value }]) => [n, value]));
  const migration: Migration = { valuesBefore, reentered: new Set() };
  if (!migrate) return migration;
  const refs = new OutsideRefs({ treeId: saved.treeId, latest: () => tree });
  const running = (parent: SavedNode) =>
    [...saved.nodes.values()].filter((it) => it.parent === parent.n && !it.status);

  function read(node: SavedNode): Stored {
    const machines = running(node).filter((child) => child.kind === 'machine');
    return {
      value: node.value!,
      context: refs.decode(node.context!) as MachineContext,
      ...(machines.length > 0 && {
        children: Object.fromEntries(machines.map((child) => [child.id, read(child)])),
      }),
    };
  }

  function readPrevious({ snapshot, machineVersion }: Versioned): Previous {
    const { root } = readTree(snapshot);
    let context: MachineContext | undefined;
    return {
      version: machineVersion,
      value: root.value!,
      // Decoded only if it is read, since it may need a codec that has long been removed.
      get context() {
        return (context ??= refs.decode(root.context!) as MachineContext);
      },
    };
  }

  function write(node: SavedNode, migrated: Migrated | undefined): void {
    const { value, context, reenter = false, children = {} } = migrated ?? {};
    if (!value || !['string', 'object'].includes(typeof value) || Object(context) !== context) {
      throw new Error('it must return { value, context }');
    }
    if (typeof reenter !== 'boolean') throw new Error('`reenter` must be true or false');
    if (reenter) migration.reentered.add(node.n);
    if (!isDeepStrictEqual(value, node.value)) node.irregular = undefined;
    node.value = value;
    node.context = refs.encode(context, 'the migrated context');
    for (const child of running(node)) {
      const next = Object.hasOwn(children, child.id) ? children[child.id] : undefined;
      if (next && child.kind === 'machine') write(child, next);
      if (next !== null) continue;
      dropNode(saved, child);
      node.invokes = node.invokes?.filter(({ id }) => id !== child.id);
    }
  }

  try {
    const stored = { ...read(saved.root), ...(previous && { previous: readPrevious(previous) }) };
    const migrated = migrate(stored, fromVersion);
    write(saved.root, atOnce('it must return { value, context }, so it', migrated));
    return migration;
  } catch (cause) {
    throw new ServerConnError(
      'SNAPSHOT_MISFIT',
      `The \`migrate\` of ${quote(program.name)} failed on a snapshot of version ${fromVersion}: ${messageOf(cause)}`,
      { cause },
    );
  }
}

/** Stops a saved node and all below it. Refs to them remain, and show them as stopped. */
export function dropNode(tree: SavedTree, node: SavedNode): void {
  node.status ??= 'stopped';
  node.call = node.key = node.attempt = node.children = undefined;
  tree.timers = tree.timers.filter(({ from }) => from !== node.n);
  const siblings = tree.nodes.get(node.parent!)?.children ?? {};
  for (const [id, n] of Object.entries(siblings)) if (n === node.n) delete siblings[id];
  for (const child of tree.nodes.values()) {
    if (child.parent === node.n) dropNode(tree, child);
  }
}
