import { randomUUID } from 'node:crypto';
import { digest, EventNotAcceptedError, quote, ServerConnError, StatusError } from '#base';
import { successAnswer } from '#wire';
import type { Entry, WaitingEntry } from '../records.js';
import { fromBase64, metaOf, type Asked, type EntryKind } from './entries.js';
import { reportIn } from './inputs.js';
import type { Turn } from './turn.js';

/** The answer in the receipt of an event that changed nothing. No encoded response begins with a zero. */
const notApplied = Uint8Array.of(0);

const plainSuccess = successAnswer();

/** What a caller on another mailbox is told, which must not show the actor's key or state. */
const explanations = {
  NOT_FOUND: 'The actor for this request does not exist.',
  FAILED_PRECONDITION: 'The actor does not take this request in its current state.',
  ABORTED: 'The actor was deleted before it took this request.',
};

const statusError = (status: keyof typeof explanations) =>
  new StatusError(status, explanations[status]);

export const hasWaiter = (entry: Entry) =>
  entry.ticket !== null || metaOf(entry).request !== undefined;

/**
 * Gives each kind of entry its meaning, and throws where the machine's step throws. False if an event
 * has only created its actor, and must wait for what that has begun.
 */
export function takeEntry(turn: Turn, entry: Entry & Partial<WaitingEntry>): boolean {
  if (entry.duplicate || turn.receipts.find(entry)) dropDuplicate(turn, entry);
  else if (entry.kind === 'event') return takeEvent(turn, entry);
  else takeOther(turn, entry);
  return true;
}

function takeOther(turn: Turn, entry: Entry): void {
  const { receipts, result } = turn;
  const { codec } = turn.type.application;
  switch (entry.kind as EntryKind) {
    case 'create': {
      const created = turn.status === 'absent';
      if (created) turn.create(entry.body);
      if (entry.ticket !== null) result.replies.push({ ticket: entry.ticket, created });
      return;
    }
    case 'input':
    case 'progress':
      return void turn.step(reportIn(entry, codec)!, '(effect)');
    case 'response':
      return void turn.step(reportIn(entry, codec)!, '(response)');
    case 'reply':
      return receipts.answer(metaOf(entry).requestId!, fromBase64(entry.body));
    case 'watch':
      receipts.ledger.watchers.set(entry.body, turn.now);
      return turn.announce();
    case 'unwatch':
      return void receipts.ledger.watchers.delete(entry.body);
    case 'visit':
      return void turn.step({ kind: 'visit' }, '(deploy)');
    case 'void': {
      if (!metaOf(entry).request) receipts.write(entry, notApplied);
      const error = new ServerConnError(
        'ACTOR_DELETED',
        `${turn.name} was deleted before it took this.`,
      );
      return refuse(turn, entry, error, statusError('ABORTED'));
    }
    default:
      throw new ServerConnError(
        'UNKNOWN_ENTRY',
        `Its inbox holds a ${quote(entry.kind)} entry, from a newer xstate-serverconn. Upgrade.`,
      );
  }
}

function takeEvent(turn: Turn, entry: Entry): boolean {
  const { create = turn.type.settings.autoCreate, input, request } = metaOf(entry);
  if (request && (request.expiresAt ?? Infinity) <= turn.now) return true;
  if (turn.status === 'absent' && !create && input === undefined) {
    const message = `${turn.name} does not exist, and this event does not create it. Call create() first.`;
    if (!hasWaiter(entry)) addDeadLetter(turn, entry, 'NOT_FOUND', message);
    else refuse(turn, entry, new ServerConnError('NOT_FOUND', message), statusError('NOT_FOUND'));
    return true;
  }
  if (turn.status === 'absent') {
    turn.create(input);
    if (turn.mustActFirst) {
      turn.receipts.assumeNew(entry);
      return false;
    }
  }
  stepEvent(turn, entry, request);
  return true;
}

function stepEvent(turn: Turn, entry: Entry, request: Asked | undefined): void {
  const { receipts, result, status, state } = turn;
  const { definition, deployments } = turn.type;
  const requestId = request && receipts.open(entry, request);
  const event = definition.loadEvent(entry.body);
  const { type } = event;
  const accepted = turn.step({ kind: 'event', event }, type, entry.body);
  if (status === 'active' && !(accepted && deployments.names(type)))
    result.assumes.deployments = deployments.mayIgnore(type, state!, accepted);
  if (requestId) {
    if (!accepted) receipts.fail(requestId, statusError('FAILED_PRECONDITION'));
    else if (request.acknowledge) receipts.answer(requestId, plainSuccess);
  } else if (entry.ticket !== null && !accepted) {
    const where = turn.status === 'active' ? `in state ${turn.state}` : 'because it has finished';
    refuse(
      turn,
      entry,
      new EventNotAcceptedError(`${turn.name} does not take ${quote(type)} ${where}.`),
    );
  } else if (!accepted && status === 'active' && deployments.hasRetired(type)) {
    // The code that lacks it may be a revert, after which code that takes it will come again.
    const message = `The code that hosts ${turn.name} no longer has the event ${quote(type)}. To have such events ignored, raise its version.`;
    addDeadLetter(turn, entry, 'RETIRED', message);
  } else {
    receipts.write(entry, accepted ? null : notApplied);
    if (entry.ticket !== null) result.replies.push({ ticket: entry.ticket, saved: turn.save() });
    else if (!accepted)
      result.notices.push({
        type: 'unhandled',
        ...turn.address,
        eventType: type,
        state: turn.tree?.value,
      });
  }
}

/** Tells whoever waits that the entry was not applied. A caller in the application may use its id again. */
export function refuse(turn: Turn, entry: Entry, error: unknown, forRequest = error): void {
  const { receipts, result } = turn;
  const { request } = metaOf(entry);
  result.trace?.take(entry);
  receipts.assumeNew(entry);
  if (entry.ticket !== null) result.replies.push({ ticket: entry.ticket, failure: { error } });
  if (request) receipts.fail(receipts.open(entry, request), forRequest);
}

/** Its id stays free, so that the dead letter can be retried. */
function addDeadLetter(turn: Turn, entry: Entry, reason: string, message: string): void {
  const { queue, key, sender } = entry;
  const id = entry.id === null ? randomUUID() : digest(queue, key, sender, entry.id);
  turn.receipts.assumeNew(entry);
  turn.result.deadLetters.push({ id, reason, message, entry });
  turn.result.notices.push({ type: 'deadLetter', id, reason, message });
}

/** A duplicate is not applied, but whoever waits on it gets what the original got or will get. */
export function dropDuplicate(turn: Turn, entry: Entry & Partial<WaitingEntry>): void {
  const { receipts, result } = turn;
  const { ticket, answer } = entry;
  if (ticket !== null && (answer ?? receipts.find(entry)?.answer)?.[0] === notApplied[0]) {
    const message = `${turn.name} had an event with this id before, and did not apply it. Send it again with a new id.`;
    result.replies.push({ ticket, failure: { error: new EventNotAcceptedError(message) } });
  } else if (ticket !== null) result.replies.push({ ticket, saved: turn.save() });
  const { request } = metaOf(entry);
  if (request) receipts.join(entry, request, answer);
}
