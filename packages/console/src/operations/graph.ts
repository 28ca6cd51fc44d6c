import type { GraphEdge, GraphNode } from '#analysis';
import { inspection } from '#store';
import type { Context } from './context.js';
import { listMachines } from './machines.js';

export interface Graph {
  from: 'database' | 'source';
  nodes: GraphNode[];
  edges: GraphEdge[];
}

/** The routes, and what machines' definitions show. Handlers' own sends are only in the source. */
export async function storedGraph(context: Context): Promise<Graph> {
  const [machines, mailboxes] = await Promise.all([
    listMachines(context),
    inspection.readRoutes(context.sql),
  ]);
  const nodes = new Map<string, GraphNode>();
  const edges = new Map<string, GraphEdge>();
  const node = (kind: GraphNode['kind'], name: string) => {
    const id = `${kind}:${name}`;
    nodes.set(id, { id, kind, name });
    return id;
  };
  const link = (edge: GraphEdge) => edges.set(JSON.stringify(edge), edge);

  for (const { type, structure } of machines) {
    const from = node('machine', type);
    for (const { kind, to } of structure.traffic)
      link({ from, to: node(kind === 'sendToActor' ? 'machine' : 'method', to), kind });
  }
  for (const { name, kind, target } of mailboxes.flatMap(({ routes }) => routes)) {
    const to = node(kind === 'actor' ? 'machine' : kind, target);
    link({ from: node('method', name), to, kind: 'receives' });
  }
  return { from: 'database', nodes: [...nodes.values()], edges: [...edges.values()] };
}

export async function sourceGraph(project: string): Promise<Graph> {
  const { interactionGraph } = await import('#analysis');
  const { nodes, edges } = await interactionGraph({ project });
  return { from: 'source', nodes, edges };
}
