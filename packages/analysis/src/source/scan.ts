import { graphNode, type GraphNode, type Interaction, type Scan } from '../interactions.js';
import { Names } from './names.js';
import { findParties, handlersOf } from './parties.js';
import { placeOf } from './place.js';
import { openProject } from './project.js';
import { reachOf } from './reach.js';
import { findUses, type Use } from './uses.js';
import { Values } from './values.js';

const meanings = new Map<string, Pick<Interaction, 'kind' | 'through'>>([
  ['sendToServer', { kind: 'sends', through: 'sendToServer' }],
  ['Runtime.send', { kind: 'sends', through: 'runtime.send' }],
  ['Runtime.notify', { kind: 'sends', through: 'runtime.notify' }],
  ['fromRpc', { kind: 'calls', through: 'fromRpc' }],
  ['Runtime.request', { kind: 'calls', through: 'runtime.request' }],
  ['Runtime.sendRequest', { kind: 'calls', through: 'runtime.sendRequest' }],
  ['ClientMethod', { kind: 'calls', through: 'runtime.client' }],
  ['sendToActor', { kind: 'sendToActor', through: 'sendToActor' }],
  ['reply', { kind: 'replies', through: 'reply' }],
  ['route', { kind: 'receives', through: 'route' }],
  ['handle', { kind: 'receives', through: 'handle' }],
]);

const nodes = (kind: GraphNode['kind'], names: string[] | undefined) =>
  names?.map((name) => graphNode(kind, name));

/** Reads a project into plain data, which keeps nothing of the compiler alive. */
export function scan(project: string): Scan {
  const source = openProject(project);
  const { checker } = source;
  const values = new Values(source, { parameters: false });
  const passed = new Values(source, { parameters: true });
  const names = new Names(checker, values);
  const uses = findUses(source, passed);
  const parties = findParties({
    uses,
    names,
    passed,
    reachOf: (root) => reachOf(root, { checker, values, uses }),
  });

  function partiesOf(use: Use): GraphNode[] | undefined {
    if (use.name === 'handle') return handlersOf(use, names);
    if (use.name !== 'route')
      return parties.filter(({ reach }) => reach.has(use)).map(({ node }) => node);
    const [, to] = use.args;
    return (
      nodes('machine', names.textsAt(to, 'actor')) ?? nodes('live', names.textsAt(to, 'systemId'))
    );
  }

  function subjectsOf(use: Use): GraphNode[] | undefined {
    if (use.name === 'reply') return [];
    if (use.name === 'sendToActor') return nodes('machine', names.textsOf(use.args[0]));
    return nodes('method', names.methodsOf(use));
  }

  const interactions = [...uses.values()].flatMap((use): Interaction[] => {
    const meaning = meanings.get(use.name);
    if (!meaning) return [];
    const [who, what] = [partiesOf(use), subjectsOf(use)];
    let unresolved: Interaction['unresolved'];
    if (!what) unresolved = use.name === 'sendToActor' ? 'actor' : 'method';
    else if (!who) unresolved = 'actor';
    const place = placeOf(use.call);
    return [{ ...meaning, place, parties: who ?? [], subjects: what ?? [], unresolved }];
  });
  return { parties: parties.map(({ node }) => node), interactions };
}
