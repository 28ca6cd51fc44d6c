import { Graph, layout, type Point } from '@dagrejs/dagre';

export interface Size {
  width: number;
  height: number;
}

export interface Link {
  from: string;
  to: string;
  lines: string[];
}

export type RoutedLink = Link & { points: Point[]; label: Point & Size };

export const lineHeight = 15;

const pen = document.createElement('canvas').getContext('2d')!;
const fonts = { title: '600 13px', note: '11px' };

export function widthOf(text: string, font: keyof typeof fonts): number {
  pen.font = `${fonts[font]} ${getComputedStyle(document.body).fontFamily}`;
  return Math.ceil(pen.measureText(text).width);
}

/** Places boxes by their top left corners, and routes the links between them. */
export function arrange<Box extends Size & { id: string }, L extends Link>(
  boxes: Box[],
  links: L[],
  rankdir: 'TB' | 'LR',
) {
  const graph = new Graph({ multigraph: true });
  graph.setGraph({ rankdir, nodesep: 26, edgesep: 16, ranksep: rankdir === 'TB' ? 38 : 80 });
  // Users' names could collide with the library's own, and it orders numeric ones.
  const names = new Map(boxes.map(({ id }, index) => [id, `n${index}`]));
  for (const { id, width, height } of boxes) graph.setNode(names.get(id)!, { width, height });
  const edges = links.map(({ from, to, lines }, index) => {
    const width = Math.max(0, ...lines.map((line) => widthOf(line, 'note') + 14));
    const label = { width, height: lines.length && lines.length * lineHeight + 5, labelpos: 'c' };
    graph.setEdge(names.get(from)!, names.get(to)!, label, `e${index}`);
    return label as typeof label & Partial<Point> & { points: Point[] };
  });
  layout(graph);
  const { width, height } = graph.graph() as Size;
  return {
    width,
    height,
    boxes: boxes.map((box) => {
      const { x, y } = graph.node(names.get(box.id)!) as Point;
      return { ...box, x: x - box.width / 2, y: y - box.height / 2 };
    }),
    links: links.map((link, index): L & RoutedLink => {
      const { points, x = 0, y = 0, width, height } = edges[index]!;
      return { ...link, points, label: { x, y, width, height } };
    }),
  };
}
