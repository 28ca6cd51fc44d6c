import type { TreeInput } from '../machine/contract.js';
import { isAcknowledgement, type ActionFailure } from '../machine/effect.js';
import { inspectSaved } from '../machine/inspect-saved.js';
import type { Entry, NewEntry, WaitingEntry } from '../records.js';
import type { ActorState } from './actor-state.js';
import { isToBeDropped } from './faults.js';
import { reportIn, type Input } from './inputs.js';

/** What an actor may do in its next turn. The first that applies counts. */
export type Readiness =
  /** It is paused, or held until an operator or new code releases it. It takes no input at all. */
  | 'blocked'
  /** The same, for something that only this process knows of: a turn that could not be stored, or other suspects. */
  | 'waiting'
  /** It has a fault, and takes only what that needs: the next try, the end of a try, or nothing yet. */
  | 'retryDue'
  | 'trying'
  | 'backingOff'
  /** It has too many pending actions, and takes only their acknowledgements. */
  | 'behind'
  | 'ready';

export const isHalted = (readiness: Readiness) =>
  readiness === 'blocked' || readiness === 'waiting';

/** What the host has found for an actor to do. */
export interface Findings {
  readiness: Readiness;
  /** False in a process that is stopping, which stores what it is given and looks for nothing more. */
  seeksWork: boolean;
  /** The first page of the inbox, if it was read. */
  waiting: WaitingEntry[];
  /** The inbox's entries from effects and calls, where they matter. */
  reports: WaitingEntry[];
  /** From this process, and not yet stored. */
  submitted: readonly NewEntry[];
  /** The inbox is believed to hold nothing more, so that those may skip it. */
  maySkipInbox: boolean;
  /** Takes one step at most, so that whatever goes wrong is that step's doing. */
  oneStep: boolean;
  timersDue: boolean;
  /** This process's latest word on which actions have run, if that is not yet stored. */
  acknowledgement: Entry | undefined;
  childFailure: ActionFailure | undefined;
  needsRecovery: boolean;
  /** Undefined if none of the actor's effects run in this process. */
  running: { has(n: number): boolean } | undefined;
}

type Actor = Pick<ActorState, 'type' | 'row' | 'tree' | 'runsEffects'>;

export type Plan = Pick<ActorState, 'isRetry' | 'takesAll' | 'knowsInbox' | 'isAccountedFor'> & {
  inputs: Input[];
};

/** A chain of timers without delay must still let the turn end. */
const timers: Input[] = Array.from({ length: 100 }, () => ({ kind: 'timer' }));

/** Picks the inputs of the next turn, and their order: housekeeping, the inbox, timers, and then what skips the inbox. */
export function planTurn(actor: Actor, found: Findings): Plan {
  const { reports, submitted, acknowledgement, childFailure } = found;
  const { fault } = actor.row;
  let ended: Set<number> | undefined;
  const plan: Plan = {
    inputs: [],
    isRetry: false,
    takesAll: found.oneStep || fault !== null || childFailure !== undefined,
    knowsInbox: found.maySkipInbox && !fault && !childFailure,
    isAccountedFor: (n) => {
      ended ??= new Set([...reports, ...submitted].flatMap((entry) => endedBy(actor, entry)));
      return ended.has(n) || found.running?.has(n) === true;
    },
  };
  if (isHalted(found.readiness)) return plan;

  // In their place behind the events, acknowledgements would never reach an actor that is behind on its actions.
  const stored = reports.filter(acknowledges);
  const { inputs } = plan;
  for (const entry of acknowledgement ? [...stored, acknowledgement] : stored)
    inputs.push({ kind: 'acknowledgement', entry });
  const fromInbox = (entries: WaitingEntry[]) =>
    entries
      .filter((entry) => !stored.some(({ seq }) => seq === entry.seq))
      .map((entry): Input => ({ kind: 'stored', entry }));
  const recovery: Input[] = found.needsRecovery ? [{ kind: 'recover' }] : [];

  if (childFailure) {
    inputs.push(...recovery, { kind: 'childFailed', failure: childFailure });
    plan.isRetry = fault?.n === childFailure.work.n;
  } else if (fault) {
    const retry = found.seeksWork && planRetry(actor, found, fromInbox, recovery);
    if (retry) inputs.push(...retry);
    plan.isRetry = Boolean(retry);
  } else {
    // What an effect has sent at once goes ahead of the inbox and the timers.
    const steps = submitted[0]?.seq === undefined ? fromInbox(found.waiting) : [];
    if (submitted[0]?.seq === undefined && found.timersDue) steps.push(...timers);
    // A turn that leaves some of the inbox cannot assume that it has emptied it.
    if (found.oneStep && steps[1]?.kind === 'stored') plan.knowsInbox = false;
    for (const entry of plan.knowsInbox ? submitted : []) steps.push({ kind: 'unstored', entry });
    inputs.push(...recovery, ...(found.oneStep ? steps.slice(0, 1) : steps));
  }
  return plan;
}

/** Undefined if it is not time to try. Recovery goes before a step that may pass, so that older actions stay ahead of that step's. */
function planRetry(
  actor: Actor,
  { readiness, waiting, reports, running }: Findings,
  fromInbox: (entries: WaitingEntry[]) => Input[],
  recovery: Input[],
): Input[] | undefined {
  const { row, tree, runsEffects } = actor;
  const { kind, n, trying } = row.fault!;
  const isDue = readiness === 'retryDue';
  if (isDue && isToBeDropped(row)) return [{ kind: 'skip' }];
  if (n === undefined || !tree?.isUnfinished(n)) {
    const steps = kind === 'event' ? fromInbox(waiting) : kind === 'timer' ? timers : [];
    return isDue ? [...recovery, ...steps.slice(0, 1)] : undefined;
  }
  // The end of the effect at fault goes ahead of the events that have waited for it.
  const end = reports.find((entry) => endedBy(actor, entry).includes(n));
  if (end && (trying || isDue)) return [...recovery, ...fromInbox([end])];
  if (!isDue) return undefined;
  if (trying && (running || kind === 'call')) return [{ kind: 'overdue' }];
  return runsEffects ? [{ kind: 'retry' }] : undefined;
}

const acknowledges = (entry: Entry) =>
  entry.kind === 'input' && isAcknowledgement(inspectSaved(entry.body) as TreeInput);

function endedBy({ tree, type }: Actor, entry: Entry): readonly number[] {
  const report = reportIn(entry, type.application.codec);
  return (report && tree?.endedBy(report)) ?? [];
}
