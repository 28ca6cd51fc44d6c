import { randomUUID } from 'node:crypto';
import { speaksFor } from '#base';
import { askAgain } from '#wire';
import type { Posted, Step, TreeInput } from './contract.js';
import type { TreeState, TreeNode } from './tree-state.js';
import type { AnySnapshot, Logic } from './internals.js';
import { markedCall } from './marks.js';
import type { SavedCall } from './saved.js';
import { become, standIn } from './stand-ins.js';
import { storableTime } from './timers.js';

type Response = Extract<TreeInput, { kind: 'response' }>;

const silenceGapMs = (posts: number) => Math.min(5_000 * 2 ** (posts - 1), 300_000);
const pushBackGapMs = (reads: number) => Math.min(1_000 * 2 ** (reads - 1), 5_000);

const callOf = (node: TreeNode) => markedCall(node.source.logic)!;

export const dueAt = ({ resendAt, expiresAt }: SavedCall) => Math.min(resendAt, expiresAt);

function post(step: Step, node: TreeNode, id: string, request: Posted, expiresAt: number): void {
  step.post(request);
  node.call = {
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

export function callStandIn(tree: TreeState, node: TreeNode): Logic {
  let input: unknown;
  const open = () => {
    const step = tree.step!;
    const id = randomUUID();
    const { request, expiresAt } = callOf(node).open(input, step, id);
    post(step, node, id, request, expiresAt);
    tree.calls.add(node);
  };
  return {
    ...standIn(node, open),
    // The request holds all that matters of the input, so the snapshot need not.
    getInitialSnapshot(_scope, given) {
      input = given;
      return snapshot('active');
    },
  };
}

export function firstDueCall(tree: TreeState): TreeNode | undefined {
  let first: TreeNode | undefined;
  for (const node of tree.calls) {
    if (!first || dueAt(node.call!) < dueAt(first.call!)) first = node;
  }
  return first;
}

export function resendOrExpire(tree: TreeState, node: TreeNode, until: number): void {
  const call = node.call!;
  const step = tree.step!;
  if (call.expiresAt <= call.resendAt) {
    expire(tree, node);
  } else if (call.expiresAt <= until) {
    // Too late to send, but timers that fell due before the expiry go first.
    call.resendAt = call.expiresAt;
  } else {
    step.post(askAgain(Buffer.from(call.request, 'base64')));
    call.resendAt = storableTime(step.now + silenceGapMs(++call.posts));
  }
}

export const expire = (tree: TreeState, node: TreeNode) =>
  become(tree, node, snapshot('error', { error: callOf(node).timeout() }));

/** A recipient repeats its answer to a key that it knows, so a call that it has failed goes as a new one. */
export function callAgain(tree: TreeState, node: TreeNode, answered: boolean): void {
  const { id: callId, request: saved } = node.call!;
  const step = tree.step!;
  const newId = answered ? randomUUID() : callId;
  const renewed = callOf(node).renew(Buffer.from(saved, 'base64'), step, { callId, newId });
  post(step, node, newId, renewed.request, renewed.expiresAt);
}

/** The open call that a response belongs to. */
export function callAnswered(tree: TreeState, { callId, sender }: Response): TreeNode | undefined {
  return [...tree.calls].find(
    ({ call }) => call?.id === callId && speaksFor(sender, call.recipient, call.sender ?? ''),
  );
}

export function takeResponse(tree: TreeState, input: Response): boolean {
  const node = callAnswered(tree, input);
  if (!node) return false;
  const call = node.call!;
  let next: AnySnapshot | undefined;
  try {
    const answer = callOf(node).read(input.response, ++call.reads);
    next = answer && snapshot('done', answer);
  } catch (error) {
    next = snapshot('error', { error });
  }
  if (next) become(tree, node, next);
  else {
    call.posts = 0;
    call.resendAt = storableTime(tree.step!.now + pushBackGapMs(call.reads));
  }
  return true;
}

function snapshot(status: AnySnapshot['status'], result?: object): AnySnapshot {
  return { status, output: undefined, error: undefined, ...result };
}
