import type { ActorView, Overview } from '#console/operations';
import { childName, listedStatuses, relative, stateName, tally } from '#console/text';
import type { DatabaseFlags } from '../database-flags.js';
import { brief, heading, json, line, shellWord, table, tones, type Cell } from './output.js';

const statusStyles = { suspended: 'red', paused: 'yellow', active: 'green' } as const;

export const statusCell = (status: string): Cell => [
  statusStyles[status as keyof typeof statusStyles] ?? 'dim',
  status,
];

export const actorTypeHeader = ['type', 'version', 'hosts', ...listedStatuses];

export const actorTypeRow = (each: Overview['actors'][number]): Cell[] => [
  each.type,
  each.version,
  each.hosts || ['red', 'none'],
  tally(each.active),
  tally(each.done),
  tally(each.paused),
  each.suspended && ['red', tally(each.suspended)],
];

export function printHistory(steps: ActorView['history'], indent = ''): void {
  const rows = steps.map(({ at, type, accepted, value, event }): Cell[] => [
    ['dim', new Date(at).toISOString()],
    type,
    accepted ? `→ ${stateName(value)}` : ['yellow', `not taken in ${stateName(value)}`],
    brief(event),
  ]);
  table(undefined, rows, indent);
}

/** So that a pasted cure reaches the same actor. A URL may hold a password, and is left to fill in. */
const sameDatabase = ({ database, dataDir, schema }: DatabaseFlags) => [
  ...(database === undefined ? [] : ['--database URL']),
  ...(dataDir === undefined ? [] : [`--data-dir ${shellWord(dataDir)}`]),
  ...(schema === undefined ? [] : [`--schema ${shellWord(schema)}`]),
];

function printCures(
  { type, key, status, fault, skippable }: ActorView,
  flags: DatabaseFlags,
): void {
  if (status !== 'paused' && status !== 'suspended' && !fault) return;
  const dashes = [type, key].some((word) => word.startsWith('-')) ? '-- ' : '';
  const target = `${dashes}${shellWord(type)} ${shellWord(key)}`;
  const command = ['serverconn actors resume', ...sameDatabase(flags)].join(' ');
  line(['cyan', `    ${command} ${target}`]);
  if (skippable) line(['cyan', `    ${command} --skip ${target}`]);
}

/** The verdict comes first, and then the evidence. */
export function printActor(actor: ActorView, flags: DatabaseFlags): void {
  const { now, diagnosis, inbox, timers, children, history, updatedAt } = actor;
  const state = stateName(actor.value);
  const changed = updatedAt === null ? '' : `  changed ${relative(updatedAt, now)}`;
  line(
    ['bold', `${actor.type} ${actor.key}`],
    '  ',
    statusCell(actor.status),
    state && `  in ${state}`,
    ['dim', changed],
  );
  line();
  line([tones[diagnosis.tone], diagnosis.headline]);
  for (const detail of diagnosis.details) line(`  ${detail}`);
  if (diagnosis.cure) line(`  ${diagnosis.cure}`);
  printCures(actor, flags);

  const section = (title: string, rows: Cell[][]) => {
    if (rows.length === 0) return;
    heading(title);
    table(undefined, rows, '  ');
  };
  section(
    `Inbox (${tally(inbox.count)})`,
    inbox.entries
      .slice(0, 5)
      .map((entry) => [
        ['dim', relative(entry.createdAt, now)],
        entry.type,
        entry.sender,
        brief(entry.event),
      ]),
  );
  section(
    'Timers',
    timers.slice(0, 10).map(({ dueAt, label }) => [['dim', relative(dueAt, now)], label]),
  );
  section(
    'Children',
    children
      .slice(0, 10)
      .map((child) => [
        childName(child),
        ['dim', child.kind],
        stateName(child.value) || child.status,
      ]),
  );
  if (history.length > 0) heading('Latest steps');
  printHistory(history.slice(-5), '  ');
  for (const [title, value] of Object.entries({ Context: actor.context, Output: actor.output })) {
    if (value === null) continue;
    heading(title);
    json(value, '  ');
  }
}
