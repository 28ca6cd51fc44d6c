import { randomUUID } from 'node:crypto';
import { quote, ServerConnError, speaksFor } from '#base';
import { afterBusyAnswer, askAgain, decodeEnvelope, isBusy } from '#wire';
import type { Posted, Step, TreeInput } from './contract.js';
import type { AnySnapshot, Logic } from './internals.js';
import { markedCall } from './marks.js';
import type { SavedCall } from './saved.js';
import { become, standIn } from './stand-ins.js';
import { storableTime } from './timers.js';
import type { TreeNode, TreeState } from './tree-state.js';

type Response = Extract<TreeInput, { kind: 'response' }>;

const silenceGapMs = (posts: number) => Math.min(5_000 * 2 ** (posts - 1), 300_000);
const pushbackGapMs = (pushbacks: number) => 1_000 * 2 ** pushbacks;

const callOf = (node: TreeNode) => markedCall(node.source.logic)!;

const requestOf = ({ request }: SavedCall) => Buffer.from(request, 'base64');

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

/** Two open calls with one correlation id would take each other's answers. */
function refuseTakenId(tree: TreeState, correlationId: string): void {
  for (const { call } of tree.calls) {
    if (decodeEnvelope(requestOf(call!)).rpc?.correlationId !== correlationId) continue;
    const message = `A call with the correlationId ${quote(correlationId)} is still pending. Nothing was sent.`;
    throw new ServerConnError('INVALID_ARGUMENT', message);
  }
}

export function callStandIn(tree: TreeState, node: TreeNode): Logic {
  let input: unknown;
  const open = () => {
    const step = tree.step!;
    const id = randomUUID();
    const { request, expiresAt } = callOf(node).open(input, step, id);
    if (request.namedCall) refuseTakenId(tree, request.namedCall.correlationId);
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
    step.post(askAgain(requestOf(call)));
    call.resendAt = storableTime(step.now + silenceGapMs(++call.posts));
  }
}

export const expire = (tree: TreeState, node: TreeNode) =>
  become(tree, node, snapshot('error', { error: callOf(node).timeout() }));

/** Sends a failed call again. If it was `answered`, it gets a new key, or its recipient would repeat the same failure. */
export function callAgain(tree: TreeState, node: TreeNode, answered: boolean): void {
  const callId = node.call!.id;
  const step = tree.step!;
  const newId = answered ? randomUUID() : callId;
  const renewed = callOf(node).renew(requestOf(node.call!), step, { callId, newId });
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
  let next: AnySnapshot;
  try {
    const answer = callOf(node).read(input.response);
    if (!answer) return false;
    next = snapshot('done', answer);
  } catch (error) {
    if (isBusy(error) && outlastsBusyAnswer(node.call!, tree.step!.now)) return true;
    next = snapshot('error', { error });
  }
  become(tree, node, next);
  return true;
}

function outlastsBusyAnswer(call: SavedCall, now: number): boolean {
  // Format 1 asked again after each busy answer.
  const [earlierPosts, pushbacks] = call.earlier ?? [call.reads, call.reads];
  const copies = earlierPosts + call.posts;
  const isPausing = call.posts === 0;
  const next = afterBusyAnswer({ copies, busyAnswers: ++call.reads, pushbacks, isPausing });
  call.earlier = next === 'ask again' ? [copies, pushbacks + 1] : [earlierPosts, pushbacks];
  if (next === 'ask again') {
    call.posts = 0;
    call.resendAt = storableTime(now + pushbackGapMs(pushbacks));
  }
  return next !== 'give up';
}

function snapshot(status: AnySnapshot['status'], result?: object): AnySnapshot {
  return { status, output: undefined, error: undefined, ...result };
}
