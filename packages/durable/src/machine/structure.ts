import type { AnyStateNode } from 'xstate';
import type { Chart, Program } from './chart.js';
import { builtInOf } from './internals.js';
import { trafficOf, type Traffic } from './marks.js';
import type { Kind } from './saved.js';
import { actionsOf, childrenOf, delayOf, nameOf, transitionsOf } from './states.js';

/** A state, as JSON for drawing. Paths are keys joined by dots, as in a `StateSummary`. */
export interface StateStructure {
  key: string;
  path: string;
  type: AnyStateNode['type'];
  /** The key of the initial child. */
  initial?: string;
  history?: 'shallow' | 'deep';
  tags: string[];
  entry: string[];
  exit: string[];
  /** The `event` of an `always` is empty, and an `after` has a `delay`. `targets` are paths. */
  transitions: {
    event: string;
    delay?: string | number;
    guard?: string;
    targets: string[];
    actions: string[];
  }[];
  delays: string[];
  invokes: { id: string; src: string; kind: Kind }[];
  states: StateStructure[];
  /** On a machine's root: each child machine's `src`, to its key in `machines`. The top one's is empty. */
  childMachines?: Record<string, string>;
}

/** The root state, with each child machine under the `src`s that lead to it, joined by " > ". */
export interface Structure extends StateStructure {
  machines: Record<string, StateStructure>;
  /** What it and its children send and call, as far as their definitions show it. */
  traffic: Traffic[];
}

export function structureOf({ charts }: Program): Structure {
  const [root, ...children] = charts.values();
  const draw = (chart: Chart): StateStructure => {
    const routes = [...chart.sources.values()].flatMap(({ src, chart: child }) =>
      child ? [[src, child.route.join(' > ')] as const] : [],
    );
    return {
      ...stateStructure(chart, chart.machine.root),
      ...(routes.length > 0 && { childMachines: Object.fromEntries(routes) }),
    };
  };
  return {
    ...draw(root!),
    machines: Object.fromEntries(children.map((chart) => [chart.route.join(' > '), draw(chart)])),
    traffic: [...new Set([...charts.values()].flatMap(trafficIn))],
  };
}

function trafficIn({ machine, states, sources }: Chart): Traffic[] {
  return [
    ...Object.values(machine.implementations.actions),
    ...[...states.values()].flatMap(actionsOf).map(({ action }) => action),
    ...[...sources.values()].map(({ logic }) => logic),
  ].flatMap((marked) => trafficOf(marked) ?? []);
}

function stateStructure(chart: Chart, state: AnyStateNode): StateStructure {
  const labels = (actions: unknown) => [actions ?? []].flat().map(labelOf);
  return {
    key: state.key,
    path: state.path.join('.'),
    type: state.type,
    ...(state.type === 'compound' && { initial: state.initial.target[0]!.key }),
    ...(state.type === 'history' && { history: state.history || 'shallow' }),
    tags: state.tags,
    entry: labels(state.config.entry),
    exit: labels(state.config.exit),
    transitions: transitionsOf(state).map((transition) => ({
      event: transition.eventType,
      ...(delayOf(transition) !== undefined && { delay: delayOf(transition) }),
      ...(transition.guard !== undefined && { guard: labelOf(transition.guard) }),
      targets: transition.target?.map((target) => target.path.join('.')) ?? [],
      actions: labels(transition.actions),
    })),
    delays: chart.afters.get(state)?.map(({ delay }) => delay) ?? [],
    invokes: chart.invokes.get(state)?.map(({ id, src, kind }) => ({ id, src, kind })) ?? [],
    states: childrenOf(state).map((child) => stateStructure(chart, child)),
  };
}

function labelOf(reference: unknown): string {
  if (typeof reference !== 'function') return String(nameOf(reference));
  const traffic = trafficOf(reference);
  if (traffic) return `send ${traffic.to.replace(/^.*\//, '')}`;
  const builtIn = builtInOf(reference);
  if (builtIn?.guards) return `${reference.name}(${builtIn.guards.map(labelOf).join(', ')})`;
  // Of XState's own, only `stateIn` has no type. A bundler may change the function's name.
  return builtIn ? (builtIn.type?.replace('xstate.', '') ?? 'stateIn') : 'inline';
}
