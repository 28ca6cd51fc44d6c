import type { Entry, InboxPage, WaitingEntry } from '#store';
import { inspectSaved } from '../codec/codec.js';
import { isAcknowledgement } from '../effects/effect.js';
import type { TreeInput } from '../tree/contract.js';
import { goesFirst, type Unstored } from './entries.js';
import { isToBeDropped } from './faults.js';
import type { Resident } from './resident.js';
import { reportIn, type Input } from './turn.js';

/** What a turn has before it, in the order in which it is taken. */
export interface Agenda {
  chores: readonly Input[];
  /** The chores that are in the inbox. */
  acknowledgements: WaitingEntry[];
  waiting: WaitingEntry[];
  timers: boolean;
  /** From this process, and not yet stored. */
  submitted: readonly { entry: Unstored }[];
  /** Whether those may skip the inbox. */
  direct: boolean;
  /** Takes one input besides the chores, so that whatever goes wrong is that one's doing. */
  single: boolean;
  /** The turn is a try of the actor's fault. */
  retrying: boolean;
  /** The effects that recovery leaves alone: they run here, or their end is on its way to the tree. */
  accountedFor: (n: number) => boolean;
}

export interface Situation extends Pick<Agenda, 'submitted' | 'direct' | 'single'> {
  resident: Resident;
  /** The latest word on which actions have run. */
  acknowledgement: Entry | undefined;
  page: InboxPage;
  /** The inbox's entries from effects and calls. Read only where they matter. */
  reports: WaitingEntry[];
  /** It may take no step at all. */
  halted: boolean;
  /** It may look for stored work. */
  working: boolean;
  runsEffects: boolean;
}

export function agendaFor(situation: Situation): Agenda {
  const { resident, acknowledgement, page, submitted, halted, working, runsEffects } = situation;
  const { fault } = resident.row;
  let ended: Set<number> | undefined;
  // In their place behind the events, acknowledgements would never reach an actor that is behind on its actions.
  const stored = halted ? [] : situation.reports.filter(acknowledges);
  const notStored = (entries: WaitingEntry[]) =>
    stored.length === 0
      ? entries
      : entries.filter((it) => !stored.some(({ seq }) => seq === it.seq));
  const agenda: Agenda = {
    chores: acknowledgement && !halted ? [...stored, acknowledgement] : stored,
    acknowledgements: stored,
    waiting: [],
    timers: false,
    submitted,
    direct: situation.direct && !fault,
    single: situation.single || fault !== null,
    retrying: false,
    accountedFor: (n) => {
      const unheard = () => [...situation.reports, ...submitted.map(({ entry }) => entry)];
      ended ??= new Set(unheard().flatMap((entry) => endedBy(resident, entry)));
      return ended.has(n) || resident.runner?.has(n) === true;
    },
  };
  if (halted) return agenda;
  const recovery: Input[] = resident.needsRecovery(runsEffects) ? ['recover'] : [];
  const { childFailure } = resident;
  if (childFailure) {
    const retrying = fault?.n === childFailure.work.n;
    return {
      ...agenda,
      chores: [...agenda.chores, ...recovery, 'fail'],
      direct: false,
      single: true,
      retrying,
    };
  }
  if (fault) {
    const retry = working && retryOf(situation, notStored, recovery);
    if (!retry) return agenda;
    return { ...agenda, ...retry, chores: [...agenda.chores, ...retry.chores], retrying: true };
  }
  if (recovery.length > 0) agenda.chores = [...agenda.chores, ...recovery];
  // What goes first is taken now if it may skip the inbox, and otherwise after it has been stored.
  if (submitted.length > 0 && goesFirst(submitted[0]!.entry)) return agenda;
  agenda.waiting = notStored(page.entries);
  agenda.timers = working && resident.timersMayFire(page);
  return agenda;
}

type Retry = Pick<Agenda, 'chores'> & Partial<Pick<Agenda, 'waiting' | 'timers'>>;

/** Recovery goes before a step that may pass, so that older actions stay ahead of that step's. */
function retryOf(
  { resident, page, reports, runsEffects }: Situation,
  notStored: (entries: WaitingEntry[]) => WaitingEntry[],
  recovery: Input[],
): Retry | undefined {
  const { row, tree, runner, retryDue } = resident;
  const { kind, n, trying } = row.fault!;
  if (retryDue && isToBeDropped(row)) return { chores: ['skip'] };
  if (n === undefined || !tree?.isUnfinished(n)) {
    if (!retryDue) return undefined;
    const waiting = kind === 'event' ? notStored(page.entries).slice(0, 1) : [];
    return { chores: recovery, waiting, timers: kind === 'timer' };
  }
  // Its end goes ahead of the events that have waited for it.
  const end = reports.find((entry) => endedBy(resident, entry).includes(n));
  if (end && (trying || retryDue)) return { chores: recovery, waiting: notStored([end]) };
  if (!retryDue) return undefined;
  if (trying && (runner || kind === 'call')) return { chores: ['overdue'] };
  return runsEffects ? { chores: ['retry'] } : undefined;
}

const acknowledges = (entry: Entry) =>
  entry.kind === 'input' && isAcknowledgement(inspectSaved(entry.body) as TreeInput);

function endedBy({ tree, type }: Resident, entry: Entry): readonly number[] {
  const report = reportIn(entry, type.environment.codec);
  return (report && tree?.endedBy(report)) ?? [];
}
