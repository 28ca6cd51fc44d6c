import { quote } from '#base';
import type { Chart } from './chart.js';
import { builtInOf } from './internals.js';
import { inlineSpawn, notProvided } from './refusals.js';
import { actionsOf, nameOf, transitionsOf } from './states.js';

/** Throws for what a machine names and does not provide, or does that cannot be durable. */
export function checkMachine(chart: Chart): void {
  const { actions, guards, delays } = chart.machine.implementations;

  function provided(where: string, kind: string, table: object, name: string): unknown {
    const found: unknown = Object.hasOwn(table, name) ? Reflect.get(table, name) : undefined;
    if (found === undefined || found === null) throw notProvided(where, kind, name);
    return found;
  }

  function checkGuard(where: string, guard: unknown, seen = new Set<unknown>()): void {
    if (guard === undefined || seen.has(guard)) return;
    seen.add(guard);
    const name = nameOf(guard);
    const parts =
      name === undefined
        ? builtInOf(Object(guard) as object)?.guards
        : [provided(where, 'guard', guards, name)];
    for (const part of parts ?? []) checkGuard(where, part, seen);
  }

  function checkAction(where: string, reference: unknown): void {
    const name = nameOf(reference);
    const action = name === undefined ? reference : provided(where, 'action', actions, name);
    if (typeof action !== 'function') throw notProvided(where, 'action', name ?? action);
    const { type, delay, src } = builtInOf(action) ?? {};
    if (typeof delay === 'string') provided(where, 'delay', delays, delay);
    if (type !== 'xstate.spawnChild' || chart.sourceOf(src)) return;
    throw typeof src === 'string' ? notProvided(where, 'actor', src) : inlineSpawn(where);
  }

  for (const [path, state] of chart.states) {
    const where = `The ${path ? `state ${quote(path)}` : 'root state'} of ${chart.title}`;
    for (const { action } of actionsOf(state)) checkAction(where, action);
    for (const { guard } of transitionsOf(state)) checkGuard(where, guard);
    for (const { src } of state.invoke)
      if (!chart.sourceOf(src)) throw notProvided(where, 'actor', src);
  }
  // `enqueueActions` can reach those that no state names.
  for (const [name, action] of Object.entries(actions)) {
    if (action) checkAction(`The action ${quote(name)} of ${chart.title}`, action);
  }
}
