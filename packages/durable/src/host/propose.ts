import type { ActorRow } from '#store';
import type { Effect } from '../effects/effect.js';
import type { Agenda } from './agenda.js';
import { conclude } from './conclude.js';
import { decide } from './decide.js';
import type { Draft } from './draft.js';
import { addToInbox } from './entries.js';
import { afterFailure, healed, whileTrying, type Failure, type Standing } from './faults.js';
import type { Refusals } from './refusals.js';
import type { Resident } from './resident.js';
import type { Input, Turn } from './turn.js';

/** A chain of timers without delay must still let the turn end. */
const timers: readonly Input[] = Array.from({ length: 100 }, () => 'timer');

/** How long an actor waits for an effect that is tried again. One that lasts longer counts as healthy. */
const longestTryMs = 60_000;
const longestOpenEndedTryMs = 5000;

/** A turn that is decided, and waits for its commit. */
export interface Proposal {
  draft: Draft;
  row: ActorRow;
  effects: Effect[];
  choresDone: readonly Input[];
  /** The other inputs that it has dealt with. */
  steps: readonly Input[];
  /** How many entries it applies, from the inbox or past it. */
  applied: number;
  /** It takes all that waited. */
  drained: boolean;
  /** How many of the submitted entries it applies or appends. The rest are for the next turn. */
  stored: number;
  failure: Failure | undefined;
}

export function inputsOf(agenda: Agenda): Input[] {
  const { chores, waiting, submitted, direct, single } = agenda;
  const inputs: Input[] = [...chores, ...waiting];
  if (agenda.timers) inputs.push(...timers);
  if (direct) for (const { entry } of submitted) inputs.push(entry);
  return single ? inputs.slice(0, chores.length + 1) : inputs;
}

/** Steps the resident's tree, which is then ahead of its row. Undefined if there is nothing to step. */
export function propose(
  resident: Resident,
  agenda: Agenda,
  refusals: Refusals,
  begin: () => Turn,
): Proposal | undefined {
  const { chores, waiting, submitted, direct, retrying } = agenda;
  const inputs = inputsOf(agenda);
  if (inputs.length === 0 && !retrying && !resident.failure) return undefined;

  let passes = 0;
  const afresh = () => {
    if (passes++ > 0) resident.rewind();
    return begin();
  };
  const least = agenda.single ? inputs.length : 1;
  const decision = decide(inputs, { least, doomed: refusals.among(inputs) }, afresh);
  const { taken } = decision;
  let failure = decision.failure ?? resident.failure;
  // No onError has taken the child's error, so its action is at fault as any other would be.
  if (failure && chores.includes('fail'))
    failure = { error: failure.error, work: resident.childFailure!.work, suspends: true };
  let { turn } = decision;
  let choresDone = taken < chores.length ? chores.slice(0, taken) : chores;
  // A try that fails starts none of the other effects, so it must count no attempt for them.
  if (retrying && failure && choresDone.includes('recover')) {
    choresDone = choresDone.filter((chore) => chore !== 'recover');
    ({ turn } = decide(choresDone, { least }, afresh));
  }
  const { draft, stepper } = turn;
  const consumed = Math.min(waiting.length, Math.max(0, taken - chores.length));
  const drained = consumed === waiting.length;
  const gone = agenda.acknowledgements.slice(0, taken).concat(waiting.slice(0, consumed));
  if (gone.length > 0) draft.changes.consumed = gone;
  const firstSubmitted = chores.length + waiting.length + (agenda.timers ? timers.length : 0);
  const skipped = Math.max(0, taken - firstSubmitted);
  const stored = direct && !failure ? skipped : submitted.length;
  for (let index = skipped; index < stored; index++)
    addToInbox(draft.changes, submitted[index]!.entry);

  const standing = standingAfter(turn, agenda, failure);
  const row = conclude(turn, standing, direct && drained ? gone.length : undefined);
  const effects = stepper.tree?.takeEffects() ?? [];
  resident.keep(stepper.tree);
  return {
    draft,
    row,
    // A migration may add effects to a try, and those must wait behind the older ones.
    effects: row.fault?.trying
      ? effects.filter((it) =>
          it.kind === 'start'
            ? !it.isPromise || it.n === row.fault!.n
            : it.kind !== 'act' || it.n === row.fault!.n,
        )
      : effects,
    choresDone,
    steps: inputs.slice(chores.length, taken),
    applied: consumed + skipped,
    drained,
    stored,
    failure,
  };
}

function standingAfter({ draft, stepper }: Turn, agenda: Agenda, failure?: Failure): Standing {
  const { row, now, type } = draft;
  if (failure) return afterFailure(row, failure, type.settings.retry, now);
  if (!row.fault) return row;
  const { n, trying } = row.fault;
  const { tree } = stepper;
  if (n === undefined || !tree?.isUnfinished(n))
    return agenda.retrying || (trying && tree) ? healed : row;
  if (agenda.chores.includes('overdue')) return healed;
  if (!agenda.chores.includes('retry')) return row;
  const patienceMs = tree.isOpenEnded(n) ? longestOpenEndedTryMs : longestTryMs;
  return whileTrying(row, Math.min(now + patienceMs, tree.expiryOf(n) ?? Infinity));
}
