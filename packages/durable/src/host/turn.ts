import { randomUUID } from 'node:crypto';
import { EventNotAcceptedError, quote, ServerConnError, StatusError } from '#protocol';
import {
  describeWork,
  digest,
  type ActorRow,
  type Entry,
  type WaitingEntry,
  type Work,
} from '#store';
import { inspectSaved, type Codec } from '../codec/codec.js';
import type { ActionFailure } from '../effects/effect.js';
import type { TreeInput } from '../tree/contract.js';
import type { Tree } from '../tree/tree.js';
import type { Draft } from './draft.js';
import { fromBase64, metaOf, requestIdOf, type Asked, type EntryKind } from './entries.js';
import type { Stepper } from './stepper.js';

/** What the host itself sees to. The last three act on the actor's fault. */
type Chore = 'timer' | 'recover' | 'fail' | 'retry' | 'overdue' | 'skip';

/** An entry, from the inbox or fresh from a caller, or a chore. */
export type Input = (Entry & Partial<WaitingEntry>) | Chore;

/** The answer in the receipt of an event that changed nothing. No encoded response begins with a zero. */
const notApplied = Uint8Array.of(0);

/** What an entry from one of the actor's effects or calls has to tell its tree. */
export function reportIn(entry: Entry, codec: Codec): TreeInput | undefined {
  const { kind, body, sender } = entry;
  if (kind === 'input' || kind === 'progress') return codec.decode(body) as TreeInput;
  if (kind !== 'response') return undefined;
  return { kind, callId: metaOf(entry).callId!, sender, response: fromBase64(body) };
}

/** What to call an input when it is at fault. The end of an effect that is at fault goes by that effect. */
export function workOf(input: Input, { fault }: ActorRow, tree: Tree | undefined): Work {
  if (input === 'recover') return { kind: 'snapshot' };
  if (input === 'fail') return { kind: 'action' };
  if (input === 'timer') return tree?.nextTimer ?? { kind: 'timer' };
  if (typeof input !== 'string' && fault?.n === undefined)
    return { kind: 'event', name: typeOf(input), seq: input.seq };
  const { kind, name, n } = fault!;
  return { kind, name, n };
}

/** Read without the user's codecs, which may be what is at fault. */
function typeOf({ kind, body }: Entry): string | undefined {
  try {
    return kind === 'event' ? (inspectSaved(body) as { type: string }).type : undefined;
  } catch {
    return undefined;
  }
}

export const hasWaiter = (input: Input): input is Entry =>
  typeof input !== 'string' && (input.ticket !== null || metaOf(input).request !== undefined);

/** What a turn knows of the effects that run in this process. */
export interface EffectsHere {
  /** Those that recovery leaves alone. */
  accountedFor: (n: number) => boolean;
  awaitsAction: boolean;
  childFailure: ActionFailure | undefined;
}

/** Gives each kind of input its meaning. It throws where the machine's step throws. */
export class Turn {
  constructor(
    readonly draft: Draft,
    readonly stepper: Stepper,
    private readonly effects?: EffectsHere,
  ) {}

  /** It has begun an effect whose sends must come before any further input. */
  get mustActFirst(): boolean {
    const { tree } = this.stepper;
    if (!tree || !this.draft.runsEffects) return false;
    return (
      tree.maySendAtOnce('start') || (tree.maySendAtOnce('act') && !this.effects?.awaitsAction)
    );
  }

  /** False if an event has only created its actor, and must wait for what that has begun. */
  take(input: Input): boolean {
    this.draft.trace?.take(input);
    if (typeof input === 'string') this.#chore(input);
    else if (input.duplicate || this.draft.receiptFor(input)) this.#repeat(input);
    else if (input.kind === 'event') return this.#event(input);
    else this.#entry(input);
    return true;
  }

