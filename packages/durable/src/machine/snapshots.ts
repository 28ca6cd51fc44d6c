import type { AnyMachineSnapshot, AnyStateNode, SnapshotStatus } from 'xstate';
import type { Chart, Source } from './chart.js';
import { activeStates, withStates, type AnySnapshot, type Logic } from './internals.js';
import { guardLostResult } from './results.js';
import type { Encoded, SavedState } from './saved.js';
import { strayState } from './states.js';

/** The states that were saved one by one, if the machine still has them all. */
export function irregularStates(chart: Chart, { order, irregular }: SavedState) {
  const states = irregular && order!.map((path) => chart.states.get(path));
  return states?.every((state) => state !== undefined) ? states : undefined;
}

/** A snapshot in a saved state, made without running anything. One that does not fit is inert. */
export function resolve(chart: Chart, saved: SavedState): AnyMachineSnapshot {
  const { machine } = chart;
  const value = saved.value!;
  const states = irregularStates(chart, saved);
  const isRegular = !states && strayState(machine.root, value) === undefined;
  const base = machine.resolveState({ value: isRegular ? value : {}, context: {} });
  if (isRegular) return base;
  const tags = new Set(states?.flatMap((state) => state.tags));
  const snapshot = { ...base, status: 'active', value, tags, ...(!states && { can: () => false }) };
  return withStates(snapshot as AnyMachineSnapshot, states ?? []);
}

/** `resolved` saves resolving the value again, where the caller has done so. */
export function readSnapshot(
  source: Source | undefined,
  saved: SavedState,
  decode: (text: Encoded) => unknown,
  childOf: (n: number) => unknown,
  resolved?: AnyMachineSnapshot,
): AnySnapshot {
  const rest = readData(saved.status ?? 'active', saved.data, decode);
  if (saved.value === undefined) return rest;
  const { value, order, history = {}, children = {} } = saved;
  const context = decode(saved.context!);
  const chart = source?.chart;
  if (!chart) return Object.assign(rest, { value, context });

  const base = resolved ?? resolve(chart, saved);
  const rank = (state: AnyStateNode) => {
    const index = order?.indexOf(chart.paths.get(state)!) ?? -1;
    return index >= 0 ? index - order!.length : state.order;
  };
  const states = activeStates(base).toSorted((a, b) => rank(a) - rank(b));
  const snapshot = Object.assign(withStates(base, states), rest, {
    context,
    children: Object.fromEntries(Object.entries(children).map(([id, n]) => [id, childOf(n)])),
    historyValue: Object.fromEntries(
      Object.entries(history).map(([path, paths]) => [
        chart.states.get(path)?.id,
        paths.map((it) => chart.states.get(it)),
      ]),
    ),
  });
  return guardLostResult(snapshot);
}

/** The part of a snapshot that is stored as `data`. */
export function dataOf(logic: Logic, snapshot: AnySnapshot): object {
  const { status: _, ...data } = logic.getPersistedSnapshot?.(snapshot) ?? snapshot;
  // These two come back anyway, and without them most data is plain JSON.
  if (data.output === undefined) delete data.output;
  if (data.error === undefined) delete data.error;
  return data;
}

export function readData(
  status: SnapshotStatus,
  data: Encoded | undefined,
  decode: (text: Encoded) => unknown,
): AnySnapshot {
  const fields = data && (decode(data) as object);
  return guardLostResult({ status, output: undefined, error: undefined, ...fields });
}
