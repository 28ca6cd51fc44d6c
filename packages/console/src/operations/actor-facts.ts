import { describeWork } from '#durable';
import type { InspectedActor, InspectedTree, StateStructure, Structure } from '#durable';
import { readHistory } from '#store';
import { activeStates, childName, isExternal, statesOf, triggerOf } from '../text/statechart.js';
import type { Context } from './context.js';
import { lettersFor, requireActor, type Address } from './find-actor.js';
import { liveProcesses } from './overview.js';
import { showEntry, showSaved } from './stored-values.js';

export async function actorHistory(context: Context, address: Address) {
  await requireActor(context, address);
  return historyOf(context, address);
}

async function historyOf({ sql }: Context, { type, key }: Address) {
  return (await readHistory(sql, type, key)).map(({ state, event, ...step }) => ({
    ...step,
    value: JSON.parse(state) as unknown,
    event: event === null ? null : showSaved(event),
  }));
}

const maxCharts = 20;

/** The actor's own machine, and then each running child machine. */
function chartsOf(root: Structure, actor: InspectedActor | undefined, name: string) {
  const charts: { name: string; structure: StateStructure; value: unknown }[] = [];
  const visit = (at: InspectedActor | undefined, label: string, route: string | undefined) => {
    if (route === undefined) return;
    const structure = route === '' ? root : root.machines[route];
    if (!structure || charts.length === maxCharts) return;
    charts.push({ name: label, structure: { ...structure, key: label }, value: at?.value ?? null });
    const prefix = at === actor ? '' : `${label} > `;
    for (const child of at?.children ?? []) {
      if (child.kind === 'machine')
        visit(child, prefix + childName(child), structure.childMachines?.[child.src]);
    }
  };
  visit(actor, name, '');
  return charts;
}

function timerLabel(structure: Structure, event: unknown): string {
  const { type } = Object(event) as { type?: string };
  for (const state of [structure, ...Object.values(structure.machines)].flatMap(statesOf)) {
    const after = state.transitions.find((each) => each.event === type && each.delay !== undefined);
    if (after) return [triggerOf(state, after), ...after.targets].join(' → ');
  }
  return String(type);
}

export async function actorFacts(context: Context, address: Address) {
  const { type, key } = address;
  const { machine, row, inbox, delayed, skippable } = await requireActor(context, address);
  const [history, { now, serving }, deadLetters] = await Promise.all([
    historyOf(context, address),
    liveProcesses(context),
    lettersFor(context, address),
  ]);
  const { structure } = machine;
  const saved = row?.snapshot ? showSaved(row.snapshot) : undefined;
  const tree = typeof saved === 'object' ? (saved as InspectedTree) : undefined;
  const active = tree?.status === 'active' ? activeStates(structure, tree.value) : [];
  const transitions = active.flatMap((state) => state.transitions);
  const timers = [
    ...(tree?.timers ?? []).map(({ dueAt, event }) => ({
      dueAt,
      label: timerLabel(structure, event),
    })),
    ...delayed.map(({ dueAt, body }) => ({
      dueAt,
      label: `send ${showEntry('event', body).type}`,
    })),
  ];
  return {
    now,
    type,
    key,
    status: row?.hold ?? (row && row.status !== 'absent' ? row.status : ('new' as const)),
    error: row?.error ?? null,
    /** What it cannot get past. */
    fault: row?.fault
      ? { kind: row.fault.kind, what: describeWork(row.fault), running: row.fault.trying === true }
      : null,
    failures: row?.failures ?? 0,
    /** Null if it is not tried again by itself. */
    retryAt: row?.retryAt ?? null,
    skippable,
    updatedAt: row?.updatedAt ?? null,
    machineVersion: row?.machineVersion ?? 0,
    /** A higher version than its host's has stored it. */
    tooNew: (row?.machineVersion ?? 0) > machine.version,
    hosts: serving(type),
    value: tree?.value ?? null,
    context: tree ? (tree.context ?? null) : (saved ?? null),
    output: tree?.output ?? null,
    /** The events that its active states have a transition for. */
    accepts: [...new Set(transitions.filter(isExternal).map(({ event }) => event))],
    timers: timers.sort((a, b) => a.dueAt - b.dueAt),
    effects: tree?.effects ?? [],
    children: tree?.children ?? [],
    inbox: {
      count: inbox.count,
      entries: inbox.entries.map(({ kind, body, sender, createdAt }) => {
        return { ...showEntry(kind, body), sender, createdAt };
      }),
    },
    history,
    deadLetters,
    charts: chartsOf(structure, tree, type),
  };
}

export type ActorFacts = Awaited<ReturnType<typeof actorFacts>>;
