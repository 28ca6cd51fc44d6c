import type { ActorRow, Entry, WaitingEntry } from '#store';
import type { Effect } from '../effects/effect.js';
import { conclude, type Suspension } from './conclude.js';
import { decide } from './decide.js';
import type { Draft } from './draft.js';
import type { Resident } from './resident.js';
import type { Input, Turn } from './turn.js';

/** What a turn has before it, in the order in which it is taken. */
export interface Agenda {
  chores: readonly Input[];
  waiting: WaitingEntry[];
  timers: boolean;
  /** From this process, and not yet stored. */
  submitted: readonly { entry: Entry }[];
  /** Whether those may skip the inbox. */
  direct: boolean;
  /** The steps that have failed in a row so far. */
  failures: number;
}

/** A turn that is decided, and waits for its commit. */
export interface Proposal {
  draft: Draft;
  row: ActorRow;
  effects: Effect[];
  choresDone: readonly Input[];
  /** How many entries it applies, from the inbox or past it. */
  applied: number;
  /** It takes all that waited. */
  drained: boolean;
  /** How many of the submitted entries it applies or appends. The rest are for the next turn. */
  stored: number;
  failure: Suspension | undefined;
  failures: number;
  suspension: Suspension | undefined;
}

/** Steps the resident's tree, which is then ahead of its row. Undefined if there is nothing to step. */
export function propose(
  resident: Resident,
  agenda: Agenda,
  begin: () => Turn,
): Proposal | undefined {
  const { chores, waiting, submitted, direct } = agenda;
  const inputs: Input[] = chores.concat(waiting);
  if (agenda.timers) inputs.push('timers');
  const firstSubmitted = inputs.length;
  if (direct) for (const { entry } of submitted) inputs.push(entry);
  if (inputs.length === 0 && !resident.suspension) return undefined;

  const { turn, taken, failure } = decide(inputs, (again) => {
    if (again) resident.rewind();
    return begin();
  });
  const { draft, stepper } = turn;
  const consumed = Math.min(waiting.length, Math.max(0, taken - chores.length));
  const drained = consumed === waiting.length;
  if (consumed > 0) draft.changes.consumed = waiting.slice(0, consumed);
  const skipped = Math.max(0, taken - firstSubmitted);
  const stored = direct && !failure ? skipped : submitted.length;
  for (let index = skipped; index < stored; index++) draft.add('appended', submitted[index]!.entry);

  const failures = failure ? (taken > chores.length ? 1 : agenda.failures + 1) : 0;
  const suspension =
    resident.suspension ?? (failures >= draft.type.settings.retry.attempts ? failure : undefined);
  const row = conclude(turn, { inboxLength: direct && drained ? consumed : undefined, suspension });
  const effects = stepper.tree?.takeEffects() ?? [];
  resident.keep(stepper.tree);
  return {
    draft,
    row,
    effects,
    choresDone: taken < chores.length ? chores.slice(0, taken) : chores,
    applied: consumed + skipped,
    drained,
    stored,
    failure,
    failures,
    suspension,
  };
}
