import { randomUUID } from 'node:crypto';
import { decodeEnvelope, speaksFor } from '#protocol';
import type { Posted, Step, TreeInput } from './contract.js';
import type { Interior, Member } from './interior.js';
import type { AnySnapshot, Logic } from './internals.js';
import { markedCall } from './marks.js';
import type { SavedCall } from './saved.js';
import { become, standIn } from './stand-ins.js';
import { storableTime } from './timers.js';

type Response = Extract<TreeInput, { kind: 'response' }>;

const silenceGapMs = (posts: number) => Math.min(5_000 * 2 ** (posts - 1), 300_000);
const pushBackGapMs = (reads: number) => Math.min(1_000 * 2 ** (reads - 1), 5_000);

const callOf = (member: Member) => markedCall(member.source.logic)!;

export const dueAt = ({ resendAt, expiresAt }: SavedCall) => Math.min(resendAt, expiresAt);

function post(step: Step, member: Member, id: string, request: Posted, expiresAt: number): void {
  step.post(request);
  member.call = {
    id,
    sender: request.sender,
    recipient: request.recipient,
    request: Buffer.from(request.bytes).toString('base64'),
    expiresAt: storableTime(expiresAt),
    resendAt: storableTime(step.now + silenceGapMs(1)),
    posts: 1,
    reads: 0,
  };
}

export function callStandIn(tree: Interior, member: Member): Logic {
  let input: unknown;
  const open = () => {
    const step = tree.step!;
    const id = randomUUID();
    const { request, expiresAt } = callOf(member).open(input, step, id);
    post(step, member, id, request, expiresAt);
    tree.calls.add(member);
  };
  return {
    ...standIn(member, open),
    // The request holds all that matters of the input, so the snapshot need not.
    getInitialSnapshot(_scope, given) {
      input = given;
      return snapshot('active');
    },
  };
}

export function firstDueCall(tree: Interior): Member | undefined {
  let first: Member | undefined;
  for (const member of tree.calls) {
    if (!first || dueAt(member.call!) < dueAt(first.call!)) first = member;
  }
  return first;
}

export function resendOrExpire(tree: Interior, member: Member, until: number): void {
  const call = member.call!;
  const step = tree.step!;
  if (call.expiresAt <= call.resendAt) {
    expire(tree, member);
  } else if (call.expiresAt <= until) {
    // Too late to send, but timers that fell due before the expiry go first.
    call.resendAt = call.expiresAt;
  } else {
    const bytes = Buffer.from(call.request, 'base64');
    step.post({
      sender: call.sender ?? decodeEnvelope(bytes).sender,
      recipient: call.recipient,
      bytes,
    });
    call.resendAt = storableTime(step.now + silenceGapMs(++call.posts));
  }
}

export const expire = (tree: Interior, member: Member) =>
  become(tree, member, snapshot('error', { error: callOf(member).timeout() }));

/** A recipient repeats its answer to a key that it knows, so a call that it has failed goes as a new one. */
export function callAgain(tree: Interior, member: Member, answered: boolean): void {
  const { id: callId, request: saved } = member.call!;
  const step = tree.step!;
  const newId = answered ? randomUUID() : callId;
  const renewed = callOf(member).renew(Buffer.from(saved, 'base64'), step, { callId, newId });
  post(step, member, newId, renewed.request, renewed.expiresAt);
}

/** The open call that a response belongs to. */
export function callAnswered(tree: Interior, { callId, sender }: Response): Member | undefined {
  return [...tree.calls].find(
    ({ call }) => call?.id === callId && speaksFor(sender, call.recipient, call.sender ?? ''),
  );
}

export function takeResponse(tree: Interior, input: Response): boolean {
  const member = callAnswered(tree, input);
  if (!member) return false;
  const call = member.call!;
  let next: AnySnapshot | undefined;
  try {
    const answer = callOf(member).read(input.response, ++call.reads);
    next = answer && snapshot('done', answer);
  } catch (error) {
    next = snapshot('error', { error });
  }
  if (next) become(tree, member, next);
  else {
    call.posts = 0;
    call.resendAt = storableTime(tree.step!.now + pushBackGapMs(call.reads));
  }
  return true;
}

function snapshot(status: AnySnapshot['status'], result?: object): AnySnapshot {
  return { status, output: undefined, error: undefined, ...result };
}
