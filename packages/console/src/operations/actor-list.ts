import { quote, ServerConnError } from '#base';
import { inspection, listActors, type ListedStatus } from '#store';
import { statesOf } from '../text/statechart.js';
import type { Context } from './context.js';
import { listMachines, machineOf } from './machines.js';

export interface ActorQuery {
  type: string;
  /** A state's keys, joined by dots. */
  state?: string | undefined;
  status?: ListedStatus | undefined;
  after?: string | undefined;
  limit: number;
}

export async function actorPage(context: Context, { type, state, limit, ...rest }: ActorQuery) {
  const { sql } = context;
  const { structure } = await machineOf(context, type);
  const paths = state === undefined ? undefined : [state];
  const [now, rows] = await Promise.all([
    inspection.readNow(sql),
    listActors(sql, {
      actor: type,
      paths,
      status: rest.status,
      after: rest.after,
      limit: limit + 1,
    }),
  ]);
  const known = statesOf(structure).map(({ path }) => path);
  // Actors may still be in a state that a deploy has removed, so the search comes first.
  if (rows.length === 0 && state !== undefined && !known.includes(state)) {
    const choices = known.slice(1, 31).map(quote).join(', ') || 'none';
    const message = `${quote(type)} has no state ${quote(state)}. Its states: ${choices}.`;
    throw new ServerConnError('INVALID_ARGUMENT', message);
  }
  const items = rows.slice(0, limit).map(({ state: value, ...row }) => ({
    ...row,
    value: JSON.parse(value ?? 'null') as unknown,
  }));
  return { now, items, next: rows.length > limit ? items.at(-1)!.key : null };
}

const stateLimits = { states: 100, most: 1000 };

/** The actor types, and how many actors of one of them are in each state. */
export async function stateCounts(context: Context, { type }: { type?: string | undefined }) {
  const machines = await listMachines(context);
  const types = machines.map((each) => each.type);
  const machine = type === undefined ? machines[0] : await machineOf(context, type);
  if (!machine) return { types, type: null, states: [] };
  const groups = await inspection.countByState(context.sql, machine.type, stateLimits);
  const states = statesOf(machine.structure)
    .filter((state) => state.path !== '' && state.type !== 'history')
    .map(({ path }) => {
      const counts = groups.filter(({ paths }) => paths.includes(path)).map(({ count }) => count);
      const more = groups.length === stateLimits.states || counts.includes(stateLimits.most);
      return { path, count: counts.reduce((sum, count) => sum + count, 0), more };
    });
  return { types, type: machine.type, states };
}
