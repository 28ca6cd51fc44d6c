import { createHash } from 'node:crypto';
import type { AnyStateNode, AnyTransitionDefinition, StateValue } from 'xstate';

/** Keys joined by dots, with the dots inside a key escaped. The root's is empty. */
export const pathOf = (state: AnyStateNode) =>
  state.path.map((key) => key.replace(/[.\\]/g, '\\$&')).join('.');

export const childrenOf = (state: AnyStateNode): AnyStateNode[] => Object.values(state.states);

export const statesUnder = (state: AnyStateNode): AnyStateNode[] => [
  state,
  ...childrenOf(state).flatMap(statesUnder),
];

/** A final state that ends its parent. */
export const isFinal = (state: AnyStateNode) =>
  state.type === 'final' && state.parent?.type === 'compound';

export const transitionsOf = (state: AnyStateNode): AnyTransitionDefinition[] => [
  ...[...state.transitions.values()].flat(),
  ...(state.always ?? []),
];

export const delayOf = (transition: AnyTransitionDefinition) =>
  (transition as { delay?: string | number }).delay;

/** Every action of a state, with the part of the state that holds it. */
export function actionsOf(state: AnyStateNode): { part: string; action: unknown }[] {
  const inPart = (part: string, actions: readonly unknown[]) =>
    actions.map((action) => ({ part, action }));
  return [
    ...inPart('entry', state.entry),
    ...inPart('exit', state.exit),
    ...inPart('initial', state.initial.actions),
    ...transitionsOf(state).flatMap((transition) => {
      const { eventType, actions } = transition;
      if (delayOf(transition) !== undefined) return inPart('after', actions);
      return inPart(eventType ? `on ${eventType}` : 'always', actions);
    }),
  ];
}

/** The name by which an action or guard refers to its implementation, unless it is inline. */
export const nameOf = (reference: unknown): string | undefined =>
  typeof reference === 'object'
    ? (reference as { type: string } | null)?.type
    : typeof reference === 'string'
      ? reference
      : undefined;

/** The path of the first state in `value` that the machine cannot be in. */
export function strayState(state: AnyStateNode, value: StateValue): string | undefined {
  const entries = Object.entries(typeof value === 'string' ? { [value]: {} } : value);
  for (const [index, [key, inner]] of entries.entries()) {
    const child = Object.hasOwn(state.states, key) ? state.states[key] : undefined;
    const fits = child && child.type !== 'history' && (index === 0 || state.type === 'parallel');
    const stray = fits ? strayState(child, inner ?? {}) : [...state.path, key].join('.');
    if (stray !== undefined) return stray;
  }
  return undefined;
}

/** Whether these are a root, one child of each compound state, and every region of each parallel. */
export function areRegular(states: AnyStateNode[]): boolean {
  let expected = 1;
  for (const state of states) {
    if (state.parent && !states.includes(state.parent)) return false;
    if (state.type !== 'compound' && state.type !== 'parallel') continue;
    const children = childrenOf(state).filter((child) => child.type !== 'history');
    const wanted = state.type === 'compound' ? 1 : children.length;
    if (children.filter((child) => states.includes(child)).length !== wanted) return false;
    expected += wanted;
  }
  return states.length === expected;
}

export const hash = (text: string, length: number) =>
  createHash('sha256').update(text).digest('base64url').slice(0, length);

/** Tells functions apart across deploys, for as long as their source stays the same. */
export const hashOfSource = (source: unknown) => hash(String(source).replace(/\s+/g, ''), 8);
