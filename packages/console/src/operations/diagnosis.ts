import { counted, relative, span, stateName } from '../text/format.js';
import { childName } from '../text/statechart.js';
import { actorFacts, type ActorFacts } from './actor-facts.js';
import type { Context } from './context.js';
import { letterNote, type Address } from './find-actor.js';

/** Why an actor is where it is. */
export interface Diagnosis {
  tone: 'ok' | 'warning' | 'problem';
  headline: string;
  details: string[];
  cure?: string;
}

/** A healthy host takes an event or a timer well within this. */
const lateMs = 10_000;

function waitsOf({ now, accepts, timers, effects, children }: ActorFacts): string[] {
  const machines = children.filter(({ kind, status }) => kind === 'machine' && status === 'active');
  return [
    ...effects.slice(0, 5).map(({ kind, name, attempt, expiresAt, recipient }) => {
      const tries = attempt > 1 ? `, attempt ${attempt}` : '';
      return expiresAt === undefined
        ? `The ${kind} ${name} to finish${tries}.`
        : `An answer to the call ${name}${recipient ? ` from ${recipient}` : ''}${tries}. It times out ${relative(expiresAt, now)}.`;
    }),
    ...machines
      .slice(0, 5)
      .map(
        (child) =>
          `The child machine ${childName(child)}, which is in ${stateName(child.value) || 'its only state'}.`,
      ),
    ...(accepts.length > 0 ? [`An event: ${accepts.join(', ')}.`] : []),
    ...timers
      .slice(0, 1)
      .map(({ label, dueAt }) => `A timer (${label}), due ${relative(dueAt, now)}.`),
  ];
}

function triesOf({ now, fault, failures, retryAt }: ActorFacts): string[] {
  if (!fault) return [];
  const failed =
    failures > 0 && retryAt !== null ? `, which has failed ${counted(failures, 'time')}` : '';
  const next =
    retryAt === null
      ? 'It is not tried again by itself.'
      : `The next try is ${retryAt > now ? relative(retryAt, now) : 'due now'}.`;
  return [
    `At fault is ${fault.what}${failed}. ${fault.running ? 'It is running again now.' : next}`,
  ];
}

function cureFor({ fault, retryAt, skippable, tooNew, machineVersion }: ActorFacts): string {
  if (tooNew)
    return `It goes on by itself once a process with version ${machineVersion} or higher hosts it.`;
  const mend =
    retryAt === null
      ? 'Deploy a fix, or resume it.'
      : 'It goes on by itself once the cause has passed. Resume it to try now.';
  if (!skippable) return `${mend} A snapshot cannot be skipped.`;
  return `${mend} Or skip the ${fault!.kind}${fault!.kind === 'event' ? ': it becomes a dead letter' : ''}.`;
}

function verdictOn(actor: ActorFacts): Diagnosis {
  const { now, status, inbox, timers, history, hosts } = actor;
  const [first] = inbox.entries;
  const queued = first
    ? [
        `Its inbox holds ${counted(inbox.count, 'event')}. The first is ${first.type}, stored ${relative(first.createdAt, now)}.`,
      ]
    : [];
  const unhosted = hosts === 0 ? [`No live process hosts ${actor.type}.`] : [];

  if (status === 'suspended' || (actor.fault && status !== 'paused')) {
    return {
      tone: status === 'suspended' ? 'problem' : 'warning',
      headline: `${status === 'suspended' ? 'Suspended' : 'Trying again'}: ${actor.error ?? 'it has been resumed.'}`,
      details: [...triesOf(actor), ...queued, ...unhosted],
      cure: cureFor(actor),
    };
  }
  if (status === 'paused') {
    const failure = actor.error === null ? [] : [`It has also failed: ${actor.error}`];
    const details = [...failure, ...queued, ...unhosted];
    return { tone: 'warning', headline: 'Paused by an operator.', details, cure: 'Resume it.' };
  }
  if (status === 'done' || status === 'retired') {
    const headline = status === 'done' ? 'Finished.' : 'Finished, and cleaned up.';
    return { tone: 'ok', headline, details: [] };
  }
  if (hosts === 0) {
    const cure = `Start a runtime that has ${actor.type} in its actors.`;
    return { tone: 'problem', headline: unhosted[0]!, details: queued, cure };
  }
  const lateByMs = now - Math.min(first?.createdAt ?? now, timers[0]?.dueAt ?? now);
  if (lateByMs > lateMs) {
    return {
      tone: 'warning',
      headline: `Its host is ${span(lateByMs)} behind.`,
      details: queued,
      cure: `Read the host's log: it may be overloaded, at a limit, or older than this actor's machine version ${actor.machineVersion}.`,
    };
  }
  const waits = waitsOf(actor);
  if (first) return { tone: 'ok', headline: 'Working through its inbox.', details: queued };
  if (waits.length === 0) {
    return {
      tone: 'warning',
      headline: 'Nothing can move it: its state has no event, timer or running child.',
      details: [],
      cure: 'Deploy a machine with a way out of this state, or delete the actor.',
    };
  }
  const last = history.at(-1);
  if (last?.accepted !== false) return { tone: 'ok', headline: 'Waiting for:', details: waits };
  return {
    tone: 'warning',
    headline: `No transition took ${last.type} (${relative(last.at, now)}). Still waiting for:`,
    details: waits,
  };
}

function diagnose(actor: ActorFacts): Diagnosis {
  const verdict = verdictOn(actor);
  return { ...verdict, details: [...verdict.details, ...actor.deadLetters.map(letterNote)] };
}

export interface ActorView extends ActorFacts {
  diagnosis: Diagnosis;
}

export async function showActor(context: Context, address: Address): Promise<ActorView> {
  const facts = await actorFacts(context, address);
  return { diagnosis: diagnose(facts), ...facts };
}
