import { isMachineSnapshot, type StateValue } from 'xstate';
import type { Links } from '../codec/codec.js';
import type { Program } from './chart.js';
import { resolve } from './snapshots.js';

/** A tree, loaded or saved. Two with the same id are the same actor's. */
export interface Owner {
  readonly treeId: string | undefined;
}

type Link = { ref: number; id: string } | { machine: string[]; value: StateValue };

/** On the ref itself: in a WeakMap, an address would keep its tree through every minor collection. */
const address = Symbol('address');

export const addressOf = (ref: object) =>
  (ref as { [address]?: { owner: Owner; n: number; id: string } })[address];

/** Lets the codec store `ref` as the node numbered `n`. */
export function registerRef(ref: object, owner: Owner, n: number, id: string): void {
  Object.defineProperty(ref, address, { value: { owner, n, id }, configurable: true });
}

/** Stores the refs of one tree, and its machines' snapshots, which `onSnapshot` events carry. */
export function createLinks(
  program: Program,
  owner: Owner,
  refOf: (n: number, id: string) => unknown,
  onRef?: (n: number) => void,
): Links {
  return {
    reduce(value): Link | undefined {
      if (isMachineSnapshot(value)) {
        const chart = [...program.charts.values()].find((it) => it.machine === value.machine);
        if (!chart) return undefined;
        const { status, context, output, error, children } = value;
        const state = {
          value: value.value as StateValue,
          status,
          context,
          output,
          error,
          children,
        };
        return { machine: chart.route, ...state };
      }
      const found = addressOf(value);
      if (!found) return undefined;
      if (found.owner !== owner && !(owner.treeId && owner.treeId === found.owner.treeId)) return;
      onRef?.(found.n);
      return { ref: found.n, id: found.id };
    },
    revive(stored) {
      const link = stored as Link;
      if ('ref' in link) return refOf(link.ref, link.id);
      const { machine, ...state } = link;
      const chart = program.root.chart?.descend(machine);
      return chart ? { ...resolve(chart, { value: state.value }), ...state } : state;
    },
  };
}
