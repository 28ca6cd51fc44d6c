import type { ts } from 'ts-morph';
import { graphNode, type GraphNode } from '../interactions.js';
import type { Names } from './names.js';
import { nameOf, scopeOf } from './place.js';
import type { Use, Uses } from './uses.js';
import type { Values } from './values.js';

/** A registered machine or handler, with the uses that belong to it. */
export interface Party {
  node: GraphNode;
  reach: Set<Use>;
}

interface Tools {
  uses: Uses;
  names: Names;
  /** Follows parameters, since a function may register what it is given. */
  passed: Values;
  reachOf: (root: ts.Node) => Set<Use>;
}

export const handlersOf = (use: Use, names: Names): GraphNode[] =>
  (names.methodsOf(use) ?? [scopeOf(use.call)]).map((name) => graphNode('handler', name));

export function findParties({ uses, names, passed, reachOf }: Tools): Party[] {
  const usesOf = (...wanted: string[]) =>
    [...uses.values()].filter(({ name }) => wanted.includes(name));

  function reachOfPassed(root: ts.Node): Set<Use> {
    const roots = new Set([root]);
    for (const one of roots) {
      const use = uses.get(one);
      const sources = use?.name === 'durable' ? use.call.arguments : passed.sourcesOf(one);
      // What a factory returns is reached from its call, with this call's arguments alone.
      if (use || !('arguments' in one)) for (const source of sources) roots.add(source);
    }
    return new Set([...roots].flatMap((one) => [...reachOf(one)]));
  }

  const durables = usesOf('createRuntime')
    .flatMap(({ args: [options] }) => (options ? passed.propertyOf(options, 'actors') : []))
    .flatMap((actors) => passed.entriesOf(actors))
    .map(([name, root]) => ({ node: graphNode('machine', name), reach: reachOfPassed(root) }));

  const handlers = usesOf('handle').flatMap((use) => {
    const reach = use.args[1] ? reachOfPassed(use.args[1]) : new Set<Use>();
    return handlersOf(use, names).map((node) => ({ node, reach }));
  });

  // A live machine goes by its system id if it has one, which is how routes name it.
  const candidates = usesOf('xstate.createMachine', 'xstate.provide', 'xstate.createActor')
    .map((use) => ({ use, reach: reachOf(use.call) }))
    .filter(({ reach }) => [...reach].some(({ name }) => name === 'fromRuntime'))
    .map(({ use, reach }) => ({
      reach,
      machine: [...reach].find(({ name }) => name === 'xstate.createMachine') ?? use,
      systemId: names.textsAt(use.args[1], 'systemId')?.[0],
    }));
  const live = candidates.map(({ reach, machine }) => {
    const name =
      candidates.find((other) => other.machine === machine && other.systemId)?.systemId ??
      names.textsAt(machine.args[0], 'id')?.[0] ??
      nameOf(machine.call) ??
      scopeOf(machine.call);
    return { node: graphNode('live', name), reach };
  });

  return [...durables, ...handlers, ...live];
}
