import type { StateValue } from 'xstate';
import type { StateStructure, Structure } from '../machine/structure.js';

// What can be said of two deployments of a machine from their structures alone. A process has the
// functions of its own code only, so no guard of another's can be asked.

export type Transition = StateStructure['transitions'][number];

export const structureIn = (deployment: { structure: string }) =>
  JSON.parse(deployment.structure) as Structure;

export const statesOf = (state: StateStructure): StateStructure[] => [
  state,
  ...state.states.flatMap(statesOf),
];

const transitionsOf = (state: StateStructure) => statesOf(state).flatMap((it) => it.transitions);

const isNamed = (event: string) =>
  event !== '' && !event.startsWith('xstate.') && !event.endsWith('*');

/** The types of event that these machines name, as opposed to those that only a wildcard takes. */
export const eventsOf = (...machines: StateStructure[]) =>
  new Set(machines.flatMap(transitionsOf).flatMap(({ event }) => (isNamed(event) ? event : [])));

/** Whether a transition is for this type of event, by its name or by a wildcard. */
export const takes = ({ event }: Transition, type: string) =>
  event === type ||
  event === '*' ||
  (event.endsWith('.*') && `${type}.`.startsWith(event.slice(0, -1)));

/** A machine with fewer states, or with no transition, may be a reader's stub or a first sketch. */
export const isFullMachine = (machine: StateStructure) =>
  statesOf(machine).length > 2 && transitionsOf(machine).length > 0;

/** The machines' ids do not count, since two applications may well both call theirs "order". */
export function shareAName(a: StateStructure, b: StateStructure): boolean {
  const namesOf = (machine: StateStructure) => [
    ...machine.states.flatMap(statesOf).map(({ key }) => `state ${key}`),
    ...eventsOf(machine),
  ];
  const names = new Set(namesOf(a));
  return namesOf(b).some((name) => names.has(name));
}

/** Where an actor with this value would be in this machine. Undefined if it has no such state. */
function activeIn(state: StateStructure, value: StateValue = {}): StateStructure[] | undefined {
  const inner = new Map(typeof value === 'string' ? [[value, {}]] : Object.entries(value));
  if ([...inner.keys()].some((key) => !state.states.some((it) => it.key === key))) return undefined;
  const below = state.states
    .filter(
      ({ key }) =>
        state.type === 'parallel' || (inner.size > 0 ? inner.has(key) : key === state.initial),
    )
    .map((child) => activeIn(child, inner.get(child.key)));
  return below.every((states) => states !== undefined) ? [state, ...below.flat()] : undefined;
}

/** Whether the `newer` states have a transition of this sort that the `own` ones lack. */
function adds(own: StateStructure[], newer: StateStructure[], sort: (it: Transition) => boolean) {
  const describe = (states: StateStructure[]) =>
    states.flatMap(({ path, transitions }) =>
      transitions
        .filter(sort)
        // A bundler may rename `and`, `or` and `not`.
        .map(({ event, guard }) => JSON.stringify([path, event, guard?.replace(/[\w$]+\(/g, '(')])),
    );
  const known = describe(own);
  const count = (all: string[], one: string) => all.filter((it) => it === one).length;
  return describe(newer).some((it, _, all) => count(all, it) > count(known, it));
}

/** Whether `newer` may take an event that `own` names no transition for, in the state `value`. */
export function mayTake(
  own: StateStructure,
  newer: StateStructure,
  value: StateValue,
  type: string,
) {
  // A sender's stub of the machine may list the events with transitions that do nothing.
  const forEvent = (it: Transition) => takes(it, type) && it.targets.length + it.actions.length > 0;
  const [here = [], there] = [activeIn(own, value), activeIn(newer, value)];
  // A migration or a new `always` will move the actor, and there is no telling where to.
  if (!there || adds(here, there, ({ event }) => event === ''))
    return transitionsOf(newer).some(forEvent);
  return adds(here, there, forEvent);
}

/** What of a state acts on an actor that sits in it, without any event. */
const standingPartOf = ({ type, states, delays, invokes, transitions }: StateStructure) =>
  JSON.stringify([
    type,
    type === 'parallel' && states.map(({ key }) => key),
    delays,
    invokes,
    transitions.filter(({ event }) => event === ''),
  ]);

function changedPaths(before: StateStructure, now: StateStructure | undefined): string[] {
  const parts = new Map(now && statesOf(now).map((it) => [it.path, standingPartOf(it)]));
  return statesOf(before).flatMap((it) =>
    parts.get(it.path) === standingPartOf(it) ? [] : it.path,
  );
}

/** The states whose parked actors a deploy may affect. The root's empty path stands for all actors. */
export function affectedPaths(before: Structure, now: Structure): string[] {
  // No index says which actors have a child machine, or what state that is in.
  const inChild = Object.entries(before.machines).some(
    ([route, child]) => changedPaths(child, now.machines[route]).length > 0,
  );
  return inChild ? [''] : changedPaths(before, now);
}
