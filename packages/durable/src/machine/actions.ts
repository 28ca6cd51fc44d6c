import { randomUUID } from 'node:crypto';
import { quote } from '#base';
import type { ActionFunction, Args } from './internals.js';
import { markedAction } from './marks.js';
import { notProvided } from './refusals.js';
import { carriesResult, encodeResult } from './results.js';
import type { SavedAction } from './saved.js';
import { routeOf, type TreeNode, type TreeState } from './tree-state.js';

const nameOf = (action: SavedAction['action'] | undefined) =>
  typeof action === 'string' ? action : `inline, in ${action?.place ?? 'enqueueActions'}`;

const partsOf = (value: unknown): unknown[] => [value, ...Object.values(Object(value) as object)];

/** The search is one level deep, which is enough for `params: ({ context }) => ({ list: context.list })`. */
function sharesAnObject(params: unknown, context: unknown): boolean {
  const objects = new Set(partsOf(params).filter((part) => typeof part === 'object' && part));
  return objects.size > 0 && partsOf(context).some((part) => objects.has(part));
}

/** Runs a marked action now, and records any other with a copy of what it would have seen. */
export function act(
  tree: TreeState,
  node: TreeNode,
  name: string,
  run: ActionFunction | undefined,
  args: Args,
  params: unknown,
): void {
  const chart = node.source.chart!;
  if (!run) tree.refuse(notProvided(`An enqueueActions of ${chart.title}`, 'action', name));
  const marked = markedAction(run);
  if (marked) return marked(args, params, tree.step!);

  const action = chart.findAction(name) === run ? name : chart.inlineActions.idOf(run);
  const whose = `${action === name ? `the action ${quote(name)}` : 'an inline action'} of ${chart.title}`;
  const isResult = carriesResult(args.event);
  let isWhole = true;
  const keep = (value: unknown, what: string) => {
    if (!isResult) return tree.keep(value, `the ${what} for ${whose}`);
    const text = tree.program.codec.encodeWhole(value, tree.links);
    isWhole &&= text !== undefined;
    return text ?? encodeResult(tree, value, what);
  };
  const call = {
    n: ++tree.count,
    key: randomUUID(),
    attempt: tree.firstAttempt,
    self: { n: node.n, id: node.actor.id },
    context: tree.keep(args.context, `the context for ${whose}`),
    event: keep(args.event, 'event'),
    params: params === undefined ? undefined : keep(params, 'params'),
  };
  if (action !== undefined) tree.pendingWork.addAction({ machine: routeOf(node), action, ...call });
  tree.record({
    kind: 'act',
    name: nameOf(action),
    run,
    once: action === undefined,
    result: isWhole ? undefined : { event: args.event, params },
    closesOver: action === undefined ? args.context : undefined,
    sharesContext: params !== undefined && sharesAnObject(params, args.context),
    ...call,
  });
}

/** XState's `log`: after the commit and in order with the actions, but not worth storing. */
export function log(tree: TreeState, node: TreeNode, values: unknown[]): void {
  tree.record({
    kind: 'act',
    name: 'log',
    run: () => console.log(...values),
    once: true,
    n: ++tree.count,
    attempt: 1,
    self: { n: node.n, id: node.actor.id },
    context: 'jnull',
    event: 'j{}',
  });
}

export function recordAgain(
  tree: TreeState,
  { machine, action, ...call }: SavedAction,
  once = false,
): void {
  // `fit` has seen to it that the action is there.
  const run = tree.program.root.chart!.descend(machine)!.findAction(action)!;
  tree.record({ kind: 'act', name: nameOf(action), run, once, ...call });
}

/** Returns whether any of them was still pending. */
export function acknowledge(tree: TreeState, numbers: number[]): boolean {
  const before = tree.pendingWork.count;
  tree.pendingWork = tree.pendingWork.without(numbers);
  return tree.pendingWork.count < before;
}
