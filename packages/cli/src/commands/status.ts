import type { Overview } from '#console/operations';
import { relative, shorten, span, tally } from '#console/text';
import { actorTypeHeader, actorTypeRow } from '../terminal/actor-view.js';
import { failingHeader, failingRow } from '../terminal/failing-view.js';
import { operate, operatorCommand, type Flags } from '../terminal/operate.js';
import { heading, line, table, type Cell } from '../terminal/output.js';

function section(title: string, header: string[], rows: Cell[][]): void {
  heading(title);
  if (rows.length > 0) table(header, rows, '  ');
  else line(['dim', '  none']);
}

function print(overview: Overview) {
  const { now, schema, processes, actors, suspended, failing, backlogs, deadLetters } = overview;
  line(['dim', `Schema ${schema}`]);
  section(
    'Processes',
    ['host', 'pid', 'mailbox', 'connection', 'up', 'reported', 'events', 'in', 'out', ''],
    processes.map(({ host = '', pid = '', connection, totals, problems = [], ...process }) => [
      host,
      pid,
      connection?.mailbox ?? '-',
      connection
        ? [
            connection.state === 'ready' ? 'green' : 'yellow',
            `${connection.state}${connection.enabled ? '' : ', disabled'}`,
          ]
        : '-',
      span(now - process.startedAt),
      [process.silent ? 'red' : 'dim', relative(process.seenAt, now)],
      totals?.events ?? '',
      totals?.received ?? '',
      totals?.sent ?? '',
      ['red', shorten(problems.join(' '), 100)],
    ]),
  );
  for (const { host, pid, limits = [] } of processes)
    for (const limit of limits) line(['yellow', `  Process ${pid} on ${host}: ${limit}`]);
  section('Actors', actorTypeHeader, actors.map(actorTypeRow));
  section(
    'Backlogs',
    ['kind', 'name', 'waiting', 'oldest', 'for', ''],
    backlogs.map(({ kind, name, count, oldestAgeMs, oldestKey, served }) => [
      kind,
      name,
      tally(count),
      span(oldestAgeMs),
      shorten(oldestKey, 60),
      ['red', served ? '' : 'no process serves it'],
    ]),
  );
  section(
    'Suspended',
    ['type', 'key', 'since', 'error'],
    suspended.map(({ type, key, since, error }) => [
      type,
      key,
      relative(since, now),
      shorten(error ?? '', 100),
    ]),
  );
  section(
    'Failing handlers',
    failingHeader,
    failing.map((event) => failingRow(event, now)),
  );
  section(
    'Dead letters',
    ['reason', 'count'],
    deadLetters.map(({ reason, count }) => [reason, tally(count)]),
  );
}

export const statusCommand = () =>
  operatorCommand('status', 'Show processes, actors, backlogs and dead letters.').action(
    (flags: Flags) => operate(flags, ({ overview }, context) => overview(context), print),
  );
