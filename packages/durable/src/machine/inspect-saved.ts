import { classOf, reviveBuiltIn } from '../codec/built-ins.js';
import { readValue, type Reduced } from '../codec/format.js';
import type { StoredError } from '../codec/stored-error.js';
import { isSavedTree, readTree, type SavedNode, type SavedTree } from './saved.js';

/** One actor of a saved tree, as data that `JSON.stringify` keeps. */
export interface InspectedActor {
  status: string;
  value?: unknown;
  context?: unknown;
  input?: unknown;
  output?: unknown;
  error?: unknown;
  children: (InspectedActor & { id: string; src: string; kind: string })[];
}

/** A saved tree, as data that `JSON.stringify` keeps. */
export interface InspectedTree extends InspectedActor {
  timers: { dueAt: number; to: string | undefined; event: unknown }[];
  /** Running invocations, open calls and actions that are not yet acknowledged. */
  effects: {
    kind: string;
    name: string;
    attempt: number;
    expiresAt?: number;
    recipient?: string;
  }[];
}

/** Shows a stored value, or a saved tree as an `InspectedTree`, without its machine or codecs. */
export function inspectSaved(text: string): unknown {
  return isSavedTree(text) ? inspectTree(readTree(text)) : show(text);
}

function inspectTree(tree: SavedTree): InspectedTree {
  const nodes = [...tree.nodes.values()];
  const inspect = (node: SavedNode): InspectedActor => ({
    status: node.status ?? 'active',
    ...(node.value !== undefined && { value: node.value }),
    ...(node.context && { context: show(node.context) }),
    ...(show(node.data ?? 'j{}') as object),
    children: nodes
      .filter((child) => child.parent === node.n)
      .map((child) => ({ id: child.id, src: child.src, kind: child.kind, ...inspect(child) })),
  });
  return {
    ...inspect(tree.root),
    timers: tree.timers.map(({ due, to, event, id }) => ({
      dueAt: due,
      to: tree.nodes.get(to)?.id,
      event: event ? show(event) : { type: id },
    })),
    effects: [
      ...nodes.flatMap(({ kind, src: name, attempt, call }) => {
        if (call)
          return {
            kind,
            name,
            attempt: call.reads + 1,
            expiresAt: call.expiresAt,
            recipient: call.recipient,
          };
        return attempt === undefined ? [] : { kind, name, attempt };
      }),
      ...tree.actions.map(({ action, attempt }) => ({
        kind: 'action',
        name: typeof action === 'string' ? action : `inline, in ${action.place}`,
        attempt,
      })),
      ...tree.deliveries.map(({ to }) => ({
        kind: 'delivery',
        name: tree.nodes.get(to)?.id ?? '',
        attempt: 1,
      })),
    ],
  };
}

const show = (text: string) => display(readValue(text, describe), new Set(), { left: 1_000_000 });

function describe(reduced: Reduced): unknown {
  const [kind, payload] = reduced;
  if (kind === 'link') return payload;
  if (kind.startsWith('class:')) return { class: kind.slice('class:'.length), data: payload };
  if (kind !== 'error') return reviveBuiltIn(reduced);
  const { hidden, fields } = payload as StoredError;
  return { ...hidden, ...fields };
}

/** Shared references are shown in full, which could grow without end: hence the budget. */
function display(value: unknown, open: Set<object>, budget: { left: number }): unknown {
  if (typeof value === 'bigint') return `${value}n`;
  if (typeof value === 'number') return Number.isFinite(value) ? value : String(value);
  if (typeof value !== 'object' || value === null) return value;
  if (open.has(value)) return '[circular]';
  if (budget.left-- <= 0) return '[more]';
  if (value instanceof Date) return value.toJSON() ?? 'Invalid Date';
  if (value instanceof RegExp || value instanceof URL || value instanceof URLSearchParams) {
    return value.toString();
  }
  if (value instanceof ArrayBuffer) return display(new Uint8Array(value), open, budget);
  if (ArrayBuffer.isView(value)) {
    const bytes = Buffer.from(value.buffer, value.byteOffset, value.byteLength);
    return `${classOf(value)}(${bytes.toString('hex')})`;
  }
  open.add(value);
  const inner = (part: unknown) => display(part, open, budget);
  const shown =
    Symbol.iterator in value
      ? Object.values(Array.isArray(value) ? value : [...(value as Set<unknown>)]).map(inner)
      : Object.fromEntries(Object.entries(value).map(([key, part]) => [key, inner(part)]));
  open.delete(value);
  return shown;
}
