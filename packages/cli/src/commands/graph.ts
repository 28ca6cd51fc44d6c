import { interactionGraph } from '#analysis';
import { printableJson } from '#console/text';
import { Command } from 'commander';

async function printGraph(project: string, { json }: { json?: true }) {
  const graph = await interactionGraph({ project });
  console.log(json ? printableJson(graph) : graph.mermaid);
  if (graph.findings.length > 0)
    console.error('The graph is incomplete. "serverconn check" lists what it leaves out.');
}

export const graphCommand = () =>
  new Command('graph')
    .description('Print who sends and handles which method, as a Mermaid flowchart.')
    .argument('[project]', 'a tsconfig file, or its folder', '.')
    .option('--json', 'print the nodes and edges as JSON')
    .action(printGraph);