  #entry(input: Entry): void {
    const { draft, stepper } = this;
    const { codec } = draft.type.environment;
    switch (input.kind as EntryKind) {
      case 'create':
        return this.#create(input);
      case 'input':
      case 'progress':
        return void stepper.step(reportIn(input, codec)!, '(effect)');
      case 'response':
        return void stepper.step(reportIn(input, codec)!, '(response)');
      case 'reply':
        return draft.answer(draft.address, metaOf(input).requestId!, fromBase64(input.body));
      case 'watch':
        draft.ledger.watchers.set(input.body, draft.now);
        return stepper.announce();
      case 'unwatch':
        return void draft.ledger.watchers.delete(input.body);
      case 'visit':
        return void stepper.step({ kind: 'visit' }, '(deploy)');
      case 'void':
        if (!metaOf(input).request) draft.writeReceipt(input, notApplied);
        return this.refuse(
          input,
          new ServerConnError('ACTOR_DELETED', `${this.#name} was deleted before it took this.`),
          'ABORTED',
        );
      default:
        throw new ServerConnError(
          'UNKNOWN_ENTRY',
          `Its inbox holds a ${quote(input.kind)} entry, from a newer xstate-serverconn. Upgrade.`,
        );
    }
  }

  /** Tells whoever waits that the entry was not applied. A caller may use its id again. */
  refuse(entry: Entry, error: unknown, status?: StatusError['status']): void {
    const { draft } = this;
    const { request } = metaOf(entry);
    draft.trace?.take(entry);
    draft.turnDown(entry);
    if (entry.ticket !== null) draft.results.push({ ticket: entry.ticket, failure: { error } });
    if (!request) return;
    // The caller is told what happened, but not the actor's key or state.
    const told = status ? new StatusError(status, explanations[status]!) : error;
    draft.failRequest(draft.openRequest(entry, request), told);
  }

  /** For a caller who waits on a suspended actor. */
  dismiss(entry: WaitingEntry): void {
    if (entry.duplicate) return this.#repeat(entry);
    const message = `${this.#name} is suspended: ${this.draft.row.error}`;
    this.refuse(entry, new ServerConnError('ACTOR_SUSPENDED', message));
  }

  get #name(): string {
    return this.draft.type.describe(this.draft.address.key);
  }

  #chore(chore: Chore): void {
    const { stepper } = this;
    if (chore === 'timer') return stepper.fireTimer();
    if (chore === 'recover')
      return void stepper.step(
        { kind: 'recover', except: this.effects?.accountedFor },
        '(recovery)',
      );
    if (chore === 'fail') {
      const { owner, error } = this.effects!.childFailure!;
      return void stepper.step({ kind: 'fail', owner, error }, '(effect)');
    }
    const { failures, fault } = this.draft.row;
    const { n, code, answered = false } = fault!;
    if (chore === 'retry') {
      const except = this.effects!.accountedFor;
      return void stepper.step({ kind: 'retry', n: n!, failures, answered, except }, '(recovery)');
    }
    if (chore === 'overdue') return void stepper.step({ kind: 'expire', n: n! }, '(timer)');
    // Only an invoke that killed its process has not been offered to `onError` yet.
    const what = describeWork(fault!);
    const error =
      code === undefined
        ? undefined
        : new ServerConnError('SKIPPED', `An operator skipped ${what}.`, { outcome: 'unknown' });
    stepper.step({ kind: 'skip', n, error }, `(skipped ${what})`);
  }

  #create({ body, ticket }: Entry): void {
    const created = this.stepper.status === 'absent';
    if (created) this.stepper.create(body);
    if (ticket !== null) this.draft.results.push({ ticket, created });
  }

  #event(entry: Entry): boolean {
    const { draft, stepper } = this;
    const { create = draft.type.settings.autoCreate, input, request } = metaOf(entry);
    if (request && (request.expiresAt ?? Infinity) <= draft.now) return true;
    if (stepper.status === 'absent') {
      if (!create && input === undefined) {
        this.#missing(entry);
        return true;
      }
      stepper.create(input);
      if (this.mustActFirst) {
        draft.turnDown(entry);
        return false;
      }
    }
    this.#step(entry, request);
    return true;
  }

  #step(entry: Entry, request: Asked | undefined): void {
    const { draft, stepper } = this;
    const requestId = request && draft.openRequest(entry, request);
    const event = draft.type.definition.loadEvent(entry.body);
    const { type } = event;
    const { status, state } = stepper;
    const accepted = stepper.step({ kind: 'event', event }, type, entry.body);
    if (status === 'active' && !(accepted && draft.type.deployed.names(type)))
      draft.changes.deploymentsSeen = [draft.type.deployed.mayIgnore(type, state!, accepted)];
    if (requestId) return this.#settle(requestId, request, accepted);
    if (entry.ticket !== null && !accepted) {
      const where =
        stepper.status === 'active' ? `in state ${stepper.state}` : 'because it has finished';
      return this.refuse(
        entry,
        new EventNotAcceptedError(`${this.#name} does not take ${quote(type)} ${where}.`),
      );
    }
    // The code that lacks it may be a revert, after which code that takes it will come again.
    if (!accepted && status === 'active' && draft.type.deployed.hasRetired(type)) {
      const message = `The code that hosts ${this.#name} no longer has the event ${quote(type)}. To have such events ignored, raise its version.`;
      return this.#bury(entry, 'RETIRED', message);
    }
    draft.writeReceipt(entry, accepted ? null : notApplied);
    if (entry.ticket !== null) draft.results.push({ ticket: entry.ticket, saved: stepper.saved() });
    else if (!accepted)
      draft.notices.push({
        type: 'unhandled',
        ...draft.address,
        eventType: type,
        state: stepper.value,
      });
  }

  #settle(requestId: string, { acknowledge }: Asked, accepted: boolean): void {
    const { draft } = this;
    if (!accepted)
      draft.failRequest(
        requestId,
        new StatusError('FAILED_PRECONDITION', explanations.FAILED_PRECONDITION!),
      );
    else if (acknowledge)
      draft.answer(draft.address, requestId, draft.type.environment.wire.acknowledgement);
  }

  #missing(entry: Entry): void {
    const message = `${this.#name} does not exist, and this event does not create it. Call create() first.`;
    if (hasWaiter(entry))
      return this.refuse(entry, new ServerConnError('NOT_FOUND', message), 'NOT_FOUND');
    this.#bury(entry, 'NOT_FOUND', message);
  }

  /** Makes it a dead letter. Its id stays free. */
  #bury(entry: Entry, reason: string, message: string): void {
    const { queue, key, sender, id, kind, body, meta } = entry;
    const letter = {
      id: id === null ? randomUUID() : digest(queue, key, sender, id),
      reason,
      message,
    };
    this.draft.turnDown(entry);
    this.draft.add('deadLetters', {
      ...letter,
      origin: 'inbox',
      place: queue,
      key,
      sender,
      entryKind: kind,
      entryId: id,
      body,
      entryMeta: meta,
    });
    this.draft.notices.push({ type: 'deadLetter', ...letter });
  }

  /** A duplicate is not applied, but whoever waits on it gets what the original got or will get. */
  #repeat(entry: Exclude<Input, string>): void {
    const { draft } = this;
    const { ticket } = entry;
    if (
      ticket !== null &&
      (entry.answer ?? draft.receiptFor(entry)?.answer)?.[0] === notApplied[0]
    ) {
      const message = `${this.#name} had an event with this id before, and did not apply it. Send it again with a new id.`;
      draft.results.push({ ticket, failure: { error: new EventNotAcceptedError(message) } });
    } else if (ticket !== null) {
      draft.results.push({ ticket, saved: this.stepper.saved() });
    }
    const { request } = metaOf(entry);
    if (!request) return;
    const requestId = requestIdOf(entry.sender, entry.id!);
    const answer = entry.answer ?? draft.answerTo(requestId);
    if (answer) draft.respond(request, answer);
    else draft.ledger.ask(requestId, request);
  }
}

const explanations: Partial<Record<StatusError['status'], string>> = {
  NOT_FOUND: 'The actor for this request does not exist.',
  FAILED_PRECONDITION: 'The actor does not take this request in its current state.',
  ABORTED: 'The actor was deleted before it took this request.',
};
