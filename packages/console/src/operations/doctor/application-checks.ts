import { counted, longWaitMs, nextTry, shorten, span } from '../../text/format.js';
import type { Overview } from '../overview.js';
import { faultsOr, ok, problem, warning, type Check } from './check.js';

const curesIfUnserved = {
  actor: 'Start a runtime that has it in "actors".',
  route: 'Start or enable a runtime that has this route.',
  live: 'Start or enable a runtime that routes to this live actor.',
  outbox: 'Start a runtime that connects as this mailbox.',
};

const curesIfSlow = {
  actor: 'See why with "serverconn actors show".',
  route: 'Its handler is slow or failing: see "serverconn handlers list", and its process’s log.',
  live: 'Start an actor with this system id, under fromRuntime.',
  outbox:
    'The edge is out of reach, or the recipient’s mailbox is full: see "serverconn status", and "serverconn mailboxes" on the edge.',
};

/** One for each route, which names its first failing event. */
function handlerChecks({ now, failing }: Overview): Check[] {
  return faultsOr(
    failing.map(
      ({ id, route, count, sender, error, retryAt }, i) =>
        route !== failing[i - 1]?.route &&
        problem(
          'handlers',
          `The handler of ${route} is failing on ${counted(count, 'event')}. One from ${sender} is tried again ${nextTry(retryAt, now)}: ${shorten(error, 200)}`,
          `Mend the cause. "serverconn handlers retry ${id}" tries that event now, and "serverconn handlers skip ${id}" makes it a dead letter.`,
        ),
    ),
    ok('handlers', 'None is failing.'),
  );
}

/** What is wrong with the application, as opposed to its database. */
export function applicationChecks(overview: Overview): Check[] {
  const { processes, actors, backlogs, deadLetters } = overview;
  const letters = deadLetters.reduce((sum, { count }) => sum + count, 0);
  const exampleOf = (type: string) => {
    const first = overview.suspended.find((each) => each.type === type);
    return first?.error ? ` ${first.key}: ${shorten(first.error, 300)}` : '';
  };
  return [
    ...faultsOr(
      processes.map(({ host, pid, silent, connection, problems = [] }) => {
        const name = `Process ${pid} on ${host}`;
        if (silent)
          return problem(
            'processes',
            `${name} has stopped reporting.`,
            'It may be frozen. Restart it.',
          );
        const state = connection?.state ?? 'ready';
        if (state === 'ready' && problems.length === 0) return null;
        const finding = `${name} is ${state === 'ready' ? 'failing' : state}. ${problems.join(' ')}`;
        return warning('processes', finding.trim(), 'Read its log, and check that its edge is up.');
      }),
      ok('processes', `${counted(processes.length, 'live process', 'live processes')}.`),
    ),
    ...faultsOr(
      actors.flatMap(({ type, hosts, active, suspended }) => [
        hosts === 0 &&
          active > 0 &&
          problem(
            'actors',
            `No live process hosts ${type}, which has ${counted(active, 'active actor')}.`,
            curesIfUnserved.actor,
          ),
        suspended > 0 &&
          problem(
            'actors',
            `${type} has ${counted(suspended, 'suspended actor')}.${exampleOf(type)}`,
            `Find them with "serverconn actors list ${type} --status suspended", and mend the cause. "serverconn actors show" says when each is tried again.`,
          ),
      ]),
      ok('actors', 'None is suspended or without a host.'),
    ),
    ...handlerChecks(overview),
    ...faultsOr(
      processes.flatMap(({ host, pid, limits = [] }) =>
        limits.map((limit) =>
          warning(
            'limits',
            `Process ${pid} on ${host}: ${limit}`,
            'Find what is slow or stuck, or raise the limit.',
          ),
        ),
      ),
      ok('limits', 'None is reached.'),
    ),
    ...faultsOr(
      backlogs.map(({ kind, name, count, oldestAgeMs, oldestKey, served }) => {
        const queue = `The ${kind === 'outbox' ? 'outbox' : 'inbox'} of ${name} holds ${counted(count, 'message')}`;
        if (!served)
          return problem(
            'backlogs',
            `${queue}, and no live process serves it.`,
            curesIfUnserved[kind],
          );
        const finding = `${queue}. One for ${oldestKey} has waited ${span(oldestAgeMs)}.`;
        return oldestAgeMs > longWaitMs && warning('backlogs', finding, curesIfSlow[kind]);
      }),
      ok('backlogs', `Nothing has waited longer than ${span(longWaitMs)}.`),
    ),
    letters === 0
      ? ok('dead letters', 'None.')
      : warning(
          'dead letters',
          `${counted(letters, 'dead letter')}: ${deadLetters.map(({ reason }) => reason).join(', ')}.`,
          'Read them with "serverconn dead-letters list", then retry or discard them.',
        ),
  ];
}
