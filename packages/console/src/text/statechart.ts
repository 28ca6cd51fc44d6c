import type { StateStructure } from '#durable';
import { statesOf, takes, type Transition } from '#durable/deploy';
import { span } from './format.js';

export { statesOf, takes, type Transition };

/** The states that a state value names, and the root. */
export function activeStates(root: StateStructure, value: unknown): StateStructure[] {
  const inner = new Map(typeof value === 'string' ? [[value, null]] : Object.entries(value ?? {}));
  const children = root.states.filter(({ key }) => inner.has(key));
  return [root, ...children.flatMap((child) => activeStates(child, inner.get(child.key)))];
}

/** Its `src`, with its id unless XState made that up. */
export const childName = ({ id, src }: { id: string; src: string }) =>
  id === src || /^(\d+\.|x:\d+$)/.test(id) ? src : `${src} (${id})`;

/** Whether a sender can cause it, unlike a timer or the end of a child. */
export const isExternal = ({ event }: Transition) => event !== '' && !event.startsWith('xstate.');

const childEvents = [
  ['xstate.done.actor.', 'done'],
  ['xstate.error.actor.', 'failed'],
  ['xstate.snapshot.', 'changed'],
] as const;

/** What sets a transition off, in place of XState's own event names. */
export function triggerOf(state: StateStructure, { event, delay }: Transition): string {
  if (delay !== undefined) return `after ${typeof delay === 'number' ? span(delay) : delay}`;
  if (event === '') return 'always';
  if (event.startsWith('xstate.done.state.')) return 'done';
  const [prefix, outcome] = childEvents.find(([start]) => event.startsWith(start)) ?? [];
  if (!prefix) return event;
  const id = event.slice(prefix.length);
  const name = state.invokes.find((invoke) => invoke.id === id)?.src ?? id;
  return `${name} ${outcome}`;
}
