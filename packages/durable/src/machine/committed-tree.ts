import type { Program, Source } from './chart.js';
import type { SavedNode, SavedTree } from './saved.js';

/** A saved tree that is read only if someone looks at it. */
export class CommittedTree {
  readonly program: Program;
  readonly #read: () => SavedTree;
  #saved: SavedTree | undefined;

  constructor(program: Program, read: () => SavedTree) {
    this.program = program;
    this.#read = read;
  }

  get saved(): SavedTree {
    return (this.#saved ??= this.#read());
  }

  /** The logic of a node, unless the machine no longer has it. */
  sourceOf({ parent, src, kind }: SavedNode): Source | undefined {
    if (parent === undefined) return this.program.root;
    const source = this.sourceOf(this.saved.nodes.get(parent)!)?.chart?.sources.get(src);
    return source?.kind === kind ? source : undefined;
  }

  /** The running nodes that have a system id. */
  registered(): SavedNode[] {
    return [...this.saved.nodes.values()].filter((it) => it.systemId && !it.status);
  }
}
